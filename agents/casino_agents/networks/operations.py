"""What lets a network be written once, and run by numpy to play and by torch to learn."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from casino_agents.networks.kernels.sparse import SparseMatrix
from casino_env.support.checks import Array


class Operations(NamedTuple):
    """Those that numpy and torch spell differently."""

    linear: Callable[..., Any]
    """Of inputs, a weight, and a bias or else the sums to add to, which it may overwrite.

    With ``relu=True`` it also applies a ReLU, which is quicker than calling ``relu`` afterwards.
    """
    relu: Callable[[Any], Any]
    """It overwrites its input."""
    sigmoid: Callable[[Any], Any]
    shares: Callable[[Any, Any], Any]
    """Of logits and counts: each row's counts times its odds, in shares of 1."""
    join: Callable[[list[Any]], Any]
    """Side by side."""
    select: Callable[[Any, Any], Any]
    """Of rows and their indexes."""
    floats: Callable[[Any], Any]
    """In float32."""
    integers: Callable[[Any], Any]
    """In int64."""
    where: Callable[..., Any]
    """As ``numpy.where``, with one argument or three."""
    greatest: Callable[[Any], Any]
    """Along the second axis."""
    sums_by: Callable[[Any, Any, Any], Any]
    """Of rows, a group for each and the number of groups: each group's sum."""


def _relu(units: Array) -> Array:
    return units.clip(0, np.inf, out=units)  # four times as fast as maximum


def _linear(inputs: Array, weight: Array | SparseMatrix, added: Array, relu: bool = False) -> Array:
    if isinstance(weight, SparseMatrix):
        return weight.times(inputs, added, relu)
    sums = np.asarray(inputs @ weight.T + added)
    return _relu(sums) if relu else sums


def _shares(logits: Array, counts: Array) -> Array:
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-50)) * counts
    return np.asarray(odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-30))


def _sums_by(rows: Array, groups: Array, count: int) -> Array:
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    places, columns = rows.nonzero()
    np.add.at(sums, (groups[places], columns), rows[places, columns])
    return sums


NUMPY = Operations(
    linear=_linear,
    relu=_relu,
    sigmoid=lambda inputs: 0.5 + 0.5 * np.tanh(0.5 * inputs),
    shares=_shares,
    join=lambda parts: np.concatenate(parts, axis=1),
    select=lambda rows, indexes: rows.take(indexes, axis=0),
    floats=lambda array: np.asarray(array, np.float32),
    integers=lambda array: array.astype(np.int64),
    where=np.where,
    greatest=lambda array: array.max(axis=1),
    sums_by=_sums_by,
)
