"""The chance to win a match of two, computed from measured rounds.

A *measured round* is a row of a network's self-play: whether sweeps counted, the leader's points
and the other seat's, and then the margin that the leader expected before each deal, in ``STEP``s.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from casino_env import Rules
from casino_env.support.checks import Array

STEP = 1 / 4  # points
_SWEEPS_COUNT, _LEADER, _OTHER, _EXPECTED = range(4)
MOST_POINTS = 32
"""More points than this in one round count as so many."""
_MOST_NEEDED = 64  # a target that is further off than this is taken to be only so far
_MOST_ROUNDS = 16  # that are looked ahead
_GROUPS = 20  # of rounds, by the margin that was expected


def _shares(rounds: Array) -> Array:
    """The share of some rounds that ended so, by the leader's points and the other seat's."""
    pairs = rounds[:, _LEADER] * MOST_POINTS + rounds[:, _OTHER]
    return np.bincount(pairs, minlength=MOST_POINTS**2).reshape(MOST_POINTS, -1) / len(rounds)


class MatchChances:
    """A table of the chances from any totals, if rounds go as the measured ones did."""

    def __init__(self, rounds: Array, rules: Rules) -> None:
        self._rounds = rounds.astype(np.int64)
        self._rules = rules
        self._rounds[:, [_LEADER, _OTHER]] = rounds[:, [_LEADER, _OTHER]].clip(0, MOST_POINTS - 1)
        self._target = min(rules.target, _MOST_NEEDED)
        self._tables: dict[int, Array] = {}
        self._groups: dict[tuple[bool, int], tuple[Array, Array]] = {}

    def _sweeps_count(self, total: int) -> bool:
        """Whether they do in a round that begins with this as the higher total."""
        return self._rules.sweep_limit is None or total <= self._rules.sweep_limit

    def _measured(self, sweeps_count: bool) -> Array:
        """The rounds in which sweeps counted, or those in which they did not, if there are any."""
        alike = self._rounds[:, _SWEEPS_COUNT] == sweeps_count
        return self._rounds[alike] if alike.any() else self._rounds

    @functools.cached_property
    def _outcomes(self) -> list[Array]:
        """By a round's higher total at its start: the chance of each pair of points."""
        found = {counts: _shares(self._measured(counts)) for counts in (False, True)}
        totals = range(self._rules.target - self._target, self._rules.target + MOST_POINTS)
        return [found[self._sweeps_count(total)] for total in totals]

    def _after_a_round(self, rounds_left: int) -> Array:
        """The chance of the seat that has just led, by its total and the other's."""
        if rounds_left not in self._tables:
            size = len(self._outcomes)
            own, other = np.ogrid[: size + MOST_POINTS, : size + MOST_POINTS]
            table = (1 + np.sign(own - other)) / 2
            if rounds_left:
                later = sliding_window_view(
                    self._after_a_round(rounds_left - 1), (MOST_POINTS,) * 2
                )
                for own, other in np.ndindex(size, size):
                    if max(own, other) < self._target or own == other:
                        outcomes = self._outcomes[max(own, other)]
                        table[own, other] = 1 - np.vdot(later[other, own], outcomes)
            self._tables[rounds_left] = table
        return self._tables[rounds_left]

    def by_points(self, totals: tuple[int, int], finished: int) -> Array:
        """The leader's chance, by its points in this round and the other seat's.

        ``totals`` are the leader's and the other's, from the ``finished`` rounds.
        """
        rounds_left = min((self._rules.rounds or np.inf) - finished - 1, _MOST_ROUNDS)
        # What counts is the lead, and how far off the target is.
        lowered = min(self._rules.target - self._target, min(totals))
        lowered = max(lowered, max(totals) - self._target - MOST_POINTS + 1)
        own = max(totals[0] - lowered, 0)
        other = max(totals[1] - lowered, 0)
        table = self._after_a_round(int(rounds_left))
        return table[own : own + MOST_POINTS, other : other + MOST_POINTS]

    def by_margin(self, totals: tuple[int, int], finished: int, deals: int) -> tuple[Array, Array]:
        """Rising margins that the leader may expect with ``deals`` to go, and their chances."""
        margins, outcomes = self._by_expectation(self._sweeps_count(max(totals)), deals)
        chances = np.tensordot(outcomes, self.by_points(totals, finished))
        return margins, np.maximum.accumulate(chances)

    def _by_expectation(self, sweeps_count: bool, deals: int) -> tuple[Array, Array]:
        """For groups of rounds: the margin expected with ``deals`` to go, and how they ended."""
        if (sweeps_count, deals) not in self._groups:
            rounds = self._measured(sweeps_count)
            expected = STEP * rounds[:, max(rounds.shape[1] - deals, _EXPECTED)]
            groups = np.array_split(np.argsort(expected, kind="stable"), _GROUPS)
            self._groups[sweeps_count, deals] = (
                np.array([expected[group].mean() for group in groups]),
                np.array([_shares(rounds[group]) for group in groups]),
            )
        return self._groups[sweeps_count, deals]
