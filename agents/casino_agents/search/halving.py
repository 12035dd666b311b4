"""Sharing playouts out among moves, so that the best ones get the most.

This is sequential halving: Karnin, Koren and Somekh, "Almost optimal exploration in multi-armed
bandits", 2013. The policy's opinion is added as in Danihelka and others, "Policy improvement by
planning with Gumbel", 2022, and fades as the playouts grow in number.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casino_env.support.checks import Array

_FIRST_STAGE = 32  # worlds, about. Each later stage has twice as many as the one before
_DOUBT = 2.0  # a move is dropped once it trails by so many standard errors
_PRIOR = 0.8  # a unit of log-odds is worth so many times one playout's noise


class Playouts(NamedTuple):
    values: Array
    """Moves × worlds."""
    weights: Array
    """For each world. They add up to 1."""
    is_exhaustive: bool
    """Whether these are all the worlds that there are."""


def halve(priors: Array, budget: int, play: Callable[[Array, int], Playouts]) -> Array:
    """Each move's value, from its log-odds and from playouts in at most ``budget`` worlds.

    ``play(moves, count)`` tries some moves in so many new worlds. A move is compared with the
    winner in the worlds that both had.
    """
    stages = max(round(math.log2(budget / _FIRST_STAGE + 1)), 1)
    ends = [round(budget * (2**stage - 1) / (2**stages - 1)) for stage in range(stages + 1)]
    left = np.arange(len(priors))
    found = np.zeros((len(priors), 0))  # for the moves that are left
    weights = np.zeros(0)
    dropped = []
    for before, played in pairwise(ends):
        new = play(left, played - before)
        if new.is_exhaustive:
            found = new.values
            weights = new.weights * budget
            played = budget
        else:
            found = np.hstack([found, new.values])
            weights = np.append(weights, new.weights * (played - before))
        means = found @ weights / played
        noise = _noise(found - means[:, None], weights / played)
        scores = means + _PRIOR * noise / played * priors[left]
        order = np.lexsort((-priors[left], -scores))
        dropped.append((left, scores))
        is_close = scores > scores.max() - _DOUBT * noise * math.sqrt(2 / played)
        kept = min(int(is_close.sum()), max(math.ceil(len(left) / 2), 3))
        left = left[order[: max(kept, 1)]]
        found = found[order[:kept]]
        if kept < 2 or played == budget:
            break
    values = np.empty(len(priors))
    for tried, then in dropped:  # each move's last stage counts
        gaps = then[tried == left[0]] - then
        values[tried] = scores.max() - np.where(tried == left[0], 0, np.maximum(gaps, 1e-9))
    return values


def _noise(deviations: Array, weights: Array) -> float:
    """The spread of a move's value from world to world, less the luck that all moves share."""
    own = deviations - deviations.mean(axis=0)
    return math.sqrt(np.square(own).sum(axis=0) @ weights / max(len(own) - 1, 1))
