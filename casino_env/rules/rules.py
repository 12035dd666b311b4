"""A game of the Casino family, as data."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias, TypeGuard

from casino_env.cards import DECK, Card
from casino_env.errors import CasinoError
from casino_env.rules import presets
from casino_env.rules.fields import (
    MAX_CARD_POINTS,
    MAX_HAND,
    MAX_SEATS,
    MAX_TOTAL,
    MAX_VALUE,
    NO_NUMBERS,
    USUAL_BUILD_VALUE,
    Between,
    ByCard,
    Capture,
    CardSet,
    RankLimits,
    kind_of_field,
)
from casino_env.rules.mixes import check_mix
from casino_env.rules.scoring import CATEGORIES, MAJORITIES, SUIT_NAMES, Majority
from casino_env.support.checks import integer, one_of, shown, unknown
from casino_env.support.reading import read_toml

PRESETS = tuple(presets.PRESETS)
_FILE_VERSION = 1

Points: TypeAlias = Annotated[int, Between(0, 1000)]
Values: TypeAlias = Annotated[tuple[int, ...], ByCard(MAX_VALUE)]


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """Every point on which tables differ. Frozen and hashable; the defaults are ``finnish``.

    Start from :meth:`preset`. docs/rules.md and docs/family.md explain each field.
    """

    players: Annotated[int, Between(2, MAX_SEATS)] = 2
    teams: bool = False
    target: Annotated[int, Between(1, MAX_TOTAL)] = 16
    rounds: Annotated[int | None, Between(1, MAX_TOTAL, or_none=True)] = None
    free_trail: bool = True
    ties: Literal["carry", "void"] = "carry"
    sweep_points: Points = 1
    sweep_limit: Annotated[int | None, Between(0, MAX_TOTAL, or_none=True)] = 10
    final_deal_sweeps: bool = False
    sweep_cancel: Literal["one", "all", "never"] = "one"
    leftover_points: Points = 0
    building: bool = False
    build_duty: bool = True
    face_capture: Literal["any", "one"] = "any"
    hand_values: Values = presets.FINNISH_HAND
    table_values: Values = presets.PIPS
    card_points: Annotated[tuple[int, ...], ByCard(MAX_CARD_POINTS)] = presets.CASINO_POINTS
    most_cards_points: Points = 1
    most_spades_points: Points = 2
    deck: Annotated[tuple[Card, ...], CardSet()] = DECK
    hand_size: Annotated[int, Between(1, MAX_HAND)] = 4
    table_size: Annotated[int, Between(0, 50)] = 4

    # The fields of the wider family. A new one goes last. Its default changes no game, and is
    # observed as zeros.
    capture: Capture = "any"
    must_capture: bool = False
    second_values: Values = NO_NUMBERS
    sweepers: Annotated[tuple[Card, ...], CardSet(or_none=True)] = ()
    table_limits: Annotated[tuple[tuple[str, int], ...], RankLimits()] = ()
    dealer_sweep: Annotated[int | None, Between(1, 1000, or_none=True)] = None
    last_play_sweeps: bool = True
    majority_suit: Literal["S", "H", "D", "C"] = "S"
    primiera_points: Points = 0
    lowest_wins: bool = False
    most_sevens_points: Points = 0

    def __post_init__(self) -> None:
        for name, kind in _FIELDS.items():
            value = kind.read(name, getattr(self, name), getattr(Rules, name))
            object.__setattr__(self, name, value)
        check_mix(self)

    @classmethod
    def preset(cls, name: str, /, **switches: Any) -> "Rules":
        """The rules of one of the ``PRESETS``, such as ``classic``, with any switches."""
        fields, forms_teams = presets.PRESETS[one_of("preset", name, PRESETS)]
        base = cls(**fields)
        players = _FIELDS["players"].read("players", switches.get("players", base.players), None)
        return base.replace(**{"teams": forms_teams and players == 4, **switches})

    def replace(self, /, **switches: Any) -> "Rules":
        """A copy with some fields changed. Per-card fields also take ``{"K": 10, "TD": 3}``."""
        for name, value in switches.items():
            if name not in _FIELDS:
                raise unknown("switch", name, _FIELDS)
            switches[name] = _FIELDS[name].read(name, value, getattr(self, name))
        return dataclasses.replace(self, **switches)

    @property
    def sides(self) -> int:
        """How many sides score: two with teams, else one for each player."""
        return 2 if self.teams else self.players

    def side_of(self, seat: int) -> int:
        """The side that a seat plays for."""
        return integer("seat", seat, 0, self.players - 1) % self.sides

    @property
    def aim(self) -> int:
        """What a point is worth to whoever scores it: 1, or with ``lowest_wins`` −1."""
        return -1 if self.lowest_wins else 1

    @property
    def categories(self) -> tuple[str, ...]:
        """The lines of a score sheet, as in a round's ``breakdown``."""
        unlisted = {each.category for each in MAJORITIES if each not in self.majorities}
        return tuple(name for name in CATEGORIES if name not in unlisted)

    @property
    def majorities(self) -> tuple[Majority, ...]:
        """The ``categories`` that go to one side alone, such as most cards."""
        return tuple(
            each for each in MAJORITIES if each.is_always_listed or getattr(self, each.points_field)
        )

    def title_of(self, majority: Majority) -> str:
        """What a score sheet calls one of the ``majorities``."""
        return majority.title.format(suit=SUIT_NAMES[self.majority_suit])

    @property
    def top_value(self) -> int:
        """The highest value that an action may announce: for a build, or a two-valued capture."""
        if not (self.building or self.has_second_values):
            return USUAL_BUILD_VALUE
        return max(USUAL_BUILD_VALUE, *self.hand_values, *self.second_values)

    @property
    def has_second_values(self) -> bool:
        """Whether some card may capture as either of two values."""
        return any(self.second_values)

    @property
    def is_beyond_casino(self) -> bool:
        """Whether it uses a field of the wider family, or builds above 10."""
        return self.top_value > USUAL_BUILD_VALUE or any(
            getattr(self, name) != getattr(Rules, name) for name in FAMILY_FIELDS
        )

    def to_dict(self) -> dict[str, Any]:
        """The nearest preset and the switches that differ from it, ready for JSON.

        The result for given rules never changes, so ``small``, ``medium`` and ``spade`` are written
        as switches of older presets.
        """
        bases = presets.FAMILY_BASES if self.is_beyond_casino else presets.CASINO_BASES
        return min(map(self._as_switches_of, bases), key=len)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Rules":
        """Read what :meth:`to_dict` gives."""
        if not isinstance(fields, Mapping) or "preset" not in fields:
            raise CasinoError(f"rules must be a mapping that names a preset, not {shown(fields)}")
        switches = {str(name): value for name, value in fields.items() if name != "preset"}
        return cls.preset(fields["preset"], **switches)

    def _as_switches_of(self, preset: str) -> dict[str, Any]:
        teams = presets.PRESETS[preset].forms_teams and self.players == 4
        base = _fields_of(preset) | {"teams": teams}
        differing = (name for name in _FIELDS if getattr(self, name) != base[name])
        return {"preset": preset} | {
            name: _FIELDS[name].written(getattr(self, name), base[name]) for name in differing
        }

    def _as_items_for_people(self) -> Iterable[tuple[str, Any]]:
        """The items of ``to_dict``, or of a newer preset that differs only in seats and rounds."""
        alike = (
            written
            for written in map(self._as_switches_of, PRESETS)
            if written.keys() <= {"preset", "players", "teams", "rounds"}
        )
        return min([self.to_dict(), *alike], key=len).items()

    def __repr__(self) -> str:
        (_, preset), *switches = self._as_items_for_people()
        written = "".join(f", {name}={value!r}" for name, value in switches)
        return f"Rules.preset({preset!r}{written})"

    def __str__(self) -> str:
        (_, preset), *switches = self._as_items_for_people()
        written = ", ".join(f"{name}={value}" for name, value in switches)
        return f"{preset} ({written})" if written else str(preset)


_FIELDS = {field.name: kind_of_field(field.type) for field in dataclasses.fields(Rules)}
FAMILY_FIELDS = tuple(_FIELDS)[list(_FIELDS).index("capture") :]


@functools.cache
def _fields_of(preset: str) -> dict[str, Any]:
    return vars(Rules(**presets.PRESETS[preset].fields))


def check_rules(rules: object, /, **switches: Any) -> Rules:
    """``rules``, or those of the preset or the TOML file that it names, with any switches."""
    if isinstance(rules, Rules):
        return rules.replace(**switches) if switches else rules
    if names_file(rules):
        return Rules.from_dict(read_rules_file(rules, switches))
    if isinstance(rules, str):
        return Rules.preset(rules, **switches)
    only = ". Only BatchEnv and training take several" if isinstance(rules, list | dict) else ""
    raise CasinoError(
        f"rules must be a Rules, a preset's name or a TOML file, not {shown(rules)}{only}"
    )


def names_file(rules: object) -> TypeGuard[str | os.PathLike[str]]:
    """Whether an argument for rules is a path, rather than a preset's name."""
    if isinstance(rules, str):
        return rules.lower().endswith(".toml")
    return isinstance(rules, os.PathLike)


def read_rules_file(path: str | os.PathLike[str], switches: Mapping[str, Any]) -> dict[str, Any]:
    """The preset and the switches in a file, with further ``switches``, for ``Rules.from_dict``."""
    fields = read_toml(path, "rules", _FILE_VERSION)
    for name, value in fields.items():
        if isinstance(value, str) and value.lower() in ("none", *PRESETS):
            fields[name] = None if value.lower() == "none" else value.lower()  # TOML has no null
    try:
        Rules.from_dict(fields)
    except CasinoError as error:
        raise CasinoError(f"cannot read the rules {path}: {error}") from error
    for name, value in switches.items():
        adds_changes = isinstance(value, Mapping) and isinstance(_FIELDS.get(name), ByCard)
        if adds_changes and isinstance(fields.get(name), dict):
            value = fields[name] | dict(value)
        fields[name] = value
    return fields


def as_observed(rules: Rules) -> dict[str, list[int]]:
    """Each field as small numbers. Rules that differ in any way differ in these."""
    return {name: kind.observed(getattr(rules, name)) for name, kind in _FIELDS.items()}


def round_points(rules: Rules) -> int:
    """All that a round gives, but for sweeps and for points carried over."""
    majorities = sum(getattr(rules, each.points_field) for each in MAJORITIES)
    cards = sum(rules.card_points[card] for card in rules.deck)
    return int(cards + majorities + rules.leftover_points)


def most_dealer_sweeps(rules: Rules) -> int:
    """The most sweeps that any first table can give the dealer."""
    highest = sorted((rules.table_values[card] for card in rules.deck), reverse=True)
    return sum(highest[: rules.table_size]) // rules.dealer_sweep if rules.dealer_sweep else 0


def capture_total(rules: Rules) -> int | None:
    """The total that every card makes with a group that it takes, such as Escoba's 15, if any."""
    valued = [card for card in rules.deck if rules.table_values[card]]
    totals = {rules.hand_values[card] + rules.table_values[card] for card in valued}
    has_one_total = len(totals) == 1 and len({rules.table_values[card] for card in valued}) > 1
    return totals.pop() if has_one_total and not rules.has_second_values else None
