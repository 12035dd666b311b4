"""``search``: playouts in sampled deals, and an exact ending."""

import numpy as np

from casino_agents.search._kernels.playouts import add_playouts
from casino_agents.search._searcher import Searcher, best_first, packed
from casino_env import Encoding, Rules, View
from casino_env._support.arrays import Array
from casino_env._support.checks import integer

_CANDIDATES = Encoding(Rules(), "menu", menu_size=64)


class SearchAgent(Searcher):
    """Plays each move out in sampled deals, halving the candidates until one is left.

    ``worlds`` sets the budget: as many playouts as five moves would take in so many deals. It plays
    for the round's ``margin``, or to ``win`` the match.
    """

    name = "search"

    def __init__(
        self, worlds: int = 2000, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__(5 * integer("worlds", worlds, 1, 10**8), objective, seed)

    def _search(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        moves = packed(_CANDIDATES.with_rules(view.rules).menu(view))
        values = np.zeros(len(moves))
        if valued or len(moves) > 1:
            values = self._halve(view, moves, values)
        return best_first(moves, values)

    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        totals = np.zeros(len(moves))
        seed = int(self._rng.integers(2**63))
        last_stock = self._last_stock(view)
        worlds = add_playouts(
            view._rule_tables, view._states, moves, totals, seed, budget, self._to_win, last_stock
        )
        return totals / worlds, worlds

    def _last_stock(self, view: View) -> int:
        """Beyond the next deal a playout adds mostly noise, unless the round's end is that near."""
        one_deal = view.rules.players * view.rules.hand_size
        return 0 if self._to_win or view.deck_size <= 2 * one_deal else view.deck_size - one_deal
