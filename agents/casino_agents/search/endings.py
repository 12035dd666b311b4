"""How a search solves the final deal of two players: in that deal, and just before it."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from casino_agents.search.exact_response import Solver
from casino_agents.search.kernels.ending import (
    NO_PAYOFFS,
    ORDINARY_CARDS,
    ROOMY,
    best_in_endings,
    quick_task,
    solved_ending,
)
from casino_agents.search.match_chances import MOST_POINTS, match_chances
from casino_agents.search.rival import Rival
from casino_env import States, View
from casino_env.engine.packing import card_flags
from casino_env.players.agents import GreedyAgent
from casino_env.support.checks import Array

TIE_BREAK = 1e-4
"""The share of a win that a point of margin adds, so that points settle ties."""
NETWORK_WORTH = 32
"""The value network judges an ending about as well as solving this many deals of its cards."""

_TRAP_CARDS = 4  # with more in each hand, an ending is too large to set traps in
_NEAR_CARDS = 3  # with more in hand, a move leads to so many endings that their errors cancel
_SOLVER_BUDGET = 20_000  # moves, for each ending that is only foreseen


def is_ending(view: View) -> bool:
    """Whether no card is hidden any more."""
    return view.rules.players == 2 and view.deck_size == 0


def solved_moves(view: View, opponent: Any, *, to_win: bool) -> tuple[Array, Array]:
    """An ending's packed moves and their values against best play. Empty if it is too large.

    A choice among the best ones costs nothing, so it may as well count on mistakes. The one comes
    first that could win the most from the ``opponent`` and from ``greedy`` together.
    """
    moves, values = solved_ending(view, _win_chances(view) if to_win else NO_PAYOFFS)
    best = np.flatnonzero(values == values.max(initial=-np.inf))
    if len(best) > 1 and 1 < min(view.hand_sizes) <= _TRAP_CARDS and len(view.table) <= ROOMY:
        world = States.from_views(view, seed=0, max_rounds=1)
        gains: Counter[int] = Counter()
        for rival in map(Rival, (opponent, GreedyAgent())):
            legal, found = Solver(rival, view.seat).move_values(world, np.ones(1))
            gains.update(dict(zip(legal.codes.tolist(), found, strict=True)))
        moves[best] = sorted(moves[best].tolist(), key=lambda move: -gains[move])
    return moves, values


def _win_chances(view: View) -> Array:
    """The mover's chance to win the match, by its points in this round × the other seat's."""
    totals = view.scores[view.leader], view.scores[1 - view.leader]
    chances = match_chances(view.rules).by_points(totals, view._number("finished"))
    own, other = np.ogrid[:MOST_POINTS, :MOST_POINTS]
    chances = chances if view.seat == view.leader else 1 - chances.T
    return np.asarray(chances + TIE_BREAK * view.rules.aim * (own - other))


def is_ending_near(view: View) -> bool:
    """Whether it is late in the last deal but one, and the endings will be quick to solve."""
    rules = view.rules
    one_small_deal = range(2, min(2 * rules.hand_size, ORDINARY_CARDS) + 1, 2)
    return (
        rules.players == 2
        and view.deck_size in one_small_deal
        and len(view.hand) <= _NEAR_CARDS
        and len(view.table) <= ROOMY
    )


def corrections(endings: States, estimates: Array, seat: int, rng: np.random.Generator) -> Array:
    """What to add to the value network's margin for each of a seat's moves, from solved endings.

    The network is least exact just before the final deal, where what a table is worth turns on the
    few cards left. ``estimates`` is moves × worlds, with its margins for the ``endings``.

    A world's cards are split alike after every move, and played both ways round, so that most of
    their luck cancels. What all moves share is left out, since it is mostly the rest of that luck.
    """
    moves, worlds = estimates.shape
    hands = np.tile(_splits(endings.hands()[:worlds].sum(axis=1), rng), (moves, 1))
    task = quick_task(endings.rules, _SOLVER_BUDGET, values_all=False)
    sign = 1 if endings.seat[0] == seat else -1
    errors = np.zeros(moves)
    for split in hands, hands[:, ::-1]:
        games = endings.with_hands(split)._games
        found = best_in_endings(games.rule_tables, games.states, task).reshape(moves, worlds)
        is_solved = found["solved"].all(axis=0)
        errors += (sign * found["best_value"] - estimates)[:, is_solved].sum(axis=1) / 2
    return np.asarray((errors - errors.mean()) / (worlds + NETWORK_WORTH))


def _splits(pools: Array, rng: np.random.Generator) -> Array:
    """Two hands from each set of cards. All ways to halve a set are used before any is repeated."""
    _, indexes = np.nonzero(card_flags(pools))
    cards = 1 << indexes.reshape(len(pools), -1)  # each as a set of one card
    size = cards.shape[1]
    halves = [half for half in combinations(range(size), size // 2) if 0 in half]
    places = np.resize(rng.permutation(halves), (len(pools), size // 2))
    first = np.take_along_axis(cards, places, axis=1).sum(axis=1)
    return np.column_stack([first, pools - first])
