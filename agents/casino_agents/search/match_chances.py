"""The chance to win a match, computed from rounds that ``net`` plays under the very same rules.

A *table* has the chance of the side that leads a round, by its total and the other side's. With
more sides than two, each pair is set against each other so, and the odds are then combined.
"""

import functools
import itertools
import warnings

import numpy as np

from casino_agents.networks import ShippedAgent
from casino_agents.search.value_network import value_network
from casino_env import Rules, States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series
from casino_env.support.checks import Array

MOST_POINTS = 64
"""More points than this in one round count as so many."""
_MOST_NEEDED = 64  # a target that is further off than this is taken to be only so far
_MOST_ROUNDS = 16  # that are looked ahead
_MEASURED_GAMES = 768
_MEASURED_ROUNDS = 3  # of each game, at the most


def _mean_after(table: Array, gains: Array) -> Array:
    """A table's mean, when a row of ``gains`` is first added to the two totals."""
    pairs, counts = np.unique(gains.clip(-MOST_POINTS, MOST_POINTS), axis=0, return_counts=True)
    padded = np.pad(table, MOST_POINTS, mode="edge")
    total = np.zeros(table.shape)
    for (own, other), count in zip(pairs + MOST_POINTS, counts, strict=True):
        total += count * padded[own : own + len(table), other : other + len(table)]
    return total / len(gains)


def _looked_up(table: Array, own: Array, other: Array) -> Array:
    """A table's entries, with straight lines between whole totals."""
    totals = np.clip([own, other], 0, len(table) - 1)
    row, column = np.minimum(totals.astype(int), len(table) - 2)
    down, right = totals - [row, column]
    upper = (1 - right) * table[row, column] + right * table[row, column + 1]
    lower = (1 - right) * table[row + 1, column] + right * table[row + 1, column + 1]
    return np.asarray((1 - down) * upper + down * lower)


def _deals_left(states: States) -> Array:
    """In each game just dealt, how many deals its round has to go, this one included."""
    cards = np.unpackbits(states._games.states["stock"].copy().view(np.uint8)).reshape(-1, 64)
    return np.asarray(
        1 + np.ceil(cards.sum(axis=1) / states.rules.players / states.rules.hand_size)
    )


class MatchChances:
    """The chances from any totals, if rounds go as some measured ones did.

    ``points`` is rounds × the leader's side and the next. ``surprises`` has, by the number of deals
    left, how far those points then lay from what the value network expected.
    """

    def __init__(self, rules: Rules, points: Array, surprises: dict[int, Array]) -> None:
        self._rules = rules
        self._points = points
        self._surprises = surprises
        self._target = min(rules.target, _MOST_NEEDED)
        self._tables: dict[tuple[int, int], Array] = {}

    def _table(self, rounds_left: int, deals_left: int = 0) -> Array:
        """By the totals expected after a round, with so many rounds allowed after that."""
        if (rounds_left, deals_left) not in self._tables:
            if deals_left:
                surprises = self._surprises[min(deals_left, max(self._surprises))]
                table = _mean_after(self._table(rounds_left), surprises)
            else:
                own, other = np.ogrid[: self._target + MOST_POINTS, : self._target + MOST_POINTS]
                table = (1 + np.sign(self._rules.aim * (own - other))) / 2
                if rounds_left:  # in the next round the other side leads
                    later = 1 - _mean_after(self._table(rounds_left - 1), self._points).T
                    goes_on = (np.maximum(own, other) < self._target) | (own == other)
                    table = np.where(goes_on, later, table)
            self._tables[rounds_left, deals_left] = table
        return self._tables[rounds_left, deals_left]

    def _rounds_left(self, begun: Array) -> Array:
        return np.minimum((self._rules.rounds or np.inf) - begun, _MOST_ROUNDS).clip(0).astype(int)

    def _lowered(self, totals: Array) -> Array:
        """Games × sides, brought within the tables. Leads count, and the points still needed."""
        shift = np.minimum(self._rules.target - self._target, totals.min(axis=1))
        shift = np.maximum(shift, totals.max(axis=1) - self._target - MOST_POINTS // 2)
        return np.asarray(totals - shift[:, None])

    def by_points(self, totals: tuple[int, int], finished: int) -> Array:
        """The leader's chance, by its points in this round and the other side's.

        ``totals`` are the leader's and the other's, from the ``finished`` rounds.
        """
        table = self._table(int(self._rounds_left(np.array(finished + 1))))
        rows, columns = self._lowered(np.array([totals]))[0, :, None] + np.arange(MOST_POINTS)
        return np.asarray(table[np.ix_(*np.clip([rows, columns], 0, len(table) - 1))])

    def of_games(self, states: States, points: Array) -> Array:
        """Games × sides: the chances, once a game's round has brought the expected ``points``."""
        done = states.done
        totals = self._lowered(states.scores) + np.where(done[:, None], 0, points)
        # In a game that was cut off, the next round has been dealt and another seat leads.
        leaders = (states._games.states["leader"] - (done & ~states.is_over)) % self._rules.sides
        rounds_left = self._rounds_left(states.rounds_finished + ~done)
        deals_left = np.where(done, 0, _deals_left(states)).astype(int)
        chances = np.empty(totals.shape)
        for key in set(zip(rounds_left.tolist(), deals_left.tolist(), strict=True)):
            among = (rounds_left == key[0]) & (deals_left == key[1])
            chances[among] = self._combined(self._table(*key), totals[among], leaders[among])
        return chances

    def _combined(self, table: Array, totals: Array, leaders: Array) -> Array:
        """Each side's chance, from those that it has against each other one, by Luce's rule."""
        sides = self._rules.sides
        odds_against = np.ones(totals.shape)
        for side, rival in itertools.permutations(range(sides), 2):
            pair = totals[:, [side, rival]]
            own, other = (pair + (totals.max(axis=1) - pair.max(axis=1))[:, None]).T
            share = leaders == side if sides == 2 else 0.5  # in which it has the leader's part
            chance = share * _looked_up(table, own, other)
            chance += (1 - share) * (1 - _looked_up(table, other, own))
            odds_against[:, side] += (1 - chance) / np.maximum(chance, 1e-30)
        return np.asarray(1 / odds_against / (1 / odds_against).sum(axis=1, keepdims=True))


@functools.lru_cache(maxsize=16)
def match_chances(rules: Rules) -> MatchChances:
    """Measuring the rounds takes about half a second."""
    network = value_network(rules)
    agent = ShippedAgent()
    seeds = seed_series(0, TRAINING, _MEASURED_GAMES).view(np.uint64)
    states = States.from_seeds(seeds, rules, max_rounds=_MEASURED_ROUNDS)
    points = []
    surprises: dict[int, list[Array]] = {}
    while len(states := states[~states.done]):
        sides = (states.seat[0] + np.arange(2)) % rules.sides
        finished = states.rounds_finished[0]
        expected = {}
        while states.rounds_finished[0] == finished:
            if network is not None:
                expected[int(_deals_left(states)[0])] = network.expected_points(states)[:, :2]
            with warnings.catch_warnings(action="ignore"):  # that net learned other rules
                states.play_out(agent, until="deal")
        points.append(states.sheets.sum(axis=1)[:, sides])
        for deals, each in expected.items():
            surprises.setdefault(deals, []).append(points[-1] - each)
    joined = {deals: np.concatenate(parts) for deals, parts in surprises.items()}
    centred = {
        deals: np.rint(each - each.mean(axis=0)).astype(int) for deals, each in joined.items()
    }
    return MatchChances(rules, np.concatenate(points), centred)
