"""An agent as an OpenSpiel policy."""

from typing import Any, TypeAlias

from open_spiel.python import policy

from casino_env._batch.choosing import as_opponent, choose_all
from casino_env._batch.views import Views
from casino_env._model.packing import unpack
from casino_env._support.checks import shown
from casino_env.envs.open_spiel.game import CasinoGame, CasinoState
from casino_env.errors import CasinoError
from casino_env.view import View

__all__: list[str] = []

_KEPT_VIEWS = 8192

_Paths: TypeAlias = list[tuple[list[int], float]]
"""The actions and the probability of each move that an agent may make."""


class AgentPolicy(policy.Policy):  # type: ignore[misc]
    """An agent, or its spec, in every seat. Without ``policy()``, it is asked for one move a turn.

    Each move is made by one sequence of actions. Off those, every legal action is as likely.
    Answers of ``policy()`` are kept, so wrap an agent anew after it has learned.
    """

    def __init__(self, game: CasinoGame, agent: Any) -> None:
        if not isinstance(game, CasinoGame):
            raise CasinoError(f"expected a python_casino game, not {shown(game)}")
        super().__init__(game, list(range(game.num_players())))
        self._agent = as_opponent(agent)
        self._kept_paths: dict[View, _Paths] = {}
        self._view: View | None = None
        self._paths: _Paths = []

    def _paths_in(self, view: View) -> _Paths:
        if not hasattr(self._agent, "policy"):  # it may choose another move each time
            return self._ask(view)
        if view not in self._kept_paths:
            if len(self._kept_paths) >= _KEPT_VIEWS:
                self._kept_paths.clear()
            self._kept_paths[view] = self._ask(view)
        return self._kept_paths[view]

    def _ask(self, view: View) -> _Paths:
        views, steps = Views.of_view(view), self.game._encoding
        if hasattr(self._agent, "policy"):
            odds = self._agent.policy(view)
        else:
            odds = {unpack(int(choose_all(self._agent, views)[0])): 1.0}
        drafts = steps._open(views.rule_tables, views.states)
        return [
            (
                steps._actions_to(views.rule_tables, drafts, views.states, view._checked(move)),
                chance,
            )
            for move, chance in odds.items()
            if chance > 0
        ]

    def action_probabilities(
        self, state: CasinoState, player_id: int | None = None
    ) -> dict[int, float]:
        """The probability of each of the mover's legal actions."""
        view, taken = state.view(player_id), list(state.steps)
        if not taken or view != self._view:
            self._paths = self._paths_in(view)
            self._view = view
        weights = dict.fromkeys(state.legal_actions(), 0.0)
        for path, chance in self._paths:
            if path[: len(taken)] == taken:
                weights[path[len(taken)]] += chance
        total = sum(weights.values())
        return {
            action: weight / total if total else 1 / len(weights)
            for action, weight in weights.items()
        }
