"""Sharing playouts out among moves, so that the best ones get the most.

The moves are tried in stages, as in sequential halving: Karnin, Koren and Somekh, "Almost optimal
exploration in multi-armed bandits", 2013. But a move is dropped only when the gain that could be
expected from it is not worth its playouts. The policy's opinion is added as in Danihelka and
others, "Policy improvement by planning with Gumbel", 2022, and fades as playouts grow in number.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from casino_env.support.checks import Array

_FIRST_STAGE = 32  # worlds, about. Each later stage has twice as many as the one before
_MOST_STAGES = 4  # a budget too large for so many stages makes each of them larger
# A move is kept while its expected gain is above a price, which rises with the worlds played. Once
# the whole budget is spent, the price is so many standard errors of a mean over all its worlds.
_PRICE = 0.5
# A few worlds may miss a rare event, and so show too little variance in the gap between two moves.
# The variance among all the moves is mixed in with this weight.
_POOLING = 0.2
_PRIOR = 0.8  # a unit of log-odds is worth so many times one playout's noise


class Playouts(NamedTuple):
    values: Array
    """Moves × worlds."""
    weights: Array
    """For each world. They add up to 1."""
    is_exhaustive: bool
    """Whether these are all the worlds that there are."""


def staged_values(
    priors: Array, budget: int, play: Callable[[Array, int], Playouts], penalties: Array
) -> Array:
    """Each move's value, from its log-odds and from playouts in at most ``budget`` worlds.

    ``play(moves, count)`` tries some moves in so many new worlds. A move is compared with the
    winner in the worlds that both had. ``penalties`` are taken off the values, in units of one
    playout's noise, so that they suit any game and any objective.
    """
    stages = min(max(round(math.log2(budget / _FIRST_STAGE + 1)), 1), _MOST_STAGES)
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
        shares = weights / played
        deviations = found - means[:, None]
        noise = _noise(deviations, shares)
        scores = means + noise * (_PRIOR / played * priors[left] - penalties[left])
        best = np.lexsort((-priors[left], -scores))[0]
        winner = left[best]
        dropped.append((left, scores))
        if not before:  # set once, since the noise falls when only similar moves are left
            price_a_world = _PRICE * noise / math.sqrt(budget) / budget
        errors = _gap_errors(deviations - deviations[best], shares, noise)
        is_kept = _expected_gains(scores[best] - scores, errors) > price_a_world * played
        is_kept[best] = True
        left = left[is_kept]
        found = found[is_kept]
        if len(left) < 2 or played == budget:
            break
    values = np.empty(len(priors))
    for tried, then in dropped:  # each move's last stage counts
        gaps = then[tried == winner] - then
        values[tried] = scores.max() - np.where(tried == winner, 0, np.maximum(gaps, 1e-9))
    return values


def _gap_errors(deviations: Array, weights: Array, noise: float) -> Array:
    """The standard error of each move's gap to the best, from how that gap varies by world."""
    variances = np.square(deviations) @ weights
    variances += _POOLING * (2 * noise**2 - variances)
    return np.asarray(np.sqrt(variances * (weights @ weights)))


@np.vectorize
def _expected_gains(gap: float, error: float) -> float:
    """What a move that seems ``gap`` behind would gain on average, if its true value were known."""
    if not error:
        return 0.0
    normal = NormalDist()
    return error * normal.pdf(gap / error) - gap * normal.cdf(-gap / error)


def _noise(deviations: Array, weights: Array) -> float:
    """The spread of a move's value from world to world, less the luck that all moves share."""
    own = deviations - deviations.mean(axis=0)
    return math.sqrt(np.square(own).sum(axis=0) @ weights / max(len(own) - 1, 1))
