"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals over shared deals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from scipy.sparse import csgraph

from casino_agents.evaluation.intervals import ERROR_RATE, Interval
from casino_env import CasinoError
from casino_env.support.checks import Array, integer, shown

MEAN_RATING = 1500.0
RESAMPLES = 1000
_ELO = 400 / math.log(10)
_LEAST_SHARE = 1e-10  # keeps a fit finite where an agent took nothing
_MOST_STEPS = 200
_TOLERANCE = 1e-4


class _Model:
    """A side wins in proportion to its strength: A beats B's k sides with odds of a to k·b.

    Strengths are logarithms with a mean of zero. Arrays may have a leading axis of resamples.
    """

    def __init__(self, pairs: Array, sides: int) -> None:
        self.agents = int(pairs.max()) + 1
        self._first, self._second = pairs.T
        identity = np.eye(self.agents)
        self._design = identity[self._first] - identity[self._second]  # pairings × agents
        self._handicap = math.log(sides - 1)

    def fit(self, shares: Array, start: Array) -> Array:
        """The strengths that make the pairings' shares of the wins likeliest: Newton's method."""
        shares = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        strengths = start
        for _ in range(_MOST_STEPS):
            slope = (shares - self._chances(strengths)) @ self._design
            step = np.linalg.solve(self._curvature(strengths), slope[..., None])[..., 0]
            # A whole step may overshoot where it is long.
            length = np.ptp(step, axis=-1, keepdims=True).clip(min=_LEAST_SHARE)
            strengths = strengths + step * np.log1p(length) / length
            if length.max() < _TOLERANCE:
                break
        return strengths

    def influences(self, strengths: Array, contrast: Array) -> Array:
        """For each pairing, how fast ``contrast @ strengths`` grows with its share."""
        return np.asarray(self._design @ np.linalg.solve(self._curvature(strengths), contrast))

    def _chances(self, strengths: Array) -> Array:
        return np.asarray(special.expit(strengths @ self._design.T - self._handicap))

    def _curvature(self, strengths: Array) -> Array:
        """The likelihood's, as agents × agents. Adding 1 holds the mean strength at zero."""
        chances = self._chances(strengths)
        links = np.zeros((*strengths.shape, self.agents))
        links[..., self._first, self._second] = chances * (1 - chances)
        links = links + links.swapaxes(-1, -2)
        return np.asarray(np.eye(self.agents) * links.sum(axis=-1, keepdims=True) - links + 1)


class Ratings:
    """Ratings by agent, with a mean of 1500. A lead of 400 means ten times the odds."""

    elo: NDArray[np.float64]
    resamples: int
    separated: bool
    """Whether some agents took nothing from the rest, so that the data put no bound on the gap."""

    def __init__(self, pairs: Array, shares: Array, sides: int, resamples: int, seed: int) -> None:
        """``pairs`` is pairings × 2 agents, and ``shares`` is pairings × deals."""
        self._model = _Model(pairs, sides)
        agents = self._model.agents
        deals = shares.shape[1]
        means = shares.mean(axis=1)

        scored_against = np.zeros((agents, agents), bool)
        scored_against[tuple(pairs[means > 0].T)] = True
        scored_against[tuple(pairs[means < 1].T[::-1])] = True
        if csgraph.connected_components(scored_against, connection="weak")[0] > 1:
            raise CasinoError("no pairing links some agents to the rest, so they cannot be rated")
        # At [a, b]: whether b scored against a, or against one who did, and so on.
        self._has_limited_lead = np.isfinite(csgraph.shortest_path(scored_against)).T
        self.separated = not self._has_limited_lead.all()

        # One more game in each pairing, a tie, keeps an agent that never wins finite.
        games = deals * sides
        self._strengths = self._model.fit(
            (means * games + 1 / sides) / (games + 1), np.zeros(agents)
        )
        self.elo = MEAN_RATING + _ELO * self._strengths

        # The Bayesian bootstrap (Rubin, 1981), with a weight kept for one imaginary deal.
        rng = np.random.default_rng(seed)
        self.resamples = resamples
        self._resampled = np.empty((resamples, len(pairs)))
        self._imaginary_weights = np.empty((resamples, 1))
        for resample in range(resamples):
            weights = rng.dirichlet(np.ones(deals + 1))
            self._resampled[resample] = shares @ weights[1:]
            self._imaginary_weights[resample] = weights[0]
        self._ceilings: dict[bytes, float] = {}

    def interval(self, agent: int) -> Interval:
        """An agent's rating, with its 95% interval. An end without a bound is infinite."""
        lead = self._lead(agent, list(range(len(self.elo))))
        return Interval(*(MEAN_RATING + figure for figure in lead))

    def lead(self, agent: int, other: int) -> Interval:
        """An agent's rating less the ``other``'s. Judge by this, not by two intervals' overlap."""
        return self._lead(agent, [other])

    def _lead(self, agent: int, others: list[int]) -> Interval:
        """An agent's rating less the mean of some."""
        contrast = np.zeros(len(self.elo))
        contrast[agent] += 1
        contrast[others] -= 1 / len(others)
        estimate = _ELO * float(contrast @ self._strengths)
        low = -math.inf
        high = math.inf
        if self._has_limited_lead[others, agent].all():
            low = min(-self._ceiling(-contrast), estimate)
        if self._has_limited_lead[agent, others].all():
            high = max(self._ceiling(contrast), estimate)
        return Interval(estimate, low, high)

    def _ceiling(self, contrast: Array) -> float:
        """The upper bound of ``contrast @ elo``, if the imaginary deal goes wholly its way.

        So a rare outcome is allowed for, though the deals lack it. Between two agents this is the
        bound of their win rate.
        """
        key = contrast.tobytes()
        if key not in self._ceilings:
            helps = self._model.influences(self._strengths, contrast) > 0
            shares = self._resampled + self._imaginary_weights * helps
            figures = self._model.fit(shares, self._strengths) @ contrast
            bound = np.quantile(figures, 1 - ERROR_RATE / 2, method="higher")
            self._ceilings[key] = _ELO * float(bound)
        return self._ceilings[key]


def fit_ratings(
    wins: Mapping[tuple[int, int], ArrayLike],
    *,
    sides: int = 2,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Ratings:
    """Rate agents, numbered from 0, from pairings that all played the same deals.

    ``wins[a, b]`` is, for each deal, ``a``'s mean share of the win over the ``sides`` games in
    which ``b`` played all the other sides. A resample weighs the deals alike in every pairing,
    so luck that they share stays shared.

    There are so many ``resamples``, drawn from ``seed``.
    """
    sides = integer("sides", sides, 2, 4)
    resamples = integer("resamples", resamples, 1)
    pairs, shares = _checked(wins)
    return Ratings(pairs, shares, sides, resamples, integer("seed", seed, 0))


def _checked(wins: Mapping[tuple[int, int], ArrayLike]) -> tuple[Any, Any]:
    """The pairs of agents, and their shares as pairings × deals."""
    if not isinstance(wins, Mapping) or not wins:
        raise CasinoError(f"wins must map pairs of agents to their results, not {shown(wins)}")
    for pair in wins:
        if not isinstance(pair, tuple) or len(pair) != 2 or pair[0] == pair[1]:
            raise CasinoError(f"a pairing is two different agents' numbers, not {shown(pair)}")
    pairs = [[integer("an agent's number", agent, 0, len(wins)) for agent in pair] for pair in wins]
    try:
        shares = np.array(list(wins.values()), np.float64)
    except (TypeError, ValueError):
        shares = np.empty(0)
    if shares.ndim != 2 or shares.shape[1] < 2 or not ((shares >= 0) & (shares <= 1)).all():
        raise CasinoError("each pairing needs a share from 0 to 1 for the same two or more deals")
    return np.array(pairs), shares
