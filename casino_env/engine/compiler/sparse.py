"""The product of a vector that is mostly zeros and a matrix, in blocks of float32."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from casino_env.engine.compiler.instructions import Arguments, instructions

BLOCK = 64

_FLOATS = ir.VectorType(ir.FloatType(), BLOCK)
_INT64 = ir.IntType(64)


def _block(builder: Any, given: Arguments, place: int, start: Any) -> Any:
    return builder.bitcast(given.items(place, start, BLOCK), _FLOATS.as_pointer())


def _emit_used(builder: Any, given: Arguments) -> Any:
    inputs = builder.load(_block(builder, given, 0, given.number(1)), align=4)
    return builder.bitcast(builder.fcmp_ordered("!=", inputs, _FLOATS(None)), _INT64)


@instructions(types.int64, _emit_used)
def used_inputs(inputs: Any, start: int) -> int:
    """A bit for each number of a block that is not 0."""
    flags = inputs[start : start + BLOCK] != 0
    return int(np.packbits(flags, bitorder="little").view("<i8")[0])


def _emit_add(builder: Any, given: Arguments) -> None:
    sums, sums_start, inputs, inputs_start, weights, weights_start, used = range(7)  # arguments
    place = _block(builder, given, sums, given.number(sums_start))
    total = cgutils.alloca_once_value(builder, builder.load(place, align=4))
    left = cgutils.alloca_once_value(builder, given.number(used))
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    with builder.goto_block(test):
        builder.cbranch(cgutils.is_true(builder, builder.load(left)), body, end)
    with builder.goto_block(body):
        bits = builder.load(left)
        builder.store(builder.and_(bits, builder.sub(bits, _INT64(1))), left)
        index = builder.cttz(bits, cgutils.true_bit)
        factor = builder.load(
            given.items(inputs, builder.add(given.number(inputs_start), index), 1)
        )
        row = builder.add(given.number(weights_start), builder.mul(index, _INT64(BLOCK)))
        row_weights = builder.load(_block(builder, given, weights, row), align=4)
        product = builder.fmul(row_weights, given.repeated(factor, BLOCK), flags=["contract"])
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
