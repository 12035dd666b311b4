"""Many movers' views at once, for agents that play a batch of games in one call."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from casino_env._kernels.entries import agent_calls
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import STATE, Array
from casino_env._model.position import Past
from casino_env.rules import Rules
from casino_env.view import View


class Views:
    """What the mover knows in each of some games. Like a ``View``, it holds no hidden card."""

    def __init__(
        self, rules: Rules, states: Array, tables: Array, past: Callable[[int], Past]
    ) -> None:
        self.rules, self.states, self.tables = rules, states, tables
        self._past = past

    @classmethod
    def of_games(
        cls,
        rules: Rules,
        states: Array,
        games: Array,
        past_of: Callable[[int], Past] = lambda _: Past([], [], []),
    ) -> "Views":
        """The movers' views in some ``games`` among ``states``."""
        known, tables = np.zeros(len(games), STATE), rule_table(rules)
        agent_calls.movers_views(tables, states, games, known)
        return cls(rules, known, tables, lambda index: past_of(int(games[index])))

    @classmethod
    def of_view(cls, view: Any) -> "Views":
        """One view, whose seat must be to move."""
        if not isinstance(view, View):
            raise TypeError(f"an agent is given a View, as from game.view(seat), not {view!r}")
        view._require_turn()
        return cls(view.rules, view._states, view._tables, lambda _: view._past)

    def __len__(self) -> int:
        return len(self.states)

    def __iter__(self) -> Iterator[View]:
        for index, seat in enumerate(self.states["to_move"].tolist()):
            yield View(
                self.rules, self.states[index : index + 1], self._past(index), self.tables, seat
            )
