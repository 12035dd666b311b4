"""Giving a Python function the LLVM instructions that replace it in compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

from casino_env.engine.compiler.jit import Function

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


class Arguments:
    """A call's arguments, by place, in the forms that instructions take."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self._context = context
        self._builder = builder
        self._kinds = kinds
        self.values = values

    def number(self, place: int, kind: Any = types.int64) -> Any:
        return self._context.cast(self._builder, self.values[place], self._kinds[place], kind)

    def items(self, place: int, start: Any, span: int) -> Any:
        """The address of an array's item, from which ``span`` items will be used."""
        context = self._context
        builder = self._builder
        array = context.make_array(self._kinds[place])(context, builder, self.values[place])
        if context.enable_boundscheck:
            for index in start, builder.add(start, _INT64(span - 1)):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
        return builder.gep(array.data, [start])

    def repeated(self, number: Any, width: int) -> Any:
        """A vector of one number."""
        empty = ir.VectorType(number.type, width)(ir.Undefined)
        first = self._builder.insert_element(empty, number, _INT32(0))
        return self._builder.shuffle_vector(first, first, ir.VectorType(_INT32, width)(None))


def compile_as(
    function: Any, result: Any, emit: Callable[[Any, Arguments], Any], *shapes: tuple[Any, ...]
) -> None:
    """Make ``function`` what ``emit`` builds, for arguments of any of some classes."""

    def generic(self: Any, kinds: Any, keywords: Any) -> Any:
        fits = (len(kinds) == len(shape) and all(map(isinstance, kinds, shape)) for shape in shapes)
        return signature(result, *kinds) if any(fits) else None

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        made = emit(builder, Arguments(context, builder, call.args, values))
        return context.get_dummy_value() if result == types.none else made

    template = type("Template", (AbstractTemplate,), {"key": function, "generic": generic})
    infer_global(function, types.Function(template))
    for shape in shapes:
        lower_builtin(function, *shape)(lower)


def instructions(
    result: Any, emit: Callable[[Any, Arguments], Any]
) -> Callable[[Function], Function]:
    """Compile a function to what ``emit(builder, arguments)`` builds, of type ``result``."""

    def register(function: Function) -> Function:
        compile_as(function, result, emit, (types.Type,) * function.__code__.co_argcount)
        return function

    return register
