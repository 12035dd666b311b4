"""Reading each field of ``Rules`` from what users give, and writing it for JSON."""

from collections.abc import Iterable, Mapping
from typing import Any

from casino_env._definition.limits import MAX_CARD_POINTS, MAX_HAND, MAX_TOTAL, MAX_VALUE
from casino_env._support.checks import flag, integer, one_of, shown
from casino_env.cards import DECK, RANKS, SUITS, Card, format_cards, parse_cards
from casino_env.errors import CasinoError

CAPTURES = ("any", "full", "one", "match_first")
_FLAGS = (
    *("teams", "free_trail", "final_deal_sweeps", "building", "build_duty"),
    *("must_capture", "last_play_sweeps", "lowest_wins"),
)
_CHOICES = {
    "ties": ("carry", "void"),
    "sweep_cancel": ("one", "all", "never"),
    "face_capture": ("any", "one"),
    "capture": CAPTURES,
    "majority_suit": tuple(SUITS),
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
    "primiera_points": (0, 1000),
    "hand_size": (1, MAX_HAND),
    "table_size": (0, 50),
    "dealer_sweep": (1, 1000),
}
_OPTIONAL = ("rounds", "sweep_limit", "dealer_sweep")
PER_CARD = {
    **dict.fromkeys(("hand_values", "table_values", "second_values"), MAX_VALUE),
    "card_points": MAX_CARD_POINTS,
}
NO_NUMBERS = (0,) * len(DECK)


def read_field(name: str, given: Any, base: Any = None) -> Any:
    """A field's value, checked. A mapping for a field of each card changes those of ``base``."""
    if name in _FLAGS:
        return flag(name, given)
    if name in _CHOICES:
        return one_of(f"value of {name}", given, _CHOICES[name])
    if name in _RANGES:
        return None if given is None and name in _OPTIONAL else integer(name, given, *_RANGES[name])
    if name in PER_CARD:
        return _by_card(name, given, base)
    if name == "deck":
        return tuple(sorted(parse_cards(given)))
    if name == "sweepers":
        return tuple(sorted(parse_cards(() if given is None else given)))
    assert name == "table_limits"
    return _table_limits(given)


def written_field(name: str, value: Any, base: Any) -> Any:
    """What ``read_field`` turns into ``value``, ready for JSON."""
    if name in PER_CARD:
        return {str(card): value[card] for card in DECK if value[card] != base[card]}
    if name == "deck":
        return format_cards(value)
    if name == "sweepers":
        return format_cards(value) or None
    return dict(value) or None if name == "table_limits" else value


def _by_card(name: str, changes: object, base: tuple[int, ...]) -> tuple[int, ...]:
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
    if set(map(type, values)) == {int} and min(values) >= 0 and max(values) <= PER_CARD[name]:
        return tuple(values)  # far quicker than naming each card, which only an error needs
    return tuple(integer(f"{name} of {card}", values[card], 0, PER_CARD[name]) for card in DECK)


def _table_limits(given: Any) -> tuple[tuple[str, int], ...]:
    """Pairs of a rank and its limit, in the order of the ranks."""
    try:
        limits = dict(() if given is None else given)
    except (TypeError, ValueError):
        raise CasinoError(f"table_limits must map ranks to numbers, not {shown(given)}") from None
    for rank in limits:
        one_of("rank in table_limits", rank, tuple(RANKS))
    return tuple(
        (rank, integer(f"table_limits of {rank}", limits[rank], 0, len(SUITS)))
        for rank in RANKS
        if rank in limits
    )
