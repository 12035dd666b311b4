"""The record of one game, and moves and builds packed into integers."""

from typing import Any, TypeAlias

import numpy as np

from casino_env._kernels.compiler.bits import ALL_CARDS, has, scratch, shift_left
from casino_env._kernels.compiler.jit import kernel

Array: TypeAlias = Any
State: TypeAlias = Any
"""A record of ``STATE``."""

MAX_SEATS = 4
MAX_BUILDS = 26
NOBODY = -1

# The rows of a score sheet. The first two also index `carried`.
CATEGORIES = ("most_cards", "most_spades", "card_points", "sweeps", "leftovers")
MOST_CARDS, MOST_SPADES, CARD_POINTS, SWEEPS, LEFTOVERS = range(len(CATEGORIES))


def record(*fields: Any) -> np.dtype[Any]:
    """A structured type whose fields read as attributes, compiled or not."""
    assert not any(hasattr(np.record, name) for name, *_ in fields), "numpy's method would hide it"
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


# What every move touches comes first, to share cache lines.
STATE = record(
    ("hands", "i8", MAX_SEATS),
    ("loose", "i8"),
    ("built", "i8"),  # the cards of all builds
    ("stock", "i8"),  # the cards not dealt yet
    ("piles", "i8", MAX_SEATS),  # by side
    ("played", "i8", MAX_SEATS),  # by seat, in this deal
    ("seed", "i8"),
    ("sweeps", "i4", MAX_SEATS),  # by side
    ("totals", "i4", MAX_SEATS),  # by side
    ("promised", "i4", MAX_SEATS),  # by seat: a bit for each value that it is known to hold
    ("passed", "i4", MAX_SEATS),  # by seat: the kinds that could capture when it trailed this deal
    ("carried", "i4", 2),
    ("to_move", "i4"),
    ("leader", "i4"),
    ("last_capturer", "i4"),  # a seat, or NOBODY
    ("finished", "i4"),  # rounds
    ("dealt", "i4"),  # where the stock begins in `deck`
    ("over", "i4"),
    ("build_count", "i4"),
    ("deck", "i1", 52),
    ("builds", "i8", MAX_BUILDS),
    ("final_piles", "i8", MAX_SEATS),  # of the last finished round
    ("sheet", "i4", (len(CATEGORIES), MAX_SEATS)),  # likewise
)

spare_states = scratch(STATE, 1)

# A move is its table cards, then a value (0 unless it builds), then the card played.
# A build is its cards, then its value, its owner, and whether it is multiple.
VALUE_SHIFT, CARD_SHIFT = 52, 56
OWNER_SHIFT, MULTIPLE_SHIFT = 56, 58
NO_MOVE = -1


@kernel
def pack_move(card: int, value: int, cards: int) -> int:
    """A trail if there are no ``cards``; else a build if there is a ``value``; else a capture."""
    return cards | shift_left(value, VALUE_SHIFT) | shift_left(card, CARD_SHIFT)


@kernel
def pack_build(cards: int, value: int, owner: int, multiple: int) -> int:
    tags = shift_left(owner, OWNER_SHIFT) | shift_left(multiple, MULTIPLE_SHIFT)
    return cards | shift_left(value, VALUE_SHIFT) | tags


@kernel
def cards_of(move_or_build: int) -> int:
    return move_or_build & ALL_CARDS


@kernel
def value_of(move_or_build: int) -> int:
    return move_or_build >> VALUE_SHIFT & 15


@kernel
def card_of(move: int) -> int:
    return move >> CARD_SHIFT


@kernel
def owner_of(build: int) -> int:
    return build >> OWNER_SHIFT & 3


@kernel
def is_multiple(build: int) -> int:
    return has(build, MULTIPLE_SHIFT)
