"""An approximate best response to a known agent, in a game of two too large to solve."""

import warnings
from typing import Any

from casino_agents.search.exact_response import Solver
from casino_agents.search.kernels.ending import ROOMY
from casino_agents.search.rival import Rival
from casino_agents.search.searcher import Search
from casino_agents.search.worlds import drawn_worlds
from casino_env import CasinoError, Move, View
from casino_env.game import movers_view
from casino_env.players.asking import has_policy

QUESTIONS_A_ROUND = 35_000
"""A generous estimate of how many moves it asks of the agent in a round with a full deck."""

_WORLDS = 480
_WEIGHED_WORLDS = 1000  # that is all of them, once the agent holds two cards
_SOLVED_WORLDS = 256
_SOLVED_CARDS = 2  # the rest of the deal is solved once the agent holds no more than this
_SOLVED_ENDING = 4  # or this, in the final deal


class SearchedResponse(Search):
    """A search on ``net`` whose opponent is the agent itself. Late in a deal, it solves the rest.

    If the ``model`` only ``stands_in`` for the real agent, it is trusted less.
    """

    name = "response"

    def __init__(self, model: Any, *, stands_in: bool = False, seed: int | None = None) -> None:
        super().__init__("net", opponent=model, worlds=_WORLDS, seed=seed)
        self._rival = Rival(model)
        is_sure = has_policy(model) or getattr(model, "deterministic", None) is not False
        if is_sure and not stands_in:
            self._belief = self._rival

    def choose(self, view: View) -> Move:
        if movers_view(view).rules.players != 2:
            raise CasinoError(f"a best response by search is for two players, unlike {view.rules}")
        with warnings.catch_warnings():  # the networks only guide the search, under any rules
            warnings.filterwarnings("ignore", "this network was trained on")
            solved = _SOLVED_CARDS if view.deck_size else _SOLVED_ENDING
            if view.hand_sizes[1 - view.seat] > solved or len(view.table) > ROOMY:
                return super().choose(view)
            return self._best_against_rival(view)

    def _best_against_rival(self, view: View) -> Move:
        legal = list(view.legal_moves())
        if len(legal) == 1:
            return legal[0]
        worlds, weights = self._beliefs(view)(_WEIGHED_WORLDS)
        drawn, draws = drawn_worlds(weights, _SOLVED_WORLDS, self._rng)
        solver = Solver(self._rival, view.seat, lambda states: self._judge(states)[:, view.seat])
        moves, values = solver.move_values(worlds[drawn], draws)
        return list(moves)[values.argmax()]  # type: ignore[no-any-return]
