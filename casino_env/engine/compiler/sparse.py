"""The product of a vector that is mostly zeros and a matrix, in blocks of float32."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from casino_env.engine.compiler.instructions import Arguments, instructions

BLOCK = 64

_FLOATS = ir.VectorType(ir.FloatType(), BLOCK)
_INT64 = ir.IntType(64)


def _block(builder: Any, of: Arguments, place: int, start: Any) -> Any:
    return builder.bitcast(of.items(place, start, BLOCK), _FLOATS.as_pointer())


def _emit_used(builder: Any, of: Arguments) -> Any:
    inputs = builder.load(_block(builder, of, 0, of.number(1)), align=4)
    above, other = (builder.fcmp_ordered(test, inputs, _FLOATS(None)) for test in (">", "!="))
    return builder.bitcast(builder.select(of.number(2, types.boolean), above, other), _INT64)


@instructions(types.int64, _emit_used)
def used_inputs(inputs: Any, start: int, only_positive: bool) -> int:
    """A bit for each number of a block that is not 0, or for each that is above 0."""
    block = inputs[start : start + BLOCK]
    flags = block > 0 if only_positive else block != 0
    return int(np.packbits(flags, bitorder="little").view("<i8")[0])


def _emit_add(builder: Any, of: Arguments) -> None:
    place = _block(builder, of, 0, of.number(1))
    total = cgutils.alloca_once_value(builder, builder.load(place, align=4))
    left = cgutils.alloca_once_value(builder, of.number(6))
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    with builder.goto_block(test):
        builder.cbranch(cgutils.is_true(builder, builder.load(left)), body, end)
    with builder.goto_block(body):
        bits = builder.load(left)
        builder.store(builder.and_(bits, builder.sub(bits, _INT64(1))), left)
        index = builder.cttz(bits, cgutils.true_bit)
        factor = builder.load(of.items(2, builder.add(of.number(3), index), 1))
        row = builder.add(of.number(5), builder.mul(index, _INT64(BLOCK)))
        weights = builder.load(_block(builder, of, 4, row), align=4)
        product = builder.fmul(weights, of.repeated(factor, BLOCK), flags=["contract"])
        builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.branch(test)
    builder.position_at_end(end)
    builder.store(builder.load(total), place, align=4)


@instructions(types.none, _emit_add)
def add_product(
    sums: Any,
    sums_start: int,
    inputs: Any,
    inputs_start: int,
    weights: Any,
    weights_start: int,
    used: int,
) -> None:
    """Add to a block of ``sums`` each ``used`` input of a block, times its row in a square tile."""
    tile = weights[weights_start : weights_start + BLOCK * BLOCK].reshape(BLOCK, BLOCK)
    rows = np.array([row for row in range(BLOCK) if (used >> row) & 1], int)
    sums[sums_start : sums_start + BLOCK] += inputs[inputs_start + rows] @ tile[rows]
