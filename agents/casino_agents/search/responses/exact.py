"""The exact best response, as an agent."""

from collections.abc import Sequence

from casino_agents.search.responses.beliefs import possible_worlds
from casino_agents.search.responses.rival import Rival
from casino_agents.search.responses.solver import Solver
from casino_env import CasinoError, Move, Rules, View
from casino_env.game import movers_view

_SLIP = 1e-12  # too little to change a figure
_MOST_KEPT = 100_000  # choices


class ExactResponse:
    """Solves its deal again at each move, from the values between deals that its solvers keep."""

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
            raise CasinoError(f"this response was solved for {self._rules}, not {view.rules}")
        worlds = possible_worlds(view, self._rival, _SLIP)
        moves, values = self._solvers[view.seat].move_values(*worlds)
        return list(moves)[values.argmax()]  # type: ignore[no-any-return]
