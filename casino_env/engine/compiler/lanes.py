"""``Lanes``: sixteen 32-bit integers that are worked on at once, in the processor's vectors.

They have the operators of integers, and an integer beside them stands for sixteen of it. A
comparison gives 1 or 0 in each lane. Under ``NUMBA_DISABLE_JIT=1`` they are a numpy array.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from casino_env.engine.compiler.instructions import Arguments, compile_as, instructions

Lanes: TypeAlias = Any
WIDTH = 16

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def _vector_of(item: Any) -> Any:
    return ir.VectorType(item, WIDTH)


_VECTOR = _vector_of(_INT32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _lanes(given: Arguments, place: int) -> Any:
    if given.values[place].type == _VECTOR:
        return given.values[place]
    return given.repeated(given.number(place, types.int32), WIDTH)


def _loaded(builder: Any, given: Arguments) -> Any:
    """The vector in the array that is the first argument, from the index that is the second."""
    first = given.items(0, given.number(1), WIDTH)
    whole = builder.bitcast(first, _vector_of(first.type.pointee).as_pointer())
    return builder.load(whole, align=1)


def _resized(builder: Any, vector: Any) -> Any:
    if vector.type.element.width < 32:
        return builder.sext(vector, _VECTOR)
    return builder.trunc(vector, _VECTOR) if vector.type.element.width > 32 else vector


def _intrinsic(builder: Any, name: str, result: Any, vector: Any) -> Any:
    full_name = f"llvm.{name}.v{WIDTH}{vector.type.element}"
    kind = ir.FunctionType(result, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [vector])


def _divided(builder: Any, left: Any, right: Any) -> Any:
    """Exact for the small numbers that kernels divide, none of which is negative."""
    left, right = (builder.sitofp(each, _vector_of(ir.FloatType())) for each in (left, right))
    return builder.fptosi(builder.fdiv(left, right), _VECTOR)


_OPERATORS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "mul": ir.IRBuilder.mul,
    "floordiv": _divided,
    "and_": ir.IRBuilder.and_,
    "or_": ir.IRBuilder.or_,
    "lshift": ir.IRBuilder.shl,
    "rshift": ir.IRBuilder.ashr,
    "gt": lambda builder, left, right: builder.zext(builder.icmp_signed(">", left, right), _VECTOR),
}


def _add_operator(name: str, emit: Callable[[Any, Any, Any], Any]) -> None:
    shapes = (_LanesType, _LanesType), (_LanesType, types.Integer), (types.Integer, _LanesType)
    for spelling in {name, "i" + name.rstrip("_")} & set(operator.__all__):
        function = getattr(operator, spelling)
        compile_as(
            function,
            _LANES,
            lambda builder, given: emit(builder, _lanes(given, 0), _lanes(given, 1)),
            *shapes,
        )


for _name, _emit in _OPERATORS.items():
    _add_operator(_name, _emit)

compile_as(
    operator.getitem,
    types.int32,
    lambda builder, given: builder.extract_element(_lanes(given, 0), given.number(1)),
    (_LanesType, types.Integer),
)


@instructions(_LANES, lambda builder, given: _lanes(given, 0))
def all_lanes(number: int) -> Lanes:
    """The same number in each lane."""
    return np.full(WIDTH, number)


@instructions(_LANES, lambda builder, given: _VECTOR(list(range(WIDTH))))
def lane_numbers() -> Lanes:
    """Each lane's own number, from 0."""
    return np.arange(WIDTH)


@instructions(_LANES, lambda builder, given: _resized(builder, _loaded(builder, given)))
def lanes_from(array: Any, start: int) -> Lanes:
    """Some items of an array of signed integers."""
    return array[start : start + WIDTH].astype(np.int64)


def _emit_counts(builder: Any, given: Arguments) -> Any:
    shared = builder.and_(_loaded(builder, given), given.repeated(given.number(2), WIDTH))
    return _resized(builder, _intrinsic(builder, "ctpop", shared.type, shared))


@instructions(_LANES, _emit_counts)
def counts_in(sets: Any, start: int, cards: int) -> Lanes:
    """How many of the ``cards`` each of an array's sets holds."""
    return np.array([(int(each) & int(cards)).bit_count() for each in sets[start : start + WIDTH]])


def _emit_store(builder: Any, given: Arguments) -> None:
    first = given.items(0, given.number(1), WIDTH)
    lanes = _lanes(given, 2)
    kind = _vector_of(first.type.pointee)
    items = lanes if kind == _VECTOR else builder.trunc(lanes, kind)
    builder.store(items, builder.bitcast(first, kind.as_pointer()), align=1)


@instructions(types.none, _emit_store)
def store(array: Any, start: int, lanes: Lanes) -> None:
    """Write into an array of at most 32 bits."""
    array[start : start + WIDTH] = lanes


def _is_set(builder: Any, lanes: Any) -> Any:
    return builder.icmp_signed("!=", lanes, _VECTOR(None))


@instructions(
    _LANES,
    lambda builder, given: builder.select(
        _is_set(builder, _lanes(given, 0)), _lanes(given, 1), _lanes(given, 2)
    ),
)
def where(flags: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """In each lane, ``yes`` if its flag is not 0, else ``no``."""
    return np.where(flags, yes, no)


@instructions(
    types.int64,
    lambda builder, given: builder.zext(
        builder.bitcast(_is_set(builder, _lanes(given, 0)), ir.IntType(WIDTH)), _INT64
    ),
)
def bits_of(flags: Lanes) -> int:
    """A bit for each lane that is not 0."""
    return int((flags != 0) @ (1 << np.arange(WIDTH)))


def _reduced(name: str) -> Callable[[Any, Arguments], Any]:
    return lambda builder, given: builder.sext(
        _intrinsic(builder, f"vector.reduce.{name}", _INT32, _lanes(given, 0)), _INT64
    )


@instructions(types.int64, _reduced("add"))
def sum_of(lanes: Lanes) -> int:
    return int(lanes.sum())


@instructions(types.int64, _reduced("smax"))
def greatest(lanes: Lanes) -> int:
    return int(lanes.max())


def _emit_dot(builder: Any, given: Arguments) -> Any:
    left, right = (builder.sext(_lanes(given, place), _vector_of(_INT64)) for place in range(2))
    return _intrinsic(builder, "vector.reduce.add", _INT64, builder.mul(left, right))


@instructions(types.int64, _emit_dot)
def dot(left: Lanes, right: Lanes) -> int:
    """The sum of the lanes' products, which has 64 bits."""
    return int(left @ right)
