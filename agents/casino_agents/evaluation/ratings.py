"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals over shared deals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special
from scipy.sparse import csgraph

from casino_agents.evaluation.intervals import ERROR_RATE, Interval
from casino_env import CasinoError
from casino_env._support.checks import integer, shown

__all__: list[str] = []

MEAN_RATING = 1500.0
RESAMPLES = 1000
_IMAGINARY_DEALS = 2
_ELO = 400 / math.log(10)


@dataclass(frozen=True, eq=False)
class Ratings:
    """Ratings by agent, with a mean of 1500. A lead of 400 means ten times the odds."""

    elo: NDArray[np.float64]
    resampled: NDArray[np.float64]
    """The ratings from each resampling of the deals: resamples × agents."""
    separated: bool
    """Whether some agents took nothing from the rest, so that the data put no bound on the gap."""

    def interval(self, agent: int) -> Interval:
        """An agent's rating, with its 95% interval."""
        return _percentiles(self.elo[agent], self.resampled[:, agent])

    def lead(self, agent: int, other: int) -> Interval:
        """One rating less another. Judge a difference by this, not by two intervals' overlap."""
        gaps = self.resampled[:, agent] - self.resampled[:, other]
        return _percentiles(self.elo[agent] - self.elo[other], gaps)


def _percentiles(estimate: float, resampled: Any) -> Interval:
    low, high = np.quantile(resampled, [ERROR_RATE / 2, 1 - ERROR_RATE / 2])
    return Interval(float(estimate), float(min(low, estimate)), float(max(high, estimate)))


class _Model:
    """A side wins in proportion to its strength: A beats B's k sides with odds of a to k·b."""

    def __init__(self, pairs: Any, games: int, sides: int) -> None:
        self.agents = int(pairs.max()) + 1
        self._design = np.eye(self.agents)[pairs[:, 0]] - np.eye(self.agents)[pairs[:, 1]]
        self._games, self._sides = games, sides

    def fit(self, shares: Any, start: Any = None) -> Any:
        """The log strengths that make each pairing's mean share of the wins most likely."""
        # One more game in each pairing, a tie, keeps an agent that never wins finite.
        shares = (shares * self._games + 1 / self._sides) / (self._games + 1)
        if start is not None:
            near = optimize.root(self._slope, start, (shares,), "hybr", self._curvature)
            if np.abs(near.fun).max() < 1e-10:
                return near.x
        return optimize.minimize(
            self._loss, np.zeros(self.agents), (shares,), "trust-exact",
            jac=self._slope, hess=self._curvature, options={"gtol": 1e-10},
        ).x  # fmt: skip

    def _logits(self, strengths: Any) -> Any:
        return self._design @ strengths - math.log(self._sides - 1)

    def _loss(self, strengths: Any, shares: Any) -> float:
        logits = self._logits(strengths)
        # Only differences matter, so the last term is free to fix the mean at zero.
        return float(np.sum(np.logaddexp(0, logits) - shares * logits) + strengths.sum() ** 2 / 2)

    def _slope(self, strengths: Any, shares: Any) -> Any:
        return (special.expit(self._logits(strengths)) - shares) @ self._design + strengths.sum()

    def _curvature(self, strengths: Any, shares: Any) -> Any:
        chances = special.expit(self._logits(strengths))
        return (self._design.T * chances * (1 - chances)) @ self._design + 1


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
    """
    sides, resamples = integer("sides", sides, 2, 4), integer("resamples", resamples, 1)
    pairs, shares = _checked(wins)
    deals, means = shares.shape[1], shares.mean(axis=1)
    model = _Model(pairs, deals * sides, sides)
    scored_against = np.zeros((model.agents, model.agents), bool)
    scored_against[tuple(pairs[means > 0].T)] = True
    scored_against[tuple(pairs[means < 1].T[::-1])] = True
    if csgraph.connected_components(scored_against, connection="weak")[0] > 1:
        raise CasinoError("some agents are linked to the rest by no pairing, so cannot be rated")
    strengths, rng = model.fit(means), np.random.default_rng(integer("seed", seed, 0))
    resampled = [model.fit(_reweighed(shares, rng), strengths) for _ in range(resamples)]
    return Ratings(
        MEAN_RATING + _ELO * strengths,
        MEAN_RATING + _ELO * np.array(resampled),
        bool(csgraph.connected_components(scored_against, connection="strong")[0] > 1),
    )


def _reweighed(shares: Any, rng: np.random.Generator) -> Any:
    """Each pairing's mean share under random weights for the deals: the Bayesian bootstrap.

    A few deals may show less spread than there is, or none. So imaginary deals are weighed in too,
    in which each pairing is won whole by the toss of a coin. Among many, they count for little.
    """
    weights, imaginary = rng.exponential(size=shares.shape[1]), rng.gamma(_IMAGINARY_DEALS)
    tosses = rng.integers(2, size=len(shares))
    return (shares @ weights + imaginary * tosses) / (weights.sum() + imaginary)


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
