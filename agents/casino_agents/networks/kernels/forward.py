"""A row network's hidden layers in one pass. Most inputs and units are 0, and are passed over."""

from collections.abc import Sequence

import numpy as np

from casino_env.engine.compiler.jit import entry, inlined
from casino_env.engine.compiler.sparse import BLOCK, add_product, used_inputs
from casino_env.support.checks import Array

_ALIGNMENT = 16  # floats. A block that straddles cache lines takes twice as long to read
_START, _INPUTS, _OUTPUTS = range(3)  # a layer's place among the weights, and its padded sizes


class Layers:
    """Pairs of a weight and a bias: the summary's, the row's, and those of any further layers.

    The first two are added up, and the row's bias is not used.
    """

    def __init__(self, layers: Sequence[tuple[Array, Array]]) -> None:
        parts = []
        shapes = []
        start = 0
        for weight, bias in layers:
            padded = np.pad(weight, [(0, -size % BLOCK) for size in weight.shape])
            outputs, inputs = padded.shape
            tiles = padded.reshape(outputs // BLOCK, BLOCK, -1, BLOCK).transpose(2, 0, 3, 1)
            parts += [np.pad(bias, (0, outputs - len(bias))), tiles.ravel()]
            shapes.append((start, inputs, outputs))
            start += outputs + tiles.size
        self._weights = _aligned(start)
        self._weights[:] = np.concatenate(parts)
        self._shapes = np.array(shapes, np.int64)
        self._outputs = len(layers[-1][1])

    def __call__(self, summaries: Array, rows: Array, games: Array) -> Array:
        """Rows × the last layer's units, before any ReLU. ``games`` picks each row's summary."""
        widest = int(self._shapes[:, _INPUTS:].max())
        out = np.empty((len(rows), self._shapes[-1, _OUTPUTS]), np.float32)
        _forward(
            self._weights,
            self._shapes,
            _aligned(3 * widest).reshape(3, widest),
            np.ascontiguousarray(summaries, np.float32),
            np.ascontiguousarray(rows, np.float32),
            np.ascontiguousarray(games, np.int64),
            out,
        )
        return out[:, : self._outputs]


def _aligned(size: int) -> Array:
    """Room for so many floats, beginning at a cache line."""
    room = np.empty(size + _ALIGNMENT, np.float32)
    return room[-room.ctypes.data // room.itemsize % _ALIGNMENT :][:size]


@inlined
def _fill(target: Array, source: Array, start: int, size: int, padded: int) -> None:
    """Copy ``size`` values from ``start`` on, and follow them with zeros up to ``padded``."""
    for place in range(size):
        target[place] = source[start + place]
    for place in range(size, padded):
        target[place] = 0


@inlined
def _add_layer(sums: Array, inputs: Array, weights: Array, shape: Array, relu: bool) -> None:
    tile = shape[_START] + shape[_OUTPUTS]
    for first_input in range(0, shape[_INPUTS], BLOCK):
        used = used_inputs(inputs, first_input, relu)
        for first_output in range(0, shape[_OUTPUTS], BLOCK):
            add_product(sums, first_output, inputs, first_input, weights, tile, used)
            tile += BLOCK * BLOCK


@entry
def _forward(
    weights: Array,
    shapes: Array,
    spare: Array,
    summaries: Array,
    rows: Array,
    games: Array,
    out: Array,
) -> None:
    context = spare[0]
    inputs = spare[1]
    sums = spare[2]
    width = shapes[0][_OUTPUTS]
    for index in range(len(rows)):
        if index == 0 or games[index] != games[index - 1]:
            _fill(inputs, summaries[games[index]], 0, summaries.shape[1], shapes[0][_INPUTS])
            _fill(context, weights, 0, width, 0)
            _add_layer(context, inputs, weights, shapes[0], False)
        _fill(inputs, rows[index], 0, rows.shape[1], shapes[1][_INPUTS])
        _fill(sums, context, 0, width, 0)
        _add_layer(sums, inputs, weights, shapes[1], False)
        for layer in range(2, len(shapes)):
            inputs, sums = sums, inputs
            _fill(sums, weights, shapes[layer][_START], shapes[layer][_OUTPUTS], 0)
            _add_layer(sums, inputs, weights, shapes[layer], True)
        _fill(out[index], sums, 0, out.shape[1], 0)
