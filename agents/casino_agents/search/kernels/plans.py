"""The best plan for the rest of a deal, against many possible hands at once.

The other seats answer as in a playout. Worlds in which they have answered alike are one information
set: the planner makes one move for all of them, since it could not tell them apart.
"""

import math
from typing import Annotated, Protocol

import numpy as np

from casino_agents.search.kernels.playouts import CROWDED_COST, ROOMY, playout_move
from casino_agents.search.kernels.value_network import expect_totals
from casino_agents.search.kernels.values import round_value, spare_totals, value_of_totals
from casino_env.engine.compiler.bits import count, lowest
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import Float64, Int64, copy_struct, scratch, struct_type
from casino_env.engine.game.dealing import is_final_deal
from casino_env.engine.game.greedy import best_capture
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.legality import build_values, card_options
from casino_env.engine.game.listing import list_builds
from casino_env.engine.game.play import close_round, lay
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import STATE, State, pack_move
from casino_env.rules.fields import MAX_HAND, MAX_SEATS
from casino_env.support.checks import Array

# With more cards than this in hand, the planner's later moves are not planned, but a playout's.
_PLANNED_CARDS = 3
_WIDTH = 18  # room for the moves that `list_sensible` gives for so many cards
_DEPTH = MAX_SEATS * MAX_HAND + 1
_LEAF_COST = 6  # judging a deal's end takes about as long as so many moves


class World(Protocol):
    """One guess at all hands."""

    hands: Annotated[Array, np.int64, MAX_SEATS]
    weight: Float64  # how likely it is
    move: Int64  # what the seat to move would play, if that is not the planner


class Node(Protocol):
    """A position in the plan, shared by the worlds from ``start`` to ``end``."""

    start: Int64
    end: Int64
    next: Int64  # the next of the planner's moves to try, or the next world of another seat's
    length: Int64  # how many `moves` there are: none, unless the planner is to move
    value: Float64
    moves: Annotated[Array, np.int64, _WIDTH]


WORLD = struct_type(World)
_node_stack = scratch(struct_type(Node), _DEPTH)
_state_stack = scratch(STATE, _DEPTH)
_spare_world = scratch(WORLD, 1)
_few_builds = scratch("i8", 8)


@kernel
def list_sensible(state: State, rules: RuleTable, moves: Array) -> int:
    """Each trail, each card's richest capture, and a large build for each card and value."""
    trails, captures, builds = card_options(state, rules)
    size = 0
    while trails:
        moves[size] = pack_move(lowest(trails), 0, 0)
        trails &= trails - 1
        size += 1
    while captures:
        moves[size] = best_capture(state, rules, lowest(captures))
        captures &= captures - 1
        size += 1
    few = _few_builds()
    while builds:
        values = build_values(state, rules, lowest(builds), subset_sums(rules, state.loose))
        while values:
            listed = list_builds(state, rules, lowest(builds), lowest(values), few, 0, few[:0])
            moves[size] = few[listed - 1]
            values &= values - 1
            size += 1
        builds &= builds - 1
    return size


@kernel
def gather(worlds: Array, start: int, end: int) -> int:
    """Move the worlds with the first one's move to the front. Give where they end."""
    spare = _spare_world()[0]
    move = worlds[start].move
    gathered = start + 1
    for index in range(start + 1, end):
        if worlds[index].move == move:
            copy_struct(spare, worlds[index])
            copy_struct(worlds[index], worlds[gathered])
            copy_struct(worlds[gathered], spare)
            gathered += 1
    return gathered


@kernel
def open_node(node: Node, state: State, rules: RuleTable, worlds: Array, planner: int) -> int:
    """List the planner's moves, or find another seat's move in each world. Give the work done."""
    mover = state.to_move
    cost = CROWDED_COST if count(state.loose) > ROOMY else 1
    if mover != planner:
        node.next = node.start
        node.length = 0
        node.value = 0.0
        for index in range(node.start, node.end):
            state.hands[mover] = worlds[index].hands[mover] & ~state.played[mover]
            worlds[index].move = playout_move(state, rules)
        return int(cost * (node.end - node.start))
    node.next = 0
    node.length = 1
    node.value = -math.inf
    if cost == 1 and count(state.hands[mover]) <= _PLANNED_CARDS:
        node.length = list_sensible(state, rules, node.moves)
    else:
        node.moves[0] = playout_move(state, rules)
    return int(cost * node.length)


@kernel
def deal_value(
    state: State, rules: RuleTable, weights: Array, side: int, unseen: int, to_win: bool
) -> float:
    """What a deal just played out is worth to a side that began it without the ``unseen`` cards."""
    if is_final_deal(state, rules):
        close_round(state, rules)
        return round_value(state, rules, side, to_win)
    for seat in range(rules.players):
        unseen &= ~state.played[seat]
    totals = spare_totals()
    expect_totals(totals, weights, state, rules, unseen)
    return value_of_totals(totals, state, rules, side, count(unseen) / count(rules.deck), to_win)


@kernel
def plan(
    root: State, rules: RuleTable, weights: Array, worlds: Array, move: int, to_win: bool
) -> tuple[float, int]:
    """The sum of a move's values in the worlds, by their weights; and the work done, in moves."""
    nodes = _node_stack()
    states = _state_stack()
    seat = root.to_move
    side = rules.side_of[seat]
    unseen = unseen_by(root, seat)
    depth = 0
    work = 0
    copy_struct(states[0], root)
    top = nodes[0]
    top.start = 0
    top.end = len(worlds)
    top.next = 0
    top.length = 1
    top.value = -math.inf
    top.moves[0] = move
    while True:
        node = nodes[depth]
        state = states[depth]
        if node.next == (node.length if node.length else node.end):
            if depth == 0:
                return node.value, work
            value = node.value
            depth -= 1
        else:
            child = nodes[depth + 1]
            after = states[depth + 1]
            mover = state.to_move
            copy_struct(after, state)
            if node.length:
                move = node.moves[node.next]
                child.start = node.start
                child.end = node.end
                node.next += 1
            else:
                child.start = node.next
                child.end = gather(worlds, node.next, node.end)
                move = worlds[child.start].move
                node.next = child.end
                after.hands[mover] = worlds[child.start].hands[mover] & ~state.played[mover]
            lay(after, rules, move)
            if after.hands[after.to_move]:
                work += open_node(child, after, rules, worlds, seat)
                depth += 1
                continue
            weight = 0.0
            for index in range(child.start, child.end):
                weight += worlds[index].weight
            value = weight * deal_value(after, rules, weights, side, unseen, to_win)
            work += _LEAF_COST
        node = nodes[depth]
        node.value = max(node.value, value) if node.length else node.value + value


@entry
def plan_moves(
    rule_tables: Array,
    states: Array,
    weights: Array,
    worlds: Array,
    moves: Array,
    values: Array,
    to_win: bool,
) -> int:
    """Fill in each move's value in a mover's view, and give the work done. It reorders worlds."""
    work = 0
    for index in range(len(moves)):
        values[index], done = plan(states[0], rule_tables[0], weights, worlds, moves[index], to_win)
        work += done
    return work
