"""A layer's product for inputs that are mostly 0, which are passed over."""

import numpy as np

from casino_env.engine.compiler.jit import entry
from casino_env.engine.compiler.sparse import BLOCK, add_product, used_inputs
from casino_env.support.checks import Array

_ALIGNMENT = 16  # floats. A block that straddles cache lines takes twice as long to read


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

    def times(self, inputs: Array, added: Array) -> Array:
        """Rows × outputs. ``added`` is a padded bias, or sums of that shape, which it adds to."""
        sums = added if added.ndim == 2 else added[None].repeat(len(inputs), axis=0)
        assert sums.shape == (len(inputs), self._outputs)
        assert inputs.shape[1] <= self._inputs
        spare = np.zeros(self._inputs, np.float32)
        _add_products(self._tiles, np.ascontiguousarray(inputs), spare, sums)
        return sums


def sparse_layer(weight: Array, bias: Array, is_last: bool) -> tuple[SparseMatrix | Array, Array]:
    """A layer for ``padded`` inputs. A last one has few outputs, and so stays a plain array."""
    if is_last:
        return padded(weight)[: len(weight)], bias
    return SparseMatrix(weight), padded(bias)


@entry
def _add_products(tiles: Array, inputs: Array, spare: Array, sums: Array) -> None:
    for row in range(len(inputs)):
        given = inputs[row]
        for place in range(len(given)):
            spare[place] = given[place]
        tile = 0
        for first_input in range(0, len(spare), BLOCK):
            used = used_inputs(spare, first_input)
            for first_output in range(0, sums.shape[1], BLOCK):
                add_product(sums[row], first_output, spare, first_input, tiles, tile, used)
                tile += BLOCK * BLOCK
