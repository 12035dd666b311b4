"""The exact best response to an agent in one round, deal by deal.

A *world* is one way in which the hidden cards may lie. The solver plays many worlds in step. Those
in which the same moves were made share a *public state*. Those of them in which a seat holds the
same hand are its *information set*: it cannot tell them apart, so it has one move for them all.

Between deals all is public, so a position there has one value, which is found once.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from casino_agents.search.kernels.labels import Labels, label
from casino_agents.search.rival import Rival
from casino_agents.search.values import margins
from casino_agents.search.worlds import Belief
from casino_env import CasinoError, Game, Move, Moves, Options, Rules, States, View
from casino_env.game import movers_view
from casino_env.rules.mixes import rank_over_limit
from casino_env.support.checks import Array

MAX_DECK = 12
"""Two players' rules with so many cards are always solved, for an agent that forgets each deal."""
MAX_WHOLE_DECK = 7
"""Any rules with so many cards are solved, for any agent."""
MAX_LINES = 1e9
MAX_WHOLE_LINES = 1e8
"""Other rules are solved up to so many lines of play, by the estimate."""
# These two are rough. The second fits the presets small and medium.
_MOVES_A_CARD = 1.2
_REACHED = 0.05  # of the ways to share cards out among the table and the piles
_WORLDS = 4096  # played at once, unless one public state has more. That bounds the memory
_MOST_KEPT = 100_000  # choices that an agent remembers


def _hand_size(rules: Rules, cards: int) -> int:
    """How many cards each seat is dealt from so many."""
    return min(rules.hand_size, cards // rules.players)


def deals_of(rules: Rules, cards: int) -> int:
    """In how many ways the hands can be dealt from so many cards."""
    size = _hand_size(rules, cards)
    return math.prod(math.comb(cards - seat * size, size) for seat in range(rules.players))


def _lines_by_deal(rules: Rules) -> Iterator[tuple[int, float]]:
    """For each deal: the cards left after it, and about how many ways there are to play it out."""
    cards = len(rules.deck) - rules.table_size
    while size := _hand_size(rules, cards):
        orders = (math.factorial(size) * _MOVES_A_CARD**size) ** rules.players
        yield cards - size * rules.players, deals_of(rules, cards) * orders
        cards -= size * rules.players


def largest_deal(rules: Rules) -> float:
    """About how many ways there are to play a deal out, in the one with the most."""
    return max(lines for _, lines in _lines_by_deal(rules))


def lines_of_play(rules: Rules, *, merged: bool) -> float:
    """About how many ways there are to play a deal out, added up over the positions before deals.

    Unless equal positions are ``merged``, each counts as often as there are ways to it.
    """
    deck = len(rules.deck)
    total = 0.0
    positions = float(math.comb(deck, rules.table_size))
    for cards, lines in _lines_by_deal(rules):
        positions *= lines
        total += positions
        if merged:
            shares = _REACHED * (rules.sides + 1) ** (deck - cards)
            positions = min(positions, math.comb(deck, cards) * shares)
    return total


def is_solvable(rules: Rules, *, merged: bool = True) -> bool:
    """Whether a round is small enough, with or without merging the positions between deals."""
    if len(rules.deck) <= (MAX_DECK if merged and rules.players == 2 else MAX_WHOLE_DECK):
        return True
    return lines_of_play(rules, merged=merged) <= (MAX_LINES if merged else MAX_WHOLE_LINES)


class _Worlds(NamedTuple):
    states: States
    public_states: Array
    """A label for each world's public state."""
    reach: Array
    """The odds, within a public state, that the deal and the rival lead to each world."""


class _Branches(NamedTuple):
    """The moves in some worlds, and for each world and each of its moves, a *branch*."""

    options: Options
    """Its ``games`` number the mover's information sets."""
    parents: Array
    """Each branch's world."""
    chosen: Array
    """Each branch's place among the options."""


class Solver:
    """Finds the margins of a seat that responds best, while the rival plays all others.

    With a ``horizon``, it looks only to the end of the deal, and takes that function's values.
    """

    def __init__(
        self, rival: Rival, seat: int, horizon: Callable[[States], Array] | None = None
    ) -> None:
        self._rival = rival
        self._seat = seat
        self._horizon = horizon
        self._positions = Labels()
        self._position_values = np.empty(0)
        self._progress: Callable[[float], None] | None = None
        self._span = 0.0, 1.0  # the share of the whole work that lies before this part, and in it

    def round_value(self, rules: Rules, progress: Callable[[float], None] | None = None) -> float:
        """The best expected margin in a round. ``progress`` is told the share of the work done."""
        self._progress = progress
        try:
            return float(self._deal_values(first_tables(rules)).mean())
        finally:
            self._progress = None

    def move_values(self, states: States, reach: Array) -> tuple[Moves, Array]:
        """The responder's moves and their margins, in worlds that look alike to it."""
        worlds = _Worlds(states, np.zeros(len(states), np.int64), reach / reach.sum())
        branches = self._branches(worlds)
        values = self._after(worlds, branches) * worlds.reach[branches.parents]
        return branches.options.moves, np.bincount(branches.chosen, values)

    def _parts(self, ends: list[int]) -> Iterator[slice]:
        """Slices up to each of some ends. Progress counts each as its share of the present part."""
        before, size = self._span
        for first, end in pairwise([0, *ends]):
            self._span = before + size * first / ends[-1], size * (end - first) / ends[-1]
            if self._progress:
                self._progress(self._span[0])
            yield slice(first, end)
        self._span = before, size

    def _deal_values(self, positions: States) -> Array:
        """The margin in each game, just dealt, over all the hands that it could have been dealt."""
        values = np.empty(len(positions))
        count = len(positions)
        step = max(_WORLDS // deals_of(positions.rules, _off_the_table(positions)), 1)
        for part in self._parts([*range(step, count, step), count]):
            states, origins = positions[part].every_deal()
            found = self._values(_Worlds(states, origins, np.ones(len(states))))
            values[part] = np.bincount(origins, found) / np.bincount(origins)
        return values

    def _position_values_of(self, positions: States) -> Array:
        """``_deal_values``, found only for those positions that have not been met before."""
        if not self._rival.forgets_deals:
            return self._deal_values(positions)
        labels, new = self._positions.add(positions.position_keys(hands=False))
        if len(new):
            values = self._deal_values(positions[new])
            if len(self._position_values) < len(self._positions):
                self._position_values = np.resize(self._position_values, 2 * len(self._positions))
            self._position_values[labels[new]] = values
        return np.asarray(self._position_values[labels])

    def _values(self, worlds: _Worlds) -> Array:
        """The responder's margin in each world, if it chooses best for those that look alike."""
        branches = self._branches(worlds)
        options, parents, chosen = branches
        values = self._after(worlds, branches)
        if worlds.states.seat[0] != self._seat:
            return np.bincount(parents, values * options.chances[chosen])
        expected = np.bincount(chosen, values * worlds.reach[parents])
        # Sorted by information set and then by value, each set's best option comes first in it.
        ranked = np.lexsort((-expected, options.games))
        is_best = np.zeros(len(expected), bool)
        is_best[ranked[np.flatnonzero(np.diff(options.games, prepend=-1))]] = True
        return np.asarray(values[is_best[chosen]])

    def _branches(self, worlds: _Worlds) -> _Branches:
        states = worlds.states
        mover = worlds.states.seat[0]
        information_sets, firsts = label(worlds.public_states, states.hands()[:, mover])
        asked = states if len(firsts) == len(states) else states[firsts]
        options = asked.options() if mover == self._seat else self._rival.options(asked)
        # A world's branches lie together, as do the options of its information set.
        option_counts = np.bincount(options.games)
        first_options = np.cumsum(option_counts) - option_counts
        branch_counts = option_counts[information_sets]
        first_branches = np.cumsum(branch_counts) - branch_counts
        shifts = first_options[information_sets] - first_branches
        parents = np.arange(len(states)).repeat(branch_counts)
        return _Branches(options, parents, np.arange(len(parents)) + shifts[parents])

    def _after(self, worlds: _Worlds, branches: _Branches) -> Array:
        """The margin after each branch. They are played a few whole public states at a time."""
        options, parents, chosen = branches
        is_rivals = worlds.states.seat[0] != self._seat
        public_states, _ = label(worlds.public_states[parents], options.moves.codes[chosen])
        reach = worlds.reach[parents] * (options.chances[chosen] if is_rivals else 1.0)
        order = np.argsort(public_states, kind="stable")
        values = np.empty(len(parents))
        public_ends = np.cumsum(np.bincount(public_states))
        ends = public_ends[np.flatnonzero(np.diff(public_ends // _WORLDS, append=-1))]
        for part in self._parts(ends.tolist()):
            some = order[part]
            states = worlds.states[parents[some]]
            shown_to = self._rival.agent if is_rivals and self._rival.is_recurrent else None
            states.make(options.moves[chosen[some]], shown_to=shown_to)
            values[some] = self._continued(_Worlds(states, public_states[some], reach[some]))
        return values

    def _continued(self, worlds: _Worlds) -> Array:
        """The margin in worlds in which a move has just been made."""
        states = worlds.states
        rules = worlds.states.rules
        if states.done[0]:
            return margins(rules, states.scores)[:, rules.side_of(self._seat)]
        if states.between_deals[0]:
            labels, firsts = label(worlds.public_states)  # no card is in a hand now
            values_of = self._horizon or self._position_values_of
            return np.asarray(values_of(states[firsts])[labels])
        if self._rival.ignores_order and _is_open(states):
            labels, firsts = label(states.position_keys())
            merged = _Worlds(states[firsts], np.arange(len(firsts)), np.ones(len(firsts)))
            return np.asarray(self._values(merged)[labels])
        return self._values(worlds)


def _off_the_table(states: States) -> int:
    """How many cards are in the hands and the deck. That is the same in all games in step."""
    game = states.game(0)
    return game.deck_size + sum(game.hand_sizes)


def _is_open(states: States) -> bool:
    """Whether both of two seats know all hands, and two orders of their moves may have met."""
    game = states.game(0)
    moved = sum(map(len, game.played))
    return game.rules.players == 2 and not game.deck_size and moved > 2 and max(game.hand_sizes) > 1


def first_tables(rules: Rules) -> States:
    """A game of one round for each way to lay the first table."""
    rules = rules.replace(rounds=1)
    games = []
    dealt = sum(Game(rules, seed=0).hand_sizes)
    for table in combinations(rules.deck, rules.table_size):
        if rank_over_limit(rules.table_limits, table):
            continue
        rest = [card for card in rules.deck if card not in table]
        games.append(Game(rules, seed=0, decks=[[*rest[:dealt], *table, *rest[dealt:]]]))
    return States.from_games(games)


class ExactResponse:
    """The best response as an agent. It solves its deal again at each move.

    The values between deals are those that its solvers, one for each seat, have kept.
    """

    name = "response"
    deterministic = True

    def __init__(self, rival: Rival, rules: Rules, solvers: Sequence[Solver]) -> None:
        self._rival = rival
        self._rules = rules.replace(rounds=1)
        self._solvers = solvers
        self.remembers = "deal" if rival.forgets_deals else "round"
        self._chosen: dict[View, Move] = {}

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        if movers_view(view) not in self._chosen:
            if len(self._chosen) == _MOST_KEPT:
                self._chosen.clear()
            self._chosen[view] = self._solve(view)
        return self._chosen[view]

    def _solve(self, view: View) -> Move:
        if view.rules.replace(rounds=1) != self._rules:
            raise CasinoError(f"this best response was solved for {self._rules}, not {view.rules}")
        worlds = Belief(view, self._rival).worlds(max_rounds=1)
        moves, values = self._solvers[view.seat].move_values(*worlds)
        return list(moves)[values.argmax()]  # type: ignore[no-any-return]
