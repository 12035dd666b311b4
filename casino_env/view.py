"""What one seat knows."""

from typing import TYPE_CHECKING

import numpy as np

from casino_env._kernels.entries import game_calls
from casino_env._kernels.game.state import STATE, Array
from casino_env._model.packing import records_from
from casino_env._model.position import Past
from casino_env._support.checks import seed_bits
from casino_env.cards import Card, format_cards, from_bits
from casino_env.errors import CasinoError
from casino_env.render.modes import Visible
from casino_env.rules import Rules

if TYPE_CHECKING:
    from casino_env.game import Game

__all__ = ["View"]


class View(Visible):
    """All that a seat knows and nothing else, from ``game.view(seat)``.

    A seat that is not to move has no legal moves.
    """

    def __init__(self, rules: Rules, states: Array, past: Past, tables: Array, seat: int) -> None:
        super().__init__(rules, states, past, tables)
        self._seat = seat

    @property
    def seat(self) -> int:
        """The seat that knows this."""
        return self._seat

    @property
    def side(self) -> int:
        """The side that it plays for."""
        return self._rules.side_of(self._seat)

    @property
    def hand(self) -> tuple[Card, ...]:
        """Its cards."""
        return from_bits(self._states["hands"][0, self._seat])

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards in other hands and in the deck, by index."""
        hands = self._numbers("hands", self._rules.players)
        return from_bits(self._number("stock") | sum(hands) - hands[self._seat])

    def _may_move(self) -> bool:
        return self._seat == self.to_move and not self.is_over

    def _require_turn(self) -> None:
        if not self._may_move():
            cause = "the game is over" if self.is_over else f"seat {self.to_move} is to move"
            raise CasinoError(f"seat {self._seat} has no move to choose: {cause}")

    def sample_game(self, rng: np.random.Generator | int | None = None) -> "Game":
        """A game that this could be a view of, with the unseen cards dealt at random.

        Every deal that gives builders their promised cards is as likely.
        """
        from casino_env.game import Game

        if isinstance(rng, np.random.Generator):
            rng = int(rng.integers(2**63))
        states = records_from(self._states.tobytes(), STATE)
        game_calls.imagine_hidden(states, self._tables, self._seat, seed_bits(rng))
        return Game._of(self._rules, states, self._past.copy(), self._tables)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return self._key() == other._key() and self._past == other._past

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[int, bytes, Rules]:
        return self._seat, self._states.tobytes(), self._rules

    def _known_hands(self) -> dict[int, tuple[Card, ...]]:
        return {self._seat: self.hand}

    def __repr__(self) -> str:
        hand, table = format_cards(self.hand), format_cards(self.table)
        return f"<View of seat {self._seat}: hand [{hand}], table [{table}]>"
