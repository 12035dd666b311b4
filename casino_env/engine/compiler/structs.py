"""The memory that kernels work on: structs, and scratch arrays on the stack.

A struct is one of numpy's structured types, declared as a class so that mypy knows its fields.
Nothing is an instance of such a class. ``struct_type`` turns it into the numpy type, and an element
of an array of that type has the fields as attributes, compiled or not.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numba.np.numpy_support import from_dtype

Int8: TypeAlias = Annotated[int, np.int8]
Int16: TypeAlias = Annotated[int, np.int16]
Int32: TypeAlias = Annotated[int, np.int32]
Int64: TypeAlias = Annotated[int, np.int64]
Float64: TypeAlias = Annotated[float, np.float64]
# A field of several numbers is written Annotated[Array, np.int64, its shape].

_INT64 = ir.IntType(64)


def struct_type(declared: type, more: Iterable[tuple[Any, ...]] = ()) -> np.dtype[Any]:
    """The numpy type with a class's fields, and then ``more``, given in numpy's own form."""
    annotations = inspect.get_annotations(declared).items()
    fields = [*((name, *kind.__metadata__) for name, kind in annotations), *more]
    assert not any(hasattr(np.record, name) for name, *_ in fields), "numpy's method would hide it"
    return np.dtype((np.record, np.dtype(fields, align=True)))


def scratch(dtype: Any, size: int) -> Callable[[], Any]:
    """A function that gives an unfilled array on the calling kernel's stack. Never return it."""

    def new() -> Any:
        return np.zeros(size, dtype)

    item = from_dtype(np.dtype(dtype))
    array_type = types.Array(item, 1, "C")
    width = np.dtype(dtype).itemsize

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = cgutils.alloca_once(builder, _INT64, size=-(-size * width // 8))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=builder.bitcast(words, array.data.type),
            shape=[_INT64(size)],
            strides=[_INT64(width)],
            itemsize=_INT64(width),
            meminfo=None,
        )
        return array._getvalue()

    type_callable(new)(lambda context: lambda: array_type)
    lower_builtin(new)(lower)
    return new


def copy_struct(target: Any, source: Any) -> None:
    """Make one struct equal to another of its type."""
    for name in source.dtype.names:
        target[name] = source[name]


@type_callable(copy_struct)  # type: ignore[untyped-decorator]
def _type_copy_struct(context: Any) -> Any:
    return lambda target, source: types.none if target == source else None


@lower_builtin(copy_struct, types.Record, types.Record)  # type: ignore[untyped-decorator]
def _lower_copy_struct(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # Assigning an array's element would move a struct byte by byte, and compile for seconds.
    cgutils.raw_memcpy(builder, args[0], args[1], _INT64(signature.args[0].size), 1)
    return context.get_dummy_value()
