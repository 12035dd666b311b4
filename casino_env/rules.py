"""A game of the Casino family, as data."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from casino_env._support.checks import flag, integer, one_of, shown, unknown
from casino_env.cards import DECK, RANKS, Card, format_cards, parse_cards
from casino_env.errors import CasinoError

__all__ = ["PRESETS", "Rules"]

MAX_VALUE = 16
MAX_BUILD_VALUE = 10
MAX_HAND = 13
MAX_CARD_POINTS = 15
MAX_TOTAL = 1_000_000
CATEGORIES = ("most_cards", "most_spades", "card_points", "sweeps", "leftovers")
"""The lines of a score sheet."""


def _by_card(name: str, changes: object, base: tuple[int, ...], high: int) -> tuple[int, ...]:
    """One number a card: 52 of them, or ``base`` changed by a mapping from ranks and cards."""
    if isinstance(changes, Mapping):
        values = list(base)
        ranks = {key: value for key, value in changes.items() if key in tuple(RANKS)}
        for card in DECK:
            values[card] = ranks.get(card.rank, values[card])
        for key in changes.keys() - ranks.keys():
            values[Card(key)] = changes[key]
    else:
        values = list(changes) if isinstance(changes, Iterable) else []
    if len(values) != len(DECK):
        raise CasinoError(
            f"{name} must be 52 numbers, or map ranks and cards to numbers, not {shown(changes)}"
        )
    return tuple(integer(f"{name} of {card}", values[card], 0, high) for card in DECK)


_PIPS = tuple(card // 4 + 1 for card in DECK)
_FINNISH_HAND = _by_card("", {"A": 14, "2S": 15, "TD": 16}, _PIPS, MAX_VALUE)
_CLASSIC_VALUES = _by_card("", {"J": 0, "Q": 0, "K": 0}, _PIPS, MAX_VALUE)
_POINTS = _by_card("", {"A": 1, "2S": 1, "TD": 2}, (0,) * 52, MAX_CARD_POINTS)

_FLAGS = ("teams", "free_trail", "final_deal_sweeps", "building", "build_duty")
_CHOICES = {
    "ties": ("carry", "void"),
    "sweep_cancel": ("one", "all", "never"),
    "face_capture": ("any", "one"),
}
_RANGES = {
    "players": (2, 4),
    "target": (1, MAX_TOTAL),
    "rounds": (1, MAX_TOTAL),
    "sweep_points": (0, 1000),
    "sweep_limit": (0, MAX_TOTAL),
    "leftover_points": (0, 1000),
    "most_cards_points": (0, 1000),
    "most_spades_points": (0, 1000),
    "hand_size": (1, MAX_HAND),
    "table_size": (0, 50),
}
_OPTIONAL = ("rounds", "sweep_limit")
_PER_CARD = {"hand_values": MAX_VALUE, "table_values": MAX_VALUE, "card_points": MAX_CARD_POINTS}

_CLASSIC: dict[str, Any] = {
    "target": 21,
    "ties": "void",
    "sweep_limit": None,
    "final_deal_sweeps": True,
    "sweep_cancel": "never",
    "leftover_points": 1,
    "building": True,
    "hand_values": _CLASSIC_VALUES,
    "table_values": _CLASSIC_VALUES,
    "most_cards_points": 3,
    "most_spades_points": 1,
}
# Each preset: its fields, and whether four players form teams unless told otherwise.
_PRESETS: dict[str, tuple[dict[str, Any], bool]] = {
    "finnish": ({}, False),
    "classic": (_CLASSIC, True),
    "standard": ({**_CLASSIC, "face_capture": "one", "leftover_points": 0}, True),
    "mini": ({"deck": "AS 3H 3C 4S 4H 7S", "hand_size": 2, "table_size": 0, "rounds": 1}, False),
}
PRESETS = tuple(_PRESETS)


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """Every point on which tables differ. Frozen and hashable; the defaults are ``finnish``.

    Start from :meth:`preset`. docs/rules.md explains each field.
    """

    players: int = 2
    teams: bool = False
    target: int = 16
    rounds: int | None = None
    free_trail: bool = True
    ties: Literal["carry", "void"] = "carry"
    sweep_points: int = 1
    sweep_limit: int | None = 10
    final_deal_sweeps: bool = False
    sweep_cancel: Literal["one", "all", "never"] = "one"
    leftover_points: int = 0
    building: bool = False
    build_duty: bool = True
    face_capture: Literal["any", "one"] = "any"
    hand_values: tuple[int, ...] = _FINNISH_HAND
    table_values: tuple[int, ...] = _PIPS
    card_points: tuple[int, ...] = _POINTS
    most_cards_points: int = 1
    most_spades_points: int = 2
    deck: tuple[Card, ...] = DECK
    hand_size: int = 4
    table_size: int = 4

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {"deck": tuple(sorted(parse_cards(self.deck)))}
        for name in _FLAGS:
            checked[name] = flag(name, getattr(self, name))
        for name, choices in _CHOICES.items():
            checked[name] = one_of(f"value of {name}", getattr(self, name), choices)
        for name, (low, high) in _RANGES.items():
            if getattr(self, name) is not None or name not in _OPTIONAL:
                checked[name] = integer(name, getattr(self, name), low, high)
        for name, high in _PER_CARD.items():
            checked[name] = _by_card(name, getattr(self, name), getattr(Rules, name), high)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_mix()

    def _check_mix(self) -> None:
        if self.teams and self.players != 4:
            raise CasinoError(f"teams need 4 players, not {self.players}")
        if len(self.deck) < self.table_size + self.players:
            raise CasinoError(
                f"a deck of {len(self.deck)} cards is too short for"
                f" {self.table_size} table cards and {self.players} players"
            )
        for card in DECK:
            held, laid = self.hand_values[card], self.table_values[card]
            if (held == 0) != (laid == 0):
                raise CasinoError(
                    f"{card} must have a value both in hand and on the table, or none"
                )
            if self.building and (held != laid or held > MAX_BUILD_VALUE):
                raise CasinoError(
                    f"building needs classic values, the same in the hand and on the table and"
                    f" at most {MAX_BUILD_VALUE}, but {card} is {held} in the hand"
                    f" and {laid} on the table"
                )
        face_ranks = {card.rank for card in DECK if not self.hand_values[card]}
        if len({*self.hand_values, *self.table_values} - {0}) + len(face_ranks) > MAX_VALUE:
            raise CasinoError(f"values and valueless ranks must number at most {MAX_VALUE} in all")

    @classmethod
    def preset(cls, name: str, /, **switches: Any) -> "Rules":
        """The rules of ``finnish``, ``classic``, ``standard`` or ``mini``, with any switches."""
        fields, forms_teams = _PRESETS[one_of("preset", name, PRESETS)]
        players = integer("players", switches.get("players", 2), *_RANGES["players"])
        return cls(**fields).replace(**{"teams": forms_teams and players == 4, **switches})

    def replace(self, /, **switches: Any) -> "Rules":
        """A copy with some fields changed. Per-card fields also take ``{"K": 10, "TD": 3}``."""
        for name, value in switches.items():
            if name not in _FIELDS:
                raise unknown("switch", name, _FIELDS)
            if name in _PER_CARD:
                switches[name] = _by_card(name, value, getattr(self, name), _PER_CARD[name])
        return dataclasses.replace(self, **switches)

    @property
    def sides(self) -> int:
        """How many sides score: two with teams, else one for each player."""
        return 2 if self.teams else self.players

    def side_of(self, seat: int) -> int:
        """The side that a seat plays for."""
        return integer("seat", seat, 0, self.players - 1) % self.sides

    def to_dict(self) -> dict[str, Any]:
        """The nearest preset and the switches that differ from it, ready for JSON."""
        return min((self._as_switches_of(name) for name in PRESETS), key=len)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Rules":
        """Read what :meth:`to_dict` gives."""
        if not isinstance(fields, Mapping) or "preset" not in fields:
            raise CasinoError(f"rules must be a mapping that names a preset, not {shown(fields)}")
        switches = {str(name): value for name, value in fields.items() if name != "preset"}
        return cls.preset(fields["preset"], **switches)

    def _as_switches_of(self, preset: str) -> dict[str, Any]:
        fields, forms_teams = _PRESETS[preset]
        base: dict[str, Any] = vars(Rules(**fields)) | {"teams": forms_teams and self.players == 4}
        found: dict[str, Any] = {"preset": preset}
        for name in _FIELDS:
            value = getattr(self, name)
            if value == base[name]:
                continue
            if name in _PER_CARD:
                value = {str(card): value[card] for card in DECK if value[card] != base[name][card]}
            found[name] = format_cards(value) if name == "deck" else value
        return found

    def __repr__(self) -> str:
        preset, *switches = self.to_dict().items()
        written = "".join(f", {name}={value!r}" for name, value in switches)
        return f"Rules.preset({preset[1]!r}{written})"

    def __str__(self) -> str:
        preset, *switches = self.to_dict().items()
        written = ", ".join(f"{name}={value}" for name, value in switches)
        return f"{preset[1]} ({written})" if written else str(preset[1])


_FIELDS = tuple(field.name for field in dataclasses.fields(Rules))
