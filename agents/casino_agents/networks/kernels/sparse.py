"""A layer's product for inputs that are mostly 0, which are passed over."""

import numpy as np

from casino_env.engine.compiler.jit import entry, inlined
from casino_env.engine.compiler.sparse import BLOCK, add_product, used_inputs
from casino_env.support.checks import Array

_ALIGNMENT = 16  # floats. A block that straddles cache lines takes twice as long to read
_ROWS_TOGETHER = 32  # rows that reuse a tile of weights while it is in the L1 cache
_NO_BIAS = np.empty(0, np.float32)


def padded(array: Array) -> Array:
    """With zeros up to whole blocks."""
    return np.pad(array, [(0, -size % BLOCK) for size in array.shape])


class SparseMatrix:
    """A layer's weight, outputs × inputs. Its outputs are ``padded``."""

    def __init__(self, weight: Array) -> None:
        self._outputs, self._inputs = padded(weight).shape
        blocks = padded(weight).reshape(-1, BLOCK, self._inputs // BLOCK, BLOCK)
        room = np.empty(blocks.size + _ALIGNMENT, np.float32)
        self._tiles = room[-room.ctypes.data // room.itemsize % _ALIGNMENT :][: blocks.size]
        self._tiles[:] = blocks.transpose(2, 0, 3, 1).ravel()

    def times(self, inputs: Array, added: Array, relu: bool) -> Array:
        """Rows × outputs. ``added`` is a padded bias, or sums of that shape, which it adds to."""
        if added.ndim == 1:
            bias, sums = added, np.empty((len(inputs), len(added)), np.float32)
        else:
            bias, sums = _NO_BIAS, added
        assert sums.shape == (len(inputs), self._outputs)
        assert inputs.shape[1] <= self._inputs
        spare = np.zeros((min(len(inputs), _ROWS_TOGETHER), self._inputs), np.float32)
        _add_products(self._tiles, np.ascontiguousarray(inputs), spare, bias, sums, relu)
        return sums


def sparse_layer(weight: Array, bias: Array, is_last: bool) -> tuple[SparseMatrix | Array, Array]:
    """A layer for ``padded`` inputs. A last one has few outputs, and so stays a plain array."""
    if is_last:
        return padded(weight)[: len(weight)], bias
    return SparseMatrix(weight), padded(bias)


@inlined
def _copy(given: Array, into: Array) -> None:
    for place in range(len(given)):
        into[place] = given[place]


@inlined
def _relu(units: Array) -> None:
    for place in range(len(units)):
        units[place] *= units[place] > 0


@entry
def _add_products(
    tiles: Array, inputs: Array, spare: Array, bias: Array, sums: Array, relu: bool
) -> None:
    outputs = sums.shape[1]
    for first_row in range(0, len(inputs), _ROWS_TOGETHER):
        rows = min(len(inputs) - first_row, _ROWS_TOGETHER)
        for row in range(rows):
            _copy(inputs[first_row + row], spare[row])
            _copy(bias, sums[first_row + row])
        for first_input in range(0, spare.shape[1], BLOCK):
            for row in range(rows):
                floats = spare[row]
                total = sums[first_row + row]
                used = used_inputs(floats, first_input)
                for first_output in range(0, outputs, BLOCK):
                    tile = first_input * outputs + first_output * BLOCK
                    add_product(total, first_output, floats, first_input, tiles, tile, used)
        if relu:
            for row in range(rows):
                _relu(sums[first_row + row])
