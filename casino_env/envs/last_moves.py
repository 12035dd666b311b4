"""The moves that a call of ``States`` finished, as arrays."""

import numpy as np

from casino_env._kernels.compiler.bits import ALL_CARDS
from casino_env._kernels.entries.state_calls import SWEEP_FLAG
from casino_env._kernels.game.state import CARD_SHIFT, NO_MOVE, NOBODY, VALUE_SHIFT
from casino_env._model.packing import unpack
from casino_env._support.arrays import Array
from casino_env._support.checks import integer
from casino_env.moves import Move

__all__: list[str] = []


class LastMoves:
    """A move for each game, or none. Where there is none, ``seat`` and ``card`` are −1."""

    def __init__(self, flagged: Array, movers: Array) -> None:
        self._flagged, self._movers = flagged, movers

    def _part(self, values: Array, absent: int = 0) -> Array:
        return np.where(self.made, values, absent)

    @property
    def made(self) -> Array:
        """Whether a move was finished."""
        return np.asarray(self._flagged != NO_MOVE)

    @property
    def seat(self) -> Array:
        """Who made it."""
        return self._part(self._movers, NOBODY)

    @property
    def card(self) -> Array:
        """The index of the card played."""
        return self._part(self._packed >> CARD_SHIFT, NOBODY)

    @property
    def value(self) -> Array:
        """The value announced by a build, and otherwise 0."""
        return self._part(self._flagged >> VALUE_SHIFT & 15)

    @property
    def table_cards(self) -> Array:
        """The table cards touched, as an integer with bit ``i`` set for card ``i``."""
        return self._part(self._flagged & ALL_CARDS)

    @property
    def is_sweep(self) -> Array:
        """Whether it earned a sweep, even one that cancelled at once."""
        return np.asarray(self._flagged >= SWEEP_FLAG)

    @property
    def _packed(self) -> Array:
        return self._flagged & ~SWEEP_FLAG

    def move(self, index: int) -> Move | None:
        """One game's move."""
        flagged = int(self._flagged[integer("a game's index", index, 0, len(self._flagged) - 1)])
        return None if flagged == NO_MOVE else unpack(flagged & ~SWEEP_FLAG)

    def __repr__(self) -> str:
        return f"<LastMoves: {self.made.sum():,} in {len(self._flagged):,} games>"
