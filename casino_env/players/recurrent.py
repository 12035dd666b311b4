"""An agent as it plays in many games, with any recurrent state for each game and seat."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from casino_env.encoding import Encoding
from casino_env.engine.packing import pack, unpack
from casino_env.errors import CasinoError
from casino_env.game import View
from casino_env.moves import Move
from casino_env.players.asking import ChoiceFailed, choose_all, encoding_of, is_recurrent, odds_all
from casino_env.players.views import Odds, Views, moves_by_actions
from casino_env.support.checks import Array, cause, shown


class Player:
    """An agent in ``count`` games. ``encoding`` serves it if it has none of its own."""

    def __init__(
        self, agent: Any, count: int, seats: int, encoding: Encoding | None = None
    ) -> None:
        self.agent = agent
        self._seats = seats
        self._encoding = encoding
        self.memories = self._initial(count) if is_recurrent(agent, encoding) else None
        """For a recurrent agent: games × seats × the shape of its state."""

    def _initial(self, games: int) -> Array:
        count = games * self._seats
        try:
            rows = np.array(self.agent.initial_state(count))
            if rows.shape[:1] != (count,):
                raise CasinoError(
                    f"it must give an array of {count} rows, not of shape {rows.shape}"
                )
        except Exception as error:
            raise ChoiceFailed(f"initial_state({count}): {cause(error)}") from error
        return rows.reshape(games, self._seats, *rows.shape[1:])

    def renew(self, games: Array) -> None:
        """Forget some games, as their episodes begin."""
        if self.memories is not None and len(games):
            self.memories[games] = self._initial(len(games))

    def forget(self, seats: Array) -> None:
        """Forget what some seats have seen. ``seats`` is a mask of games × seats."""
        if self.memories is not None and seats.any():
            self.memories[seats] = self._initial(len(seats))[seats]

    def with_memories(self, parts: Sequence[Array | int]) -> "Player":
        """The same agent in other games. Each part is their memories, or a number of new games."""
        other = copy.copy(self)
        other.memories = np.concatenate(
            [self._initial(part) if isinstance(part, int) else part for part in parts]
        )
        return other

    def choose(self, views: Views, games: Array) -> Array:
        """A legal packed move in the view of each of some games, or ``ChoiceFailed``."""
        if self.memories is None:
            return choose_all(self.agent, views, self._encoding)
        movers = games, views.states["to_move"]
        moves, self.memories[movers] = self._act(views, self.memories[movers])
        return moves

    def odds(self, views: Views, games: Array) -> Odds:
        """The moves that it may make in the view of each of some games. It remembers nothing."""
        if self.memories is None:
            return odds_all(self.agent, views, self._encoding)
        return Odds.certain(self._act(views, self.memories[games, views.states["to_move"]])[0])

    def follow(self, view: View, move: Move) -> None:
        """Show a recurrent agent a turn of game 0 in which ``move`` was made, by anybody."""
        assert self.memories is not None
        views = Views.of_view(view)
        mover = (np.zeros(1, int), view.seat)
        own, memories = self._act(views, self.memories[mover])
        encoding = encoding_of(self.agent, self._encoding).with_rules(view.rules)
        if unpack(int(own[0])) != move and encoding.actions == "steps":  # it saw other steps
            drafts = encoding._open(views.rule_tables, views.states)
            path = encoding._actions_to(views.rule_tables, drafts, views.states, pack(move))
            _, memories = self._act(views, self.memories[mover], path)
        self.memories[mover] = memories

    def _act(
        self, views: Views, memories: Array, forced: Sequence[int] = ()
    ) -> tuple[Array, Array]:
        """The moves, and the memories after them. Any ``forced`` actions replace the agent's."""
        path = iter(forced)

        def act(observations: Array, masks: Array, indexes: Array) -> Any:
            before = memories[indexes]
            answer = self.agent.act_with_state(observations, masks, before)
            if not (isinstance(answer, tuple | list) and len(answer) == 2):
                raise CasinoError(
                    f"act_with_state must give (actions, states), not {shown(answer)}"
                )
            after = np.asarray(answer[1])
            is_same_kind = np.can_cast(after.dtype, before.dtype, "same_kind")
            if after.shape != before.shape or not is_same_kind:
                raise CasinoError(
                    f"act_with_state must give states like those that it got, {before.dtype} of"
                    f" shape {before.shape}, not {after.dtype} of shape {after.shape}"
                )
            memories[indexes] = after
            return [next(path)] if forced else answer[0]

        try:
            encoding = encoding_of(self.agent, self._encoding).with_rules(views.rules)
            return moves_by_actions(encoding, views, act), memories
        except Exception as error:
            raise ChoiceFailed(cause(error), int(getattr(error, "game", 0))) from error
