"""The state of one game, and moves and builds packed into integers."""

from typing import Annotated, Protocol

import numpy as np

from casino_env._definition.categories import CATEGORIES, MAJORITIES
from casino_env._kernels.compiler.bits import ALL_CARDS, has, scratch, shift_left
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.compiler.structs import Int32, Int64, struct_type
from casino_env._support.arrays import Array

MAX_SEATS = 4
MAX_BUILDS = 26
NOBODY = -1

SHEET_ROWS, MAJORITY_COUNT = len(CATEGORIES), len(MAJORITIES)


class State(Protocol):
    """One game. What every move touches comes first, to share cache lines.

    A set of cards has a bit for each card. An array has a place for each seat, or for each side.
    """

    hands: Annotated[Array, np.int64, MAX_SEATS]
    loose: Int64  # the table cards that are in no build
    built: Int64  # the cards of all builds
    stock: Int64  # the cards not dealt yet
    piles: Annotated[Array, np.int64, MAX_SEATS]  # by side
    played: Annotated[Array, np.int64, MAX_SEATS]  # by seat, in this deal
    seed: Int64
    sweeps: Annotated[Array, np.int32, MAX_SEATS]  # by side
    totals: Annotated[Array, np.int32, MAX_SEATS]  # by side
    # By seat: a bit for each value that its builds have shown it to hold.
    promised: Annotated[Array, np.int32, MAX_SEATS]
    # By seat: a bit for each kind of card that could have captured when it trailed in this deal.
    passed: Annotated[Array, np.int32, MAX_SEATS]
    carried: Annotated[Array, np.int32, MAJORITY_COUNT]  # the points left from tied majorities
    to_move: Int32
    leader: Int32
    last_capturer: Int32  # a seat, or NOBODY
    finished: Int32  # the number of rounds played to their end
    dealt: Int32  # where the stock begins in `deck`
    over: Int32
    build_count: Int32
    deck: Annotated[Array, np.int8, 52]  # the cards in their shuffled order
    builds: Annotated[Array, np.int64, MAX_BUILDS]
    # The piles and the score sheet of the last finished round.
    final_piles: Annotated[Array, np.int64, MAX_SEATS]
    sheet: Annotated[Array, np.int32, (SHEET_ROWS, MAX_SEATS)]


STATE = struct_type(State)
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
