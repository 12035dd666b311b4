"""Moves and their notation, and the builds that they make."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from casino_env.cards import Card, CardsLike, format_cards, parse_cards
from casino_env.errors import CasinoError
from casino_env.support.checks import integer, one_of, shown

__all__ = ["Move", "MoveLike", "Verb"]


class Verb(StrEnum):
    """What a move does. Each equals its word in the notation."""

    TRAIL = "trails"
    CAPTURE = "takes"
    BUILD = "builds"


_VERBS = tuple(verb.value for verb in Verb)
_NOTATION = re.compile(
    r"(?P<card>\S+) (?P<verb>trail|take|build)s?"
    r"(?: (?P<value>[0-9]{1,2}) on)?(?: (?P<cards>.+))?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Move:
    """A card played, a verb, the value announced (builds only), and the table cards touched.

    How the table cards are grouped is no part of a move. Whether it is legal is a game's to say.
    """

    card: Card
    verb: Verb
    value: int | None
    table_cards: tuple[Card, ...]

    def __init__(
        self, card: int | str, verb: str, value: int | None = None, table_cards: CardsLike = ()
    ) -> None:
        played, *touched = parse_cards([card, *parse_cards(table_cards)])
        action = Verb(one_of("verb", verb, _VERBS))
        if action is Verb.BUILD:
            if value is None:
                raise CasinoError("a build announces a value, as in '3C builds 8 on 5D'")
            value = integer("a build's value", value, 0, 99)
        elif value is not None:
            raise CasinoError("only a build announces a value")
        if action is Verb.TRAIL and touched:
            raise CasinoError("a trail touches no table card")
        if action is not Verb.TRAIL and not touched:
            raise CasinoError(f"'{played} {action}' names no table card")
        self._fill(played, action, value, tuple(sorted(touched)))

    def _fill(self, card: Card, verb: Verb, value: int | None, cards: tuple[Card, ...]) -> None:
        object.__setattr__(self, "card", card)
        object.__setattr__(self, "verb", verb)
        object.__setattr__(self, "value", value)
        object.__setattr__(self, "table_cards", cards)

    @classmethod
    def parse(cls, text: str) -> "Move":
        """Read ``7H trails``, ``8S takes 3C 5D`` or ``3C builds 8 on 5D``, in any case."""
        if not isinstance(text, str):
            raise CasinoError(f"a move must be a Move or its notation, not {shown(text)}")
        parts = _NOTATION.fullmatch(" ".join(text.replace(",", " ").split()))
        if parts is None:
            raise CasinoError(
                f"cannot read the move {shown(text)}: write it as"
                " '7H trails', '8S takes 3C 5D' or '3C builds 8 on 5D'"
            )
        verb = parts["verb"].lower() + "s"
        if parts["value"] is None and verb == Verb.BUILD:
            return cls(parts["card"], verb)  # refused for its missing value
        value = None if parts["value"] is None else int(parts["value"])
        return cls(parts["card"], verb, value, parts["cards"] or ())

    def __str__(self) -> str:
        if self.verb is Verb.TRAIL:
            return f"{self.card} trails"
        value = "" if self.value is None else f"{self.value} on "
        return f"{self.card} {self.verb} {value}{format_cards(self.table_cards)}"

    def __repr__(self) -> str:
        return f"Move.parse({str(self)!r})"


MoveLike: TypeAlias = Move | str


def as_move(move: MoveLike) -> Move:
    """A move, from itself or its notation."""
    return move if isinstance(move, Move) else Move.parse(move)


@dataclass(frozen=True, slots=True)
class Build:
    """A pile on the table, with its announced value and the seat that owns it."""

    cards: tuple[Card, ...]
    value: int
    owner: int
    is_multiple: bool

    def __str__(self) -> str:
        return f"{format_cards(self.cards)} ({self.value}, seat {self.owner})"
