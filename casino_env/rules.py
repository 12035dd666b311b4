"""A game of the Casino family, as data."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from casino_env._definition import presets
from casino_env._definition.categories import CATEGORIES, MAJORITIES, SUIT_NAMES, Majority
from casino_env._definition.fields import NO_NUMBERS, PER_CARD, read_field, written_field
from casino_env._definition.limits import USUAL_BUILD_VALUE
from casino_env._definition.mixes import check_mix
from casino_env._support.checks import integer, one_of, shown, unknown
from casino_env.cards import DECK, Card
from casino_env.errors import CasinoError

__all__ = ["PRESETS", "Rules"]

PRESETS = tuple(presets.PRESETS)


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """Every point on which tables differ. Frozen and hashable; the defaults are ``finnish``.

    Start from :meth:`preset`. docs/rules.md and docs/family.md explain each field.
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
    hand_values: tuple[int, ...] = presets.FINNISH_HAND
    table_values: tuple[int, ...] = presets.PIPS
    card_points: tuple[int, ...] = presets.CASINO_POINTS
    most_cards_points: int = 1
    most_spades_points: int = 2
    deck: tuple[Card, ...] = DECK
    hand_size: int = 4
    table_size: int = 4
    capture: Literal["any", "full", "one", "match_first"] = "any"
    must_capture: bool = False
    second_values: tuple[int, ...] = NO_NUMBERS
    sweepers: tuple[Card, ...] = ()
    table_limits: tuple[tuple[str, int], ...] = ()
    dealer_sweep: int | None = None
    last_play_sweeps: bool = True
    majority_suit: Literal["S", "H", "D", "C"] = "S"
    primiera_points: int = 0
    lowest_wins: bool = False

    def __post_init__(self) -> None:
        for name in _FIELDS:
            value = read_field(name, getattr(self, name), getattr(Rules, name))
            object.__setattr__(self, name, value)
        check_mix(self)

    @classmethod
    def preset(cls, name: str, /, **switches: Any) -> "Rules":
        """The rules of one of the ``PRESETS``, such as ``classic``, with any switches."""
        fields, forms_teams = presets.PRESETS[one_of("preset", name, PRESETS)]
        players = read_field("players", switches.get("players", fields.get("players", 2)))
        return cls(**fields).replace(**{"teams": forms_teams and players == 4, **switches})

    def replace(self, /, **switches: Any) -> "Rules":
        """A copy with some fields changed. Per-card fields also take ``{"K": 10, "TD": 3}``."""
        for name, value in switches.items():
            if name not in _FIELDS:
                raise unknown("switch", name, _FIELDS)
            if name in PER_CARD:
                switches[name] = read_field(name, value, getattr(self, name))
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
        unlisted = {each.category for each in MAJORITIES if each not in self._majorities}
        return tuple(name for name in CATEGORIES if name not in unlisted)

    @property
    def _majorities(self) -> tuple[Majority, ...]:
        """Those that a score sheet lists."""
        return tuple(
            each for each in MAJORITIES if each.is_always_listed or getattr(self, each.points_field)
        )

    def _title_of(self, majority: Majority) -> str:
        return majority.title.format(suit=SUIT_NAMES[self.majority_suit])

    @property
    def _top_value(self) -> int:
        """The highest value that an action may announce: for a build, or a two-valued capture."""
        values = [*self.second_values, *self.hand_values * (self.building or self._is_two_valued)]
        return max(USUAL_BUILD_VALUE, *values)

    @property
    def _is_two_valued(self) -> bool:
        return any(self.second_values)

    @property
    def _is_beyond_casino(self) -> bool:
        """Whether it uses a field of the wider family, or builds above 10."""
        return self._top_value > USUAL_BUILD_VALUE or any(
            getattr(self, name) != getattr(Rules, name) for name in presets.FAMILY_FIELDS
        )

    def to_dict(self) -> dict[str, Any]:
        """The nearest preset and the switches that differ from it, ready for JSON.

        The result for given rules never changes, so ``small``, ``medium`` and ``spade`` are written
        as switches of older presets.
        """
        bases = presets.FAMILY_BASES if self._is_beyond_casino else presets.CASINO_BASES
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
            name: written_field(name, getattr(self, name), base[name]) for name in differing
        }

    def _named(self) -> Iterable[tuple[str, Any]]:
        """For people: the items of ``to_dict``, unless a preset has just this game's cards."""
        alike = (
            written
            for written in map(self._as_switches_of, PRESETS)
            if written.keys() <= {"preset", "players", "teams", "rounds"}
        )
        return min([self.to_dict(), *alike], key=len).items()

    def __repr__(self) -> str:
        preset, *switches = self._named()
        written = "".join(f", {name}={value!r}" for name, value in switches)
        return f"Rules.preset({preset[1]!r}{written})"

    def __str__(self) -> str:
        preset, *switches = self._named()
        written = ", ".join(f"{name}={value}" for name, value in switches)
        return f"{preset[1]} ({written})" if written else str(preset[1])


_FIELDS = tuple(field.name for field in dataclasses.fields(Rules))


@functools.cache
def _fields_of(preset: str) -> dict[str, Any]:
    return vars(Rules(**presets.PRESETS[preset].fields))
