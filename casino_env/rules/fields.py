"""The kinds of field that ``Rules`` has: their limits, and how each is read and written.

The kernels' arrays are sized by these limits.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeAlias, get_args

from casino_env.cards import DECK, RANKS, SUITS, Card, format_cards, parse_cards
from casino_env.errors import CasinoError
from casino_env.support.checks import flag, integer, one_of, shown

MAX_SEATS = 4
MAX_VALUE = 16
MAX_BUILD_VALUE = 14
USUAL_BUILD_VALUE = 10
"""Observations and actions have room for builds up to this, even where no card is that high."""
MAX_HAND = 13
MAX_CARD_POINTS = 15
MAX_TOTAL = 1_000_000

DIGIT_BASE = 128  # an observation holds numbers below this

NO_NUMBERS = (0,) * len(DECK)

Capture: TypeAlias = Literal["any", "full", "one", "match_first", "fewest"]
"""Observations show a kind of capture by its place here, so a new one goes last."""
CAPTURES: tuple[str, ...] = get_args(Capture)
TAKING_SEVERAL_GROUPS = ("any", "full")


class FieldKind:
    """A field that is true or false. The other kinds derive from it."""

    def read(self, name: str, given: Any, base: Any) -> Any:
        """The field's value, from what a user gave. ``base`` is the value that this replaces."""
        return flag(name, given)

    def written(self, value: Any, base: Any) -> Any:
        """What ``read`` turns into ``value``, ready for JSON."""
        return value

    def observed(self, value: Any) -> list[int]:
        """How an observation shows it: always in as many numbers, each below ``DIGIT_BASE``."""
        return [int(value)]


@dataclass(frozen=True)
class Choice(FieldKind):
    """One of some words."""

    words: tuple[str, ...]

    def read(self, name: str, given: Any, base: Any) -> str:
        return one_of(f"value of {name}", given, self.words)

    def observed(self, value: Any) -> list[int]:
        return [self.words.index(value)]


@dataclass(frozen=True)
class Between(FieldKind):
    """An integer from ``low`` to ``high``."""

    low: int
    high: int
    or_none: bool = False

    def read(self, name: str, given: Any, base: Any) -> int | None:
        if given is None and self.or_none:
            return None
        return integer(name, given, self.low, self.high)

    def observed(self, value: Any) -> list[int]:
        """A flag for having a value, if it need not. Then its digits, the lowest first."""
        places = math.ceil(math.log(self.high + 1, DIGIT_BASE))
        digits = [(value or 0) // DIGIT_BASE**place % DIGIT_BASE for place in range(places)]
        return [int(value is not None), *digits] if self.or_none else digits


@dataclass(frozen=True)
class CardSet(FieldKind):
    """Some cards, kept in the order of their indexes."""

    or_none: bool = False

    def read(self, name: str, given: Any, base: Any) -> tuple[Card, ...]:
        if given is None and self.or_none:
            return ()
        return tuple(sorted(parse_cards(given)))

    def written(self, value: Any, base: Any) -> str | None:
        return format_cards(value) or None

    def observed(self, value: Any) -> list[int]:
        return [int(card in value) for card in DECK]


@dataclass(frozen=True)
class ByCard(FieldKind):
    """A number for each card: all 52, or changes to the base, as in ``{"K": 10, "TD": 3}``."""

    high: int

    def read(self, name: str, given: Any, base: Any) -> tuple[int, ...]:
        numbers: tuple[int, ...] = ()
        if isinstance(given, Mapping):
            numbers = with_changes(base, given)
        elif isinstance(given, Iterable):
            numbers = tuple(islice(given, len(DECK) + 1))
        if len(numbers) != len(DECK):
            raise CasinoError(
                f"{name} must be 52 numbers, or map ranks and cards to numbers, not {shown(given)}"
            )
        if set(map(type, numbers)) == {int} and min(numbers) >= 0 and max(numbers) <= self.high:
            return numbers  # far quicker than naming each card, which only an error needs
        return tuple(integer(f"{name} of {card}", numbers[card], 0, self.high) for card in DECK)

    def written(self, value: Any, base: Any) -> dict[str, int]:
        return {str(card): value[card] for card in DECK if value[card] != base[card]}

    def observed(self, value: Any) -> list[int]:
        return list(value)


def with_changes(numbers: tuple[int, ...], changes: Mapping[Any, int]) -> tuple[int, ...]:
    """A number for each card, with those of some ranks changed, and then those of some cards."""
    by_rank = {key: number for key, number in changes.items() if key in tuple(RANKS)}
    changed = [by_rank.get(card.rank, numbers[card]) for card in DECK]
    for key in changes.keys() - by_rank.keys():
        changed[Card(key)] = changes[key]
    return tuple(changed)


class RankLimits(FieldKind):
    """Pairs of a rank and the most cards of it, in the order of the ranks."""

    def read(self, name: str, given: Any, base: Any) -> tuple[tuple[str, int], ...]:
        try:
            limits = {} if given is None else dict(given)
        except (TypeError, ValueError):
            raise CasinoError(f"{name} must map ranks to numbers, not {shown(given)}") from None
        for rank in limits:
            one_of(f"rank in {name}", rank, tuple(RANKS))
        return tuple(
            (rank, integer(f"{name} of {rank}", limits[rank], 0, len(SUITS)))
            for rank in RANKS
            if rank in limits
        )

    def written(self, value: Any, base: Any) -> dict[str, int] | None:
        return dict(value) or None

    def observed(self, value: Any) -> list[int]:
        """By rank: one more than its limit, or 0 if it has none."""
        return [dict(value).get(rank, -1) + 1 for rank in RANKS]


def kind_of_field(annotation: Any) -> FieldKind:
    """The kind of a field whose type is ``bool``, a ``Literal``, or ``Annotated`` with a kind."""
    if annotation is bool:
        return FieldKind()
    last = get_args(annotation)[-1]
    return last if isinstance(last, FieldKind) else Choice(get_args(annotation))
