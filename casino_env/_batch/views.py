"""Many movers' views at once, for agents that play a batch of games in one call."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from casino_env._kernels.entries import agent_calls
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import STATE
from casino_env._model.position import Past
from casino_env._support.arrays import Array
from casino_env.game import View, movers_view
from casino_env.rules import Rules


class Views:
    """What the mover knows in each of some games. Like a ``View``, it holds no hidden card."""

    def __init__(
        self, rules: Rules, states: Array, rule_tables: Array, past: Callable[[int], Past]
    ) -> None:
        self.rules, self.states, self.rule_tables = rules, states, rule_tables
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
        known, rule_tables = np.zeros(len(games), STATE), rule_table(rules)
        agent_calls.movers_views(rule_tables, states, games, known)
        return cls(rules, known, rule_tables, lambda index: past_of(int(games[index])))

    @classmethod
    def of_view(cls, view: Any) -> "Views":
        """One view, whose seat must be to move."""
        view = movers_view(view)
        return cls(view.rules, view._states, view._rule_tables, lambda _: view._past)

    def __len__(self) -> int:
        return len(self.states)

    def __iter__(self) -> Iterator[View]:
        for index, seat in enumerate(self.states["to_move"].tolist()):
            yield View(
                self.rules,
                self.states[index : index + 1],
                self._past(index),
                self.rule_tables,
                seat,
            )
