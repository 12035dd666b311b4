"""``search``: playouts in sampled deals, and an exact ending."""

import math

import numpy as np

from casino_agents.search._kernels.ending import solve
from casino_agents.search._kernels.playouts import add_playouts
from casino_env import Encoding, Move, Rules, View
from casino_env._agents import generator
from casino_env._checks import integer, one_of
from casino_env._kernels.state import NO_MOVE, Array
from casino_env._packing import unpack
from casino_env._views import Views

__all__ = ["SearchAgent"]

_CANDIDATES = Encoding(Rules(), "menu", menu_size=64)
_SOLVER_BUDGET = 200_000  # moves listed


class SearchAgent:
    """Plays each move out in sampled deals, halving the candidates until one is left.

    ``worlds`` sets the budget: as many playouts as five moves would take in so many deals. It plays
    for the round's ``margin``, or to ``win`` the match.
    """

    name = "search"
    deterministic = False

    def __init__(
        self, worlds: int = 2000, objective: str = "margin", seed: int | None = None
    ) -> None:
        self._playouts = 5 * integer("worlds", worlds, 1, 10**8)
        self._to_win = one_of("objective", objective, ("margin", "win")) == "win"
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream."""
        self._rng = generator(seed)

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        views = Views.of_view(view)
        menus = _CANDIDATES.with_rules(view.rules)._open(views)
        moves = menus["moves"][0, : menus["length"][0]].copy()
        if len(moves) > 1 and view.rules.players == 2 and view.deck_size == 0:
            move, _ = solve(views.tables, views.states, self._to_win, _SOLVER_BUDGET)
            if move != NO_MOVE:
                return unpack(int(move))
        return unpack(int(self._best(view, moves)))

    def _best(self, view: View, moves: Array) -> int:
        one_deal = view.rules.players * view.rules.hand_size
        # Beyond the next deal a playout adds mostly noise, unless the round's end is that near.
        last_stock = view.deck_size - one_deal
        if self._to_win or last_stock <= one_deal:
            last_stock = 0
        halvings, totals = math.ceil(math.log2(len(moves))), np.zeros(len(moves))
        for _ in range(halvings):
            seed, budget = int(self._rng.integers(2**63)), -(-self._playouts // halvings)
            add_playouts(
                view._tables, view._states, moves, totals, seed, budget, self._to_win, last_stock
            )
            kept = np.argsort(-totals, kind="stable")[: -(-len(moves) // 2)]
            moves, totals = moves[kept], totals[kept]
        return int(moves[0])
