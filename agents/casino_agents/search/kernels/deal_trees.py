"""One deal of two players as a game of its own: its information sets, sequences and leaves.

A *position* lies between two deals. Its value here is the leader's margin in the round, less the
lead in card points that it already holds, so that positions which differ only in those are one.
Known values lie in a hash table, whose free slots have the key 0. An *open* deal is a final one
with no card left over, so that nothing is hidden.
"""

import math
from typing import Annotated, Protocol

import numpy as np

from casino_agents.search.kernels.ending import WIDTH, Task, solve_position
from casino_env.engine.compiler.bits import below, bit, count, lowest, without_lowest
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import Float64, Int64, copy_struct, scratch, struct_type
from casino_env.engine.entries.state_calls import next_combination, off_the_table
from casino_env.engine.game.chance import derive, pick
from casino_env.engine.game.dealing import hand_size_from, is_final_deal
from casino_env.engine.game.listing import list_all
from casino_env.engine.game.play import close_round, lay
from casino_env.engine.game.rule_table import RuleTable, points_of
from casino_env.engine.game.scoring import PRIMIERA, highest_total
from casino_env.engine.game.state import STATE, State, spare_states
from casino_env.rules.fields import MAX_HAND
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

_DEPTH = 2 * MAX_HAND + 1
_FORCED = -1


class Known(Protocol):
    key: Int64
    value: Float64  # NaN while it is wanted


class Sizes(Protocol):
    """How much of each of a tree's arrays is in use."""

    sets: Int64
    sequences: Int64
    leaves: Int64
    deals: Int64  # the pairs of hands
    wanted: Int64  # the positions after it whose values are not known
    known: Int64  # the slots of the hash table


class Node(Protocol):
    """A turn on the path being walked."""

    history: Int64  # a hash of the deal's moves so far
    sequences: Annotated[Array, np.int64, 2]  # the leader's so far, and the other seat's
    first: Int64  # the first of its own sequences, or _FORCED
    tried: Int64
    moves: Int64


KNOWN = struct_type(Known)
SIZES = struct_type(Sizes)
_state_stack = scratch(STATE, _DEPTH)
_node_stack = scratch(struct_type(Node), _DEPTH)


@kernel
def position_key(state: State, rules: RuleTable) -> int:
    """A hash of all that bears on a position's value. Stored solutions hold such keys."""
    key = derive(derive(0, off_the_table(state)), state.loose)
    key = derive(derive(key, state.leader), state.last_capturer)
    key = derive(key, int(highest_total(state, rules) <= rules.sweep_limit))
    for index in range(state.build_count):
        key ^= derive(0, state.builds[index])
    for side in range(2):
        key = derive(key, state.sweeps[side])
        for majority in range(MAJORITY_COUNT):
            if rules.majority_points[majority]:
                cards = state.piles[side] & rules.majority_cards[majority]
                key = derive(key, state.piles[side] if majority == PRIMIERA else count(cards))
                key = derive(key, state.carried[majority])
    return key | 1


@kernel
def information_key(history: int, hand: int) -> int:
    return derive(history, hand) | 1


@kernel
def slot_of(table: Array, key: int) -> int:
    """Where a key lies in a hash table of structs, or else the free slot for it."""
    slot = (key >> 1) & (len(table) - 1)
    while table[slot].key and table[slot].key != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def lead_in_points(state: State, rules: RuleTable) -> int:
    own = points_of(rules, state.piles[state.leader])
    return int(rules.aim * (own - points_of(rules, state.piles[1 - state.leader])))


@kernel
def cards_at(pool: int, places: int) -> int:
    """The cards at some places among those of a pool."""
    cards = 0
    while places:
        cards |= bit(pick(pool, lowest(places)))
        places = without_lowest(places)
    return cards


@kernel
def deal_hands(state: State, pool: int, leaders: int, others: int) -> None:
    """Begin a deal. The hands are places in the pool, and in what the leader leaves of that."""
    state.to_move = state.leader
    state.hands[state.leader] = cards_at(pool, leaders)
    state.hands[1 - state.leader] = cards_at(pool ^ state.hands[state.leader], others)
    state.stock = pool ^ state.hands[0] ^ state.hands[1]
    state.played[0] = state.played[1] = 0


@kernel
def is_open(state: State, rules: RuleTable) -> bool:
    cards = count(off_the_table(state))
    return cards == 2 * hand_size_from(rules, cards)


@kernel
def open_value(
    task: Task, position: State, rules: RuleTable, no_payoffs: Array, spare: Array, values: Array
) -> float:
    """The value of a position before an open deal."""
    state = spare_states()[0]
    copy_struct(state, position)
    pool = off_the_table(position)
    size = count(pool) // 2
    total = 0.0
    deals = 0
    leaders = below(size)
    while leaders < bit(2 * size):
        deal_hands(state, pool, leaders, below(size))
        solve_position(task, state, rules, no_payoffs, spare, values)
        total += task.best_value - lead_in_points(position, rules)
        deals += 1
        leaders = next_combination(leaders)
    return total / deals


@kernel
def enter(
    node: Node,
    state: State,
    listed: Array,
    sizes: Sizes,
    sets: Array,
    slots: Array,
    sequences: Array,
) -> None:
    """Find the information set of a turn whose moves are listed, or add it."""
    node.tried = 0
    node.first = _FORCED
    if node.moves > 1:
        key = information_key(node.history, state.hands[state.to_move])
        slot = slots[slot_of(slots, key)]
        if not slot.key:
            slot.key = key
            slot.value = sizes.sequences
            turn = sets[sizes.sets]
            turn.key = key
            turn.player = state.to_move != state.leader
            turn.parent = node.sequences[turn.player]
            turn.first = sizes.sequences
            turn.end = sizes.sequences + node.moves
            for index in range(node.moves):
                sequence = sequences[turn.first + index]
                sequence.move = listed[index]
                sequence.chance = 1 / node.moves
                sequence.regret = sequence.total = 0.0
            sizes.sets += 1
            sizes.sequences = turn.end
        node.first = int(slot.value)


@entry
def grow_tree(
    rule_tables: Array,
    positions: Array,
    all_sizes: Array,
    sets: Array,
    slots: Array,
    sequences: Array,
    leaves: Array,
    wanted: Array,
    known: Array,
    tasks: Array,
    no_payoffs: Array,
    workspaces: Array,
    values: Array,
) -> bool:
    """Play the deal after a position out in every way. Say whether there was room for all.

    ``slots`` is a clear hash table with room for all ``sets``. The arrays from ``tasks`` on serve
    to solve open deals. Other positions that are not ``known`` go into ``wanted``.
    """
    rules = rule_tables[0]
    position = positions[0]
    sizes = all_sizes[0]
    states = _state_stack()
    nodes = _node_stack()
    lists = workspaces[0]
    pool = off_the_table(position)
    size = hand_size_from(rules, count(pool))
    leaders = others = below(size)
    while leaders < bit(count(pool)):
        copy_struct(states[0], position)
        deal_hands(states[0], pool, leaders, others)
        sizes.deals += 1
        others = next_combination(others)
        if others >= bit(count(pool) - size):
            others = below(size)
            leaders = next_combination(leaders)
        nodes[0].history = nodes[0].moves = nodes[0].sequences[0] = 0
        nodes[0].sequences[1] = 1
        depth = 0
        while depth >= 0:
            node = nodes[depth]
            listed = lists[depth * WIDTH : (depth + 1) * WIDTH]
            if not node.moves:
                node.moves = list_all(states[depth], rules, listed, lists[_DEPTH * WIDTH :])
                if sizes.sequences + node.moves > len(sequences) or sizes.sets == len(sets):
                    return False
                enter(node, states[depth], listed, sizes, sets, slots, sequences)
            if node.tried == node.moves:
                depth -= 1
                continue
            child = nodes[depth + 1]
            after = states[depth + 1]
            copy_struct(child, node)
            copy_struct(after, states[depth])
            if node.first != _FORCED:
                child.sequences[depth % 2] = node.first + node.tried
            child.history = derive(node.history, listed[node.tried])
            child.moves = 0
            lay(after, rules, listed[node.tried])
            node.tried += 1
            if after.hands[after.to_move]:
                depth += 1
                continue
            is_full = sizes.wanted == len(wanted) or 2 * sizes.known >= len(known)
            if is_full or sizes.leaves == len(leaves):
                return False
            leaf = leaves[sizes.leaves]
            sizes.leaves += 1
            leaf.leaders = child.sequences[0]
            leaf.others = child.sequences[1]
            leaf.value = -lead_in_points(position, rules)
            if is_final_deal(after, rules):
                close_round(after, rules)
                own = after.totals[after.leader] - position.totals[after.leader]
                other = after.totals[1 - after.leader] - position.totals[1 - after.leader]
                leaf.value += rules.aim * (own - other)
                continue
            key = position_key(after, rules)
            found = known[slot_of(known, key)]
            if not found.key:
                found.key = key
                sizes.known += 1
                if is_open(after, rules):
                    found.value = open_value(
                        tasks[0], after, rules, no_payoffs, workspaces[1], values
                    )
                else:
                    found.value = math.nan
                    copy_struct(wanted[sizes.wanted], after)
                    sizes.wanted += 1
            leaf.value = leaf.value + lead_in_points(after, rules) + found.value
    return True


@entry
def store_values(known: Array, keys: Array, values: Array) -> None:
    for index in range(len(keys)):
        found = known[slot_of(known, keys[index])]
        found.key = keys[index]
        found.value = values[index]


@entry
def describe_positions(rule_tables: Array, positions: Array, keys: Array, leads: Array) -> None:
    """Fill in each position's key, and the lead in card points that its value leaves out."""
    for game in range(len(positions)):
        keys[game] = position_key(positions[game], rule_tables[0])
        leads[game] = lead_in_points(positions[game], rule_tables[0])


@entry
def describe_turns(states: Array, logs: Array, lengths: Array, keys: Array) -> None:
    """Fill in the key of each mover's information set, from the logs of the rounds' moves."""
    for game in range(len(states)):
        state = states[game]
        history = 0
        for index in range(lengths[game] - count(state.played[0] | state.played[1]), lengths[game]):
            history = derive(history, logs[game, index])
        keys[game] = information_key(history, state.hands[state.to_move])
