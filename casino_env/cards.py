"""Cards, their notation, and sets of cards as bitboards."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from casino_env.errors import CasinoError
from casino_env.support.checks import integer, shown

__all__ = ["DECK", "RANKS", "SUITS", "Card", "CardsLike", "format_cards", "parse_cards"]

RANKS = "A23456789TJQK"
SUITS = "SHDC"

_NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
_INDEXES = {name: index for index, name in enumerate(_NAMES)}
# Phones put a variation selector after a suit's symbol.
_SYMBOLS = str.maketrans("♠♥♦♣♤♡♢♧", SUITS * 2, "\ufe0e\ufe0f")
_SEPARATORS = re.compile(r"[\s,]+")


class Card(int):
    """A card: the integer ``4 * rank + suit``, which prints as its notation.

    Made from an index, or from text as people type it: ``TD``, ``td``, ``10d``, ``10♦``.
    """

    __slots__ = ()

    def __new__(cls, card: int | str) -> "Card":
        if not isinstance(card, str):
            return super().__new__(cls, integer("a card's index", card, 0, 51))
        name = card.strip().translate(_SYMBOLS).upper().replace("10", "T")
        if name not in _INDEXES:
            raise CasinoError(
                f"unknown card {shown(card)}: write a rank ({' '.join(RANKS)})"
                f" and a suit ({' '.join(SUITS)}), as in TD"
            )
        return super().__new__(cls, _INDEXES[name])

    @property
    def rank(self) -> str:
        """One of ``A 2 3 4 5 6 7 8 9 T J Q K``."""
        return RANKS[self // 4]

    @property
    def suit(self) -> str:
        """One of ``S H D C``."""
        return SUITS[self % 4]

    def __repr__(self) -> str:
        return _NAMES[self]

    def __format__(self, spec: str) -> str:
        return format(int(self) if spec.endswith("d") else _NAMES[self], spec)


DECK = tuple(Card(index) for index in range(52))

CardsLike: TypeAlias = str | Iterable[int | str]


def parse_cards(cards: CardsLike) -> tuple[Card, ...]:
    """Read cards from text or from a sequence, in their order. A card named twice is refused."""
    if isinstance(cards, str):
        cards = [word for word in _SEPARATORS.split(cards) if word]
    elif not isinstance(cards, Iterable) or isinstance(cards, bytes | dict):
        raise CasinoError(f"cards must be a string or a sequence of cards, not {shown(cards)}")
    found: dict[Card, None] = {}
    for named in cards:
        card = named if isinstance(named, Card) else Card(named)
        if card in found:
            raise CasinoError(f"{card} is named twice")
        found[card] = None
    return tuple(found)


def format_cards(cards: Iterable[int]) -> str:
    """The notation of cards, in their order."""
    return " ".join(_NAMES[card] for card in cards)


def to_bits(cards: Iterable[int]) -> int:
    """The bitboard with a bit for each card."""
    bits = 0
    for card in cards:
        bits |= 1 << card
    return bits


def from_bits(bits: int) -> tuple[Card, ...]:
    """A bitboard's cards, by index."""
    bits = int(bits)
    cards = []
    while bits:
        lowest = bits & -bits
        cards.append(DECK[lowest.bit_length() - 1])
        bits ^= lowest
    return tuple(cards)
