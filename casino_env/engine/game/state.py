"""The state of one game, moves and builds packed into integers, and questions about builds."""

from typing import Annotated, Protocol

import numpy as np

from casino_env.engine.compiler.bits import (
    ALL_CARDS,
    bit,
    has,
    only_lowest,
    shift_left,
)
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.compiler.structs import Int32, Int64, scratch, struct_type
from casino_env.engine.game.rule_table import RuleTable
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.scoring import CATEGORIES, MAJORITY_COUNT
from casino_env.support.checks import Array

MAX_BUILDS = 26
NOBODY = -1

SHEET_ROWS = len(CATEGORIES)

# From its low bits up, a move is its table cards, a value (0 unless it builds) and the card played.
# A build is its cards, its value, its owner, and whether it is multiple.
VALUE_SHIFT = 52
VALUE_MASK = 0b1111
CARD_SHIFT = 56
OWNER_SHIFT = 56
OWNER_MASK = 0b11
MULTIPLE_SHIFT = 58
NO_MOVE = -1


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
    leader: Int32  # the seat that plays first in this round
    last_capturer: Int32  # a seat, or NOBODY
    finished: Int32  # the number of rounds played to their end
    dealt: Int32  # where the stock begins in `deck`
    over: Int32  # whether the match has ended
    build_count: Int32
    deck: Annotated[Array, np.int8, 52]  # the cards in their shuffled order
    builds: Annotated[Array, np.int64, MAX_BUILDS]
    # The piles and the score sheet of the last finished round.
    final_piles: Annotated[Array, np.int64, MAX_SEATS]
    sheet: Annotated[Array, np.int32, (SHEET_ROWS, MAX_SEATS)]
    # By seat, what its trails in this deal have proved where `free_trail` is off. It holds no card
    # of `barred`, and no two cards whose values differ by one of the bits of `gaps`.
    barred: Annotated[Array, np.int64, MAX_SEATS]
    gaps: Annotated[Array, np.int32, MAX_SEATS]


STATE = struct_type(State)
spare_states = scratch(STATE, 1)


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
    return (move_or_build >> VALUE_SHIFT) & VALUE_MASK


@kernel
def card_of(move: int) -> int:
    return move >> CARD_SHIFT


@kernel
def owner_of(build: int) -> int:
    return (build >> OWNER_SHIFT) & OWNER_MASK


@kernel
def is_multiple(build: int) -> int:
    return has(build, MULTIPLE_SHIFT)


@kernel
def name_of(build: int) -> int:
    """A build's *name*: the set of just its lowest card, which stands for all of it."""
    return only_lowest(build)


@kernel
def values_built(state: State, only_single: bool) -> int:
    """A bit for the value of each build."""
    values = 0
    for index in range(state.build_count):
        if not (only_single and is_multiple(state.builds[index])):
            values |= bit(value_of(state.builds[index]))
    return values


@kernel
def values_owned(state: State, seat: int) -> int:
    """A bit for the value of each build that a seat owns."""
    values = 0
    for index in range(state.build_count):
        if owner_of(state.builds[index]) == seat:
            values |= bit(value_of(state.builds[index]))
    return values


@kernel
def built_by(state: State, rules: RuleTable, side: int) -> int:
    """The cards in a side's builds."""
    cards = 0
    for index in range(state.build_count):
        if rules.side_of[owner_of(state.builds[index])] == side:
            cards |= cards_of(state.builds[index])
    return cards


@kernel
def builds_named(state: State, value: int, only_single: bool) -> int:
    """The names of the builds of a value."""
    names = 0
    for index in range(state.build_count):
        build = state.builds[index]
        if value_of(build) == value and not (only_single and is_multiple(build)):
            names |= name_of(build)
    return names


@kernel
def with_builds(state: State, cards: int) -> int:
    """The cards, and all of each build that one of them lies in."""
    for index in range(state.build_count):
        if cards & cards_of(state.builds[index]):
            cards |= cards_of(state.builds[index])
    return cards


@kernel
def own_builds_named(state: State, value: int) -> int:
    """The names of the mover's builds of a value."""
    names = 0
    for index in range(state.build_count):
        build = state.builds[index]
        if value_of(build) == value and owner_of(build) == state.to_move:
            names |= name_of(build)
    return names
