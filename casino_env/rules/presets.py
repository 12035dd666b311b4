"""The named games, as the fields in which each differs from ``finnish``."""

from typing import Any, NamedTuple

from casino_env.cards import DECK
from casino_env.rules.fields import NO_NUMBERS, with_changes


def _to_make(total: int, table_values: tuple[int, ...]) -> tuple[int, ...]:
    """The hand values with which a card and the group that it takes add up to a total."""
    return tuple(total - value if value else 0 for value in table_values)


PIPS = tuple(card // 4 + 1 for card in DECK)
FINNISH_HAND = with_changes(PIPS, {"A": 14, "2S": 15, "TD": 16})
CASINO_POINTS = with_changes(NO_NUMBERS, {"A": 1, "2S": 1, "TD": 2})
_NUMERALS = with_changes(PIPS, {"J": 0, "Q": 0, "K": 0})
_FORTY = with_changes(PIPS, {"J": 8, "Q": 9, "K": 10})

_SOLVABLE = {"hand_size": 2, "table_size": 0, "rounds": 1}
_PLAIN_SWEEPS = {"sweep_limit": None, "final_deal_sweeps": True, "sweep_cancel": "never"}
_CLASSIC = {
    **_PLAIN_SWEEPS,
    "target": 21,
    "ties": "void",
    "leftover_points": 1,
    "building": True,
    "hand_values": _NUMERALS,
    "table_values": _NUMERALS,
    "most_cards_points": 3,
    "most_spades_points": 1,
}
_STANDARD = {**_CLASSIC, "face_capture": "one", "leftover_points": 0}
_SCOPA = {
    **_PLAIN_SWEEPS,
    "deck": tuple(card for card in DECK if card.rank not in "89T"),
    "hand_size": 3,
    "hand_values": _FORTY,
    "table_values": _FORTY,
    "capture": "match_first",
    "must_capture": True,
    "table_limits": {"K": 2},
    "last_play_sweeps": False,
    "card_points": with_changes(NO_NUMBERS, {"7D": 1}),
    "majority_suit": "D",
    "most_spades_points": 1,
    "primiera_points": 1,
    "ties": "void",
    "target": 11,
}
_ESCOBA = {
    **_SCOPA,
    "hand_values": _to_make(15, _FORTY),
    "capture": "one",
    "table_limits": None,
    "dealer_sweep": 15,
    "target": 21,
}
_PASUR = {
    "hand_values": _to_make(11, _NUMERALS),
    "table_values": _NUMERALS,
    "capture": "one",
    "face_capture": "one",
    "must_capture": True,
    "sweepers": "JS JH JD JC",
    "table_limits": {"J": 0, "Q": 2, "K": 2},
    "sweep_points": 5,
    "sweep_limit": None,
    "card_points": with_changes(NO_NUMBERS, {"A": 1, "J": 1, "2C": 2, "TD": 3}),
    "most_cards_points": 0,
    "majority_suit": "C",
    "most_spades_points": 7,
    "ties": "void",
    "target": 62,
}
_ROYAL = {**_STANDARD, "hand_values": PIPS, "table_values": PIPS, "second_values": {"A": 14}}
_SPADE_POINTS = with_changes(
    tuple(int(card.suit == "S") for card in DECK), {"A": 1, "AS": 2, "2S": 2, "JS": 2, "TD": 2}
)
_SPADE = {**_STANDARD, "card_points": _SPADE_POINTS, "most_spades_points": 0, "target": 61}


class Preset(NamedTuple):
    fields: dict[str, Any]
    forms_teams: bool = True
    """Whether four players are partners, unless they are told otherwise."""


PRESETS = {
    "finnish": Preset({}, forms_teams=False),
    "classic": Preset(_CLASSIC),
    "standard": Preset(_STANDARD),
    "mini": Preset({**_SOLVABLE, "deck": "AS 3H 3C 4S 4H 7S"}, forms_teams=False),
    "small": Preset(
        {**_SOLVABLE, "deck": "2S 3S 3H 4S 5S 5H 7H 7C 9S TD", "hand_size": 3}, forms_teams=False
    ),
    "medium": Preset(
        {**_SOLVABLE, "deck": "2S 3S 3H 4S 5H 5C 7S 7H 8H 8C 9S TD"}, forms_teams=False
    ),
    "scopa": Preset(_SCOPA),
    "scopone": Preset({**_SCOPA, "players": 4, "hand_size": 9}),
    "scopone_scientifico": Preset({**_SCOPA, "players": 4, "hand_size": 10, "table_size": 0}),
    "escoba": Preset(_ESCOBA),
    "pasur": Preset(_PASUR),
    "royal": Preset(_ROYAL),
    "laisto": Preset(
        {"capture": "full", "must_capture": True, "lowest_wins": True}, forms_teams=False
    ),
    "spade": Preset(_SPADE),
}

# Stored rules are written as switches of the nearest of these, and the text of any given rules must
# never change. So a new preset joins a list only together with a new field, in a list of its own.
CASINO_BASES = ("finnish", "classic", "standard", "mini")
FAMILY_BASES = (
    *CASINO_BASES,
    "scopa",
    "scopone",
    "scopone_scientifico",
    "escoba",
    "pasur",
    "royal",
    "laisto",
)
