"""An agent as an OpenSpiel policy."""

import functools
from typing import Any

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
        kept = _KEPT_VIEWS if hasattr(self._agent, "policy") else 0
        self._plan_for = functools.lru_cache(kept)(self._plan)
        self._view: View | None = None
        self._paths: list[tuple[list[int], float]] = []

    def _plan(self, view: View) -> list[tuple[list[int], float]]:
        """The actions and the probability of each move that the agent may make."""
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
            self._paths, self._view = self._plan_for(view), view
        weights = dict.fromkeys(state.legal_actions(), 0.0)
        for path, chance in self._paths:
            if path[: len(taken)] == taken:
                weights[path[len(taken)]] += chance
        total = sum(weights.values())
        return {
            action: weight / total if total else 1 / len(weights)
            for action, weight in weights.items()
        }
