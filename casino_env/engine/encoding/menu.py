"""The ``menu`` encoding: one action for each of a short list of whole moves."""

import functools
from typing import Any, Protocol

import numpy as np

from casino_env.engine.compiler.bits import count, lowest, without_lowest
from casino_env.engine.compiler.jit import kernel, rare
from casino_env.engine.compiler.structs import Int16, Int32, scratch, struct_type
from casino_env.engine.game.greedy import EXACT_UP_TO, best_capture, capture_worth, listed_first
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.legality import build_values, card_options
from casino_env.engine.game.listing import list_builds, list_moves
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import State, card_of, cards_of, pack_move, value_of
from casino_env.support.checks import Array

MAX_MENU = 1024
_ALL_BUILDS = 2**EXACT_UP_TO  # room for every build of one card and value, on an ordinary table
_SOME_BUILDS = 256  # how many are looked at on a more crowded one

# The parts of a move's key, above the value announced.
_CARD_SHIFT = 4
_WORTH_SHIFT = 10
_TRAILS_LAST = 1 << 40

_menu_buffer = scratch("int64", MAX_MENU + 1)
_build_buffer = scratch("int64", 3 * _ALL_BUILDS)  # a list, and a hash table twice as long


class Menu(Protocol):
    """The moves on offer."""

    limit: Int32  # how many fit
    length: Int16
    cut: Int16  # whether the legal moves did not fit

    @property
    def moves(self) -> Array:
        """The packed moves. ``menu_struct`` sets how many there is room for."""


@functools.cache
def menu_struct(size: int) -> np.dtype[Any]:
    """The type of a menu. Sizes share a few capacities, since each is compiled anew."""
    capacity = next(capacity for capacity in (32, 128, MAX_MENU) if capacity >= size)
    return struct_type(Menu, [("moves", np.int64, capacity)])


@rare
def best_build(state: State, rules: RuleTable, card: int) -> int:
    """The card's build that a whole menu would list first."""
    room = _ALL_BUILDS if count(state.loose | state.built) <= EXACT_UP_TO else _SOME_BUILDS
    buffer = _build_buffer()
    moves = buffer[:room]
    seen = buffer[room : 3 * room]
    for slot in range(len(seen)):
        seen[slot] = 0
    value = lowest(build_values(state, rules, card, subset_sums(rules, state.loose)))
    size = list_builds(state, rules, card, value, moves, 0, seen)
    best: int = moves[0]
    for index in range(size):
        if listed_first(cards_of(moves[index]), cards_of(best)):
            best = moves[index]
    return best


@rare
def list_best(state: State, rules: RuleTable, moves: Array) -> int:
    """List each trail, and each card's best capture and best build."""
    trails, captures, builds = card_options(state, rules)
    size = 0
    while trails | captures | builds:
        if trails:
            moves[size] = pack_move(lowest(trails), 0, 0)
            trails = without_lowest(trails)
        elif captures:
            moves[size] = best_capture(state, rules, lowest(captures))
            captures = without_lowest(captures)
        else:
            moves[size] = best_build(state, rules, lowest(builds))
            builds = without_lowest(builds)
        size += 1
    return size


@kernel
def sort_key(state: State, rules: RuleTable, move: int) -> int:
    """A number to sort by: captures, richest first; then builds, then trails, cheapest first.

    From its high bits down, it holds the verb's place, a worth, the card, and the value announced.
    """
    card = card_of(move)
    value = value_of(move)
    if cards_of(move) and not value:
        return (-capture_worth(state, rules, move) << _WORTH_SHIFT) + (card << _CARD_SHIFT)
    verb = 0 if value else _TRAILS_LAST
    return int(verb + (rules.worth[card] << _WORTH_SHIFT) + (card << _CARD_SHIFT) + value)


@kernel
def open_menu(menu: Menu, state: State, rules: RuleTable) -> None:
    """List the mover's moves in order, or the best of them if they do not fit."""
    found = _menu_buffer()[: menu.limit + 1]
    keys = _menu_buffer()
    size = list_moves(state, rules, found, found[:0])
    menu.cut = size > menu.limit
    if menu.cut:
        size = list_best(state, rules, found)
    menu.length = size
    for index in range(size):  # an insertion sort
        move = found[index]
        place = index
        key = sort_key(state, rules, move)
        while place and (
            key < keys[place - 1]
            or (
                key == keys[place - 1]
                and listed_first(cards_of(move), cards_of(menu.moves[place - 1]))
            )
        ):
            menu.moves[place] = menu.moves[place - 1]
            keys[place] = keys[place - 1]
            place -= 1
        menu.moves[place] = move
        keys[place] = key


@kernel
def menu_allows(menu: Menu, action: int) -> bool:
    return bool(action < menu.length)


@kernel
def menu_length(menu: Menu) -> int:
    return int(menu.length)


@kernel
def nth_on_menu(menu: Menu, index: int) -> int:
    return index


@kernel
def choose_from_menu(menu: Menu, state: State, rules: RuleTable, action: int) -> int:
    return int(menu.moves[action])
