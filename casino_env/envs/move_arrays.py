"""Many moves as arrays: those that ``States`` offers, is given, and has made."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from casino_env.engine.compiler.bits import ALL_CARDS
from casino_env.engine.entries.state_calls import SWEEP_FLAG
from casino_env.engine.game.state import CARD_SHIFT, NO_MOVE, NOBODY, VALUE_SHIFT
from casino_env.engine.packing import check_packable, pack, unpack
from casino_env.errors import CasinoError
from casino_env.moves import Move, MoveLike, as_move
from casino_env.support.checks import Array, indexes_among, integer, listed


class Moves:
    """A row of moves, which may have gaps. In a gap, ``card`` is −1.

    Make one with :meth:`of`. It is indexed as ``States`` is, and each array has an entry for each
    move.
    """

    def __init__(self, packed: Array) -> None:
        if not (isinstance(packed, np.ndarray) and packed.dtype == np.int64):
            raise CasinoError("make Moves with Moves.of([...]) or states.options()")
        self._packed = packed

    @staticmethod
    def of(moves: Iterable[MoveLike | None]) -> "Moves":
        """From moves or their notation, with ``None`` for a gap."""
        given = [None if each is None else as_move(each) for each in listed("the moves", moves)]
        codes = [pack(check_packable(move)) if move else NO_MOVE for move in given]
        return Moves(np.array(codes, np.int64))

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, indexes: Any) -> "Moves":
        """Some of them, by an index, a list of them, a slice or a mask."""
        return Moves(self._packed[indexes_among(len(self), indexes)])

    def __iter__(self) -> Any:
        return map(self.move, range(len(self)))

    def _part(self, values: Array, absent: int = 0) -> Array:
        return np.where(self.made, values, absent)

    @property
    def made(self) -> Array:
        """Whether there is a move."""
        return np.asarray(self._packed != NO_MOVE)

    @property
    def codes(self) -> Array:
        """An integer for each, which is the same for equal moves. It is not for storing."""
        return self._packed.copy()

    @property
    def card(self) -> Array:
        """The index of the card played."""
        return self._part(self._packed >> CARD_SHIFT, NOBODY)

    @property
    def value(self) -> Array:
        """The value announced by a build, and otherwise 0."""
        return self._part((self._packed >> VALUE_SHIFT) & 15)

    @property
    def table_cards(self) -> Array:
        """The table cards touched, as an integer with bit ``i`` set for card ``i``."""
        return self._part(self._packed & ALL_CARDS)

    def move(self, index: int) -> Move | None:
        """The one at an index."""
        packed = int(self._packed[integer("a game's index", index, 0, len(self) - 1)])
        return None if packed == NO_MOVE else unpack(packed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.made.sum():,} in {len(self):,} games>"


class LastMoves(Moves):
    """The move that a call finished in each game, or none. Where there is none, ``seat`` is −1."""

    def __init__(self, flagged: Array, movers: Array) -> None:
        self._flagged = flagged
        self._movers = movers

    @property
    def _packed(self) -> Array:  # type: ignore[override]
        return np.where(self._flagged == NO_MOVE, NO_MOVE, self._flagged & ~SWEEP_FLAG)

    def __len__(self) -> int:
        return len(self._flagged)

    @property
    def made(self) -> Array:
        """Whether a move was finished."""
        return np.asarray(self._flagged != NO_MOVE)

    @property
    def seat(self) -> Array:
        """Who made it."""
        return self._part(self._movers, NOBODY)

    @property
    def is_sweep(self) -> Array:
        """Whether it earned a sweep, even one that cancelled at once."""
        return np.asarray(self._flagged >= SWEEP_FLAG)


class Options(NamedTuple):
    """The moves that may be made in some games. Those of one game lie together, in order."""

    games: Array
    """The index of each move's game."""
    moves: Moves
    chances: Array
    """Those of a game add up to 1."""
