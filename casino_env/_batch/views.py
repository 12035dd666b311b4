"""Many movers' views at once, for agents that play a batch of games in one call."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from casino_env._model.position import Past
from casino_env._model.round_moves import logs_of
from casino_env._support.arrays import Array
from casino_env.game import View, movers_view
from casino_env.rules import Rules


@dataclass(slots=True)
class Views:
    """What the mover knows in each of some games. Like a ``View``, it holds no hidden card."""

    rules: Rules
    rule_tables: Array
    states: Array
    past: Callable[[int], Past]
    """Gives a view's past, from its index. Most agents never need it."""
    logs: Callable[[], Array]
    """Gives the logs of the round's moves, for an encoding with ``history``."""
    drafts: Callable[[], Array] | None = None
    """Gives the moves already begun, which an agent that acts in ``steps`` goes on with."""

    @classmethod
    def of_view(cls, view: Any) -> "Views":
        """One view, whose seat must be to move."""
        view = movers_view(view)
        return cls(
            view.rules, view._rule_tables, view._states,
            lambda _: view._past, lambda: logs_of([view]),
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.states)

    def __iter__(self) -> Iterator[View]:
        for index, seat in enumerate(self.states["to_move"].tolist()):
            state = self.states[index : index + 1]
            yield View(self.rules, state, self.past(index), self.rule_tables, seat)

    def split(self, size: int) -> Iterator[tuple[int, "Views"]]:
        """Parts of at most so many views, each with the index of its first. They have no drafts."""
        logs = functools.cache(self.logs)

        def part(first: int) -> "Views":
            among = slice(first, first + size)
            return Views(
                self.rules, self.rule_tables, self.states[among],
                lambda index: self.past(first + index), lambda: logs()[among],
            )  # fmt: skip

        return ((first, part(first)) for first in range(0, len(self), size))
