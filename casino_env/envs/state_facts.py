"""All that can be read from ``States`` without changing or copying them."""

import numpy as np

from casino_env.encoding.encoding import menu_moves
from casino_env.engine.game.state import NO_MOVE
from casino_env.engine.packing import sheet_rows, unpack
from casino_env.envs import branching
from casino_env.envs.games import PlaysGames
from casino_env.envs.move_arrays import LastMoves
from casino_env.errors import CasinoError
from casino_env.game import View
from casino_env.moves import MoveLike
from casino_env.support.checks import Array, flag


class StateFacts(PlaysGames):
    _last: LastMoves | None

    def __len__(self) -> int:
        return self._games.count

    @property
    def seat(self) -> Array:
        """Each game's mover."""
        return self._games.states["to_move"].astype(np.int64)

    @property
    def done(self) -> Array:
        """Whether each game is over, or has been truncated by ``max_rounds``."""
        return ~self._games.running

    @property
    def between_deals(self) -> Array:
        """Whether each game's last move ended a deal. Any next hands have then just been dealt."""
        states = self._games.states
        has_moved = (states["finished"] > 0) | (self._games.episodes["logged"] > 0)
        return np.asarray((states["over"] != 0) | (has_moved & ~states["played"].any(axis=1)))

    @property
    def scores(self) -> Array:
        """The totals from finished rounds: games × sides."""
        return self._games.states["totals"][:, : self.rules.sides].astype(np.int64)

    @property
    def rounds_finished(self) -> Array:
        """How many rounds each game has finished."""
        return self._games.states["finished"].astype(np.int64)

    @property
    def sheets(self) -> Array:
        """The last finished round's points: games × ``rules.categories`` × sides."""
        sheets = self._games.states["sheet"]
        return sheets[:, sheet_rows(self.rules), : self.rules.sides].astype(np.int64)

    @property
    def is_over(self) -> Array:
        """Whether each match has ended by its rules, which a truncated one has not."""
        return np.asarray(self._games.states["over"] != 0)

    @property
    def last_moves(self) -> LastMoves:
        """The moves that the last ``step``, ``play`` or ``play_out`` finished."""
        no_moves = LastMoves(np.full(len(self), NO_MOVE), self.seat)
        return no_moves if self._last is None else self._last

    def view(self, index: int) -> View:
        """What a game's mover knows. An unfinished move is no part of it."""
        game = self.game(index)
        if self._games.episodes["ended"][index]:
            raise CasinoError(
                f"game {index} is finished, so has no mover: use game({index}).view(seat)"
            )
        return game.view(game.to_move)

    def observe(self) -> tuple[Array, Array]:
        """Each mover's observation and action mask, as new arrays. A finished game has no mask."""
        observations = np.empty((len(self), self.layout.size), np.int8)
        masks = np.empty((len(self), self.encoding.action_count), np.int8)
        self._games.observe(self.seat, observations, masks)
        return self._settings.cast(observations), masks

    def actions_for(self, index: int, move: MoveLike) -> list[int]:
        """The actions that make a legal move in a game. None do, if the menu has no room for it."""
        code = self.view(index)._checked(move)
        games = self._games.selected(np.array([index]))
        if self.encoding.actions == "menu" and unpack(code) not in menu_moves(games.turns):
            return []
        return self.encoding._actions_to(games.rule_tables, games.turns, games.states, code)

    def position_keys(self, *, hands: bool = True) -> Array:
        """A row of integers for each game, equal where positions are. They are not for storing.

        A position leaves out the deck's order, the moves' order and any unfinished move. Without
        ``hands``, it is only what all seats know.
        """
        return branching.position_keys(self._games, flag("hands", hands))
