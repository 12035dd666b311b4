"""A match of Casino, and what one seat knows of it. Each of the two makes the other."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from casino_env.cards import DECK, Card, CardsLike, format_cards, from_bits
from casino_env.described import check_deck, position_state
from casino_env.engine.entries import game_calls
from casino_env.engine.game.state import STATE
from casino_env.engine.packing import structs_from
from casino_env.errors import CasinoError
from casino_env.moves import Build, MoveLike
from casino_env.position import Past, Position
from casino_env.render.modes import Visible
from casino_env.rules import Rules
from casino_env.rules.rules import check_rules
from casino_env.support.checks import Array, integer, listed, seed_bits


class Game(Visible):
    """A whole match, hidden cards and all. Agents get a :meth:`view` of it.

    ``leader`` leads the first round. ``decks`` stacks the first rounds, top card first; later ones
    are shuffled from ``seed``, which is drawn at random if not given.

    ``rules`` is a preset's name, a ``Rules`` or a TOML file.
    """

    _stacked: tuple[tuple[Card, ...], ...] = ()
    _dealt_from_start = False

    def __init__(
        self,
        rules: Rules | str = "finnish",
        seed: int | None = None,
        leader: int = 0,
        decks: Iterable[CardsLike] | None = None,
    ) -> None:
        rules = check_rules(rules)
        super().__init__(rules, np.zeros(1, STATE), Past([], [], []))
        if decks is not None:
            stacked = enumerate(listed("decks", decks), 1)
            self._stacked = tuple(check_deck(rules, deck, number) for number, deck in stacked)
        leader = integer("leader", leader, 0, rules.players - 1)
        game_calls.new_match(self._states, self._rule_tables, seed_bits(seed), leader)
        self._dealt_from_start = True
        self._stack_deck()

    @classmethod
    def from_position(
        cls,
        rules: Rules | str,
        hands: Sequence[CardsLike],
        table: CardsLike = (),
        builds: Iterable[Mapping[str, Any] | Build] = (),
        to_move: int = 0,
        *,
        deck: CardsLike = (),
        piles: Sequence[CardsLike] | None = None,
        sweeps: Sequence[int] | None = None,
        scores: Sequence[int] | None = None,
        carried: Sequence[int] | Mapping[str, int] | None = None,
        last_capturer: int | None = None,
        seed: int | None = None,
    ) -> "Game":
        """A game in the middle of its first round. The cards not named are out of play.

        With ``deck="rest"`` they are shuffled into the deck instead, from ``seed``.

        ``hands`` is by seat; ``piles``, ``sweeps`` and ``scores`` are by side. A build is
        ``{"cards": "3H 5C", "value": 8, "owner": 1}``. ``carried`` is the points for most cards and
        for most spades, as a pair or as ``{"cards": 1, "spades": 2}``; any other of
        ``rules.majorities`` follow. ``last_capturer`` is a seat. If every side is given a sweep,
        they cancel as the rules say. Later rounds use the whole deck, shuffled from ``seed``.

        ``table`` has the loose cards, and ``to_move`` is a seat.
        """
        rules = check_rules(rules)
        if isinstance(carried, Mapping):
            names = [each.carried_as for each in rules.majorities]
            if not set(carried) <= set(names):
                listing = " and ".join(map(repr, names))
                raise CasinoError(f"carried names {listing}, and nothing else")
            carried = [carried.get(name, 0) for name in names]
        states = position_state(
            rules,
            hands=hands,
            table=table,
            builds=builds,
            to_move=to_move,
            deck=deck,
            piles=piles,
            counts={"sweeps": sweeps, "scores": scores, "carried": carried},
            last_capturer=last_capturer,
            seed=seed_bits(seed),
        )
        return cls._of(rules, states, Past([], [], []))

    @classmethod
    def _of(
        cls, rules: Rules, states: Array, past: Past, rule_tables: Array | None = None
    ) -> "Game":
        game = cls.__new__(cls)
        Position.__init__(game, rules, states, past, rule_tables)
        return game

    @property
    def seed(self) -> int:
        """The seed of the shuffles."""
        return self._number("seed") % 2**64

    @property
    def hands(self) -> tuple[tuple[Card, ...], ...]:
        """Every seat's hand."""
        return self._card_sets("hands", self._rules.players)

    @property
    def deck(self) -> tuple[Card, ...]:
        """The cards not dealt yet, top card first."""
        order = self._numbers("deck", self._number("dealt") + self.deck_size)
        return tuple(DECK[card] for card in order[self._number("dealt") :])

    @property
    def decks(self) -> tuple[tuple[Card, ...], ...]:
        """The whole deck of each round begun, top card first."""
        if not self._dealt_from_start:
            raise CasinoError("this game began from a position, so its first deck is not known")
        begun = self._rounds_begun
        decks = list(self._stacked[:begun])
        order = np.empty(len(self._rules.deck), np.int8)
        for index in range(len(decks), begun):
            game_calls.shuffled_deck(self._rule_tables, self._number("seed"), index, order)
            decks.append(tuple(DECK[card] for card in order))
        return tuple(decks)

    def play(self, move: MoveLike) -> None:
        """Make a move, or raise ``IllegalMove`` with the rule that it breaks and change nothing."""
        code = self._checked(move)
        mover = self.to_move
        self._note(code, mover, game_calls.play_move(self._states, self._rule_tables, code))

    def _note(self, code: int, mover: int, round_ended: bool) -> None:
        """Add a move that a kernel has made to the past, and stack any round that it began."""
        self._past.note(code, mover, self._states if round_ended else None)
        if round_ended:
            self._stack_deck()

    def _stack_deck(self) -> None:
        """Deal the round just begun again, if its deck is stacked."""
        index = len(self._past.rounds)
        if index < len(self._stacked) and not self.is_over:
            self._states["deck"][0, : len(self._rules.deck)] = self._stacked[index]
            game_calls.deal_stacked(self._states, self._rule_tables)

    def copy(self) -> "Game":
        """An independent game that would play on identically."""
        game = type(self).__new__(type(self))
        vars(game).update(vars(self))
        game._states = structs_from(self._states.tobytes(), STATE)
        game._past = self._past.copy()
        return game

    def view(self, seat: int) -> "View":
        """What a seat knows now. It holds no hidden card, and does not change with the game."""
        seat = integer("seat", seat, 0, self._rules.players - 1)
        known = np.zeros(1, STATE)
        game_calls.copy_redacted(self._states, self._rule_tables, seat, known)
        return View(self._rules, known, self._past.copy(), self._rule_tables, seat)

    def _known_hands(self) -> dict[int, tuple[Card, ...]]:
        return dict(enumerate(self.hands))

    def __repr__(self) -> str:
        standing = "over" if self.is_over else f"seat {self.to_move} to move"
        return f"<Game of {self._rules}: {standing}, scores {self.scores}>"


class View(Visible):
    """All that a seat knows and nothing else, from ``game.view(seat)``.

    A seat that is not to move has no legal moves.
    """

    def __init__(
        self, rules: Rules, states: Array, past: Past, rule_tables: Array, seat: int
    ) -> None:
        super().__init__(rules, states, past, rule_tables)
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
        other_hands = sum(hands) - hands[self._seat]
        return from_bits(self._number("stock") | other_hands)

    def _may_move(self) -> bool:
        return self._seat == self.to_move and not self.is_over

    def sample_game(self, rng: np.random.Generator | int | None = None) -> Game:
        """A game that this could be a view of, with the unseen cards dealt at random.

        Every deal that fits what builds and forced trails have proved is as likely.

        ``rng`` is a seed or a numpy generator.
        """
        if isinstance(rng, np.random.Generator):
            rng = int(rng.integers(2**63))
        states = structs_from(self._states.tobytes(), STATE)
        game_calls.imagine_hidden(states, self._rule_tables, self._seat, seed_bits(rng))
        return Game._of(self._rules, states, self._past.copy(), self._rule_tables)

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
        hand = format_cards(self.hand)
        table = format_cards(self.table)
        return f"<View of seat {self._seat}: hand [{hand}], table [{table}]>"


def movers_view(view: object) -> View:
    """``view``, if it is that of the seat to move."""
    if not isinstance(view, View):
        raise TypeError(f"an agent is given a View, as from game.view(seat), not {view!r}")
    if not view._may_move():
        cause = "the game is over" if view.is_over else f"seat {view.to_move} is to move"
        raise CasinoError(f"seat {view.seat} has no move to choose: {cause}")
    return view
