"""From a record's rules, decks and moves to its game. What files repeat is read only once."""

import functools
import json
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from casino_env.cards import DECK, Card, to_bits
from casino_env.described import check_deck
from casino_env.engine.entries import game_calls
from casino_env.engine.game.state import CARD_SHIFT
from casino_env.engine.packing import check_packable, pack, unpack
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.moves import Move
from casino_env.rules import Rules
from casino_env.support.checks import listed

_CARDS = {str(card): card for card in DECK}
_Value = TypeVar("_Value")


def replayed(rules_fields: Any, leader: Any, decks: Any, moves: Any) -> Game:
    """The game after the moves. Every argument is as the JSON had it, and is checked."""
    rules = _RULES[json.dumps(rules_fields)]
    numbered = enumerate(listed("decks", decks), 1)
    stacked = tuple(_deck(rules, deck, number) for number, deck in numbered)
    game = dealt(rules, leader, stacked)
    codes = _codes(listed("moves", moves))
    packed = np.array(codes, np.int64)
    past = game._past
    players = rules.players
    while len(past.moves) < len(codes) and len(past.rounds) < len(stacked):
        done = len(past.moves)
        first = game.to_move
        made, round_ended = game_calls.replay_round(game._states, game._rule_tables, packed[done:])
        # Every deal gives each seat as many cards, so within a round the turn goes round and round.
        past.moves += codes[done : done + made]
        past.movers += [seat % players for seat in range(first, first + made)]
        if round_ended:
            game._note(past.moves.pop(), past.movers.pop(), round_ended)
        elif done + made < len(codes):
            try:
                game.play(unpack(codes[done + made]))
            except CasinoError as error:
                where = f"move {done + made + 1}, by seat {game.to_move}"
                raise CasinoError(f"{where}: {error}") from None
    if game.is_over and len(past.moves) < len(codes):
        raise CasinoError(f"move {len(past.moves) + 1}: the match is already over")
    begun = game._rounds_begun
    if begun > len(stacked):
        raise CasinoError(f"round {begun} has no deck")
    if begun < len(stacked):
        raise CasinoError(f"there are {len(stacked)} decks, but the moves end in round {begun}")
    return game


def dealt(rules: Rules, leader: int, decks: tuple[tuple[Card, ...], ...]) -> Game:
    """A new game from decks that are already checked."""
    game = Game(rules, 0, leader)
    game._stacked = decks
    game._stack_deck()
    return game


def _deck(rules: Rules, text: Any, number: int) -> tuple[Card, ...]:
    """A checked deck. One that is spelled as we write it takes a short cut."""
    if isinstance(text, str) and not rules.table_limits:
        names = text.split(" ", len(DECK))
        if len(names) == len(rules.deck) and set(names) == _names_of(rules.deck):
            return tuple(map(_CARDS.__getitem__, names))
    return check_deck(rules, text, number)  # reads any spelling, and explains a mistake


@functools.lru_cache(maxsize=16)
def _names_of(deck: tuple[Card, ...]) -> frozenset[str]:
    return frozenset(map(str, deck))


def _codes(moves: list[Any]) -> list[int]:
    codes: list[int] = []
    try:
        for text in moves:
            codes.append(_CODES[text] if type(text) is str else _code(text))
    except CasinoError as error:
        raise CasinoError(f"move {len(codes) + 1}: {error}") from None
    return codes


class _Memo(dict[str, _Value]):
    """What texts were read as. Unlike ``lru_cache``, it bounds the size of its keys too."""

    def __init__(self, read: Callable[[str], _Value], most: int, longest: int) -> None:
        self._read = read
        self._most = most
        self._longest = longest

    def __missing__(self, text: str) -> _Value:
        value = self._read(text)
        if len(self) >= self._most:
            self.clear()
        if len(text) <= self._longest:
            self[text] = value
        return value


def _code(text: Any) -> int:
    if isinstance(text, str) and text[2:9] == " takes ":
        # Captures are too many to remember, so their usual spelling has a short cut.
        cards = [_CARDS.get(name, -1) for name in (text[:2], *text[9:].split(" ", len(DECK)))]
        if min(cards) >= 0 and len(set(cards)) == len(cards):
            return to_bits(cards[1:]) | cards[0] << CARD_SHIFT
    return pack(check_packable(Move.parse(text)))


_CODES = _Memo(_code, most=2**15, longest=200)
_RULES = _Memo(lambda text: Rules.from_dict(json.loads(text)), most=64, longest=10_000)
