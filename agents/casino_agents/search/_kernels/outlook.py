"""The points that each seat can still expect between two deals, when no card is in a hand.

All is public then, so a small network can judge it. Seats count on from the round's leader.
"""

import math

import numpy as np

from casino_env._kernels.compiler.bits import SPADES, count, has, scratch
from casino_env._kernels.compiler.jit import entry, kernel
from casino_env._kernels.encoding.episode import points_held
from casino_env._kernels.encoding.lookahead import by_kind, clearing_kinds, estimate_takes
from casino_env._kernels.game.dealing import next_seat
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.rule_table import POINT_WORTH, RuleTable, points_of
from casino_env._kernels.game.scoring import highest_total
from casino_env._kernels.game.state import MAX_SEATS, NOBODY, Array, State
from casino_env.rules import MAX_VALUE

_DEALS, _BY_SEAT = 5, 4
INPUTS = _DEALS + 16 + 2 * MAX_VALUE + _BY_SEAT * MAX_SEATS
HIDDEN = 48
SHAPES = {
    "first": (INPUTS, HIDDEN),
    "first_bias": (HIDDEN,),
    "last": (HIDDEN, MAX_SEATS),
    "last_bias": (MAX_SEATS,),
}
"""The weights, which kernels take joined in this order."""
_FIRST_BIAS, _LAST, _LAST_BIAS, _ = np.cumsum(list(map(math.prod, SHAPES.values()))).tolist()

_inputs, _hidden = scratch("f4", INPUTS), scratch("f4", HIDDEN)
_outputs = scratch("f4", MAX_SEATS)


@kernel
def write_cards(inputs: Array, rules: RuleTable, cards: int) -> None:
    inputs[0] = count(cards) / 8
    inputs[1] = count(cards & SPADES) / 2
    inputs[2] = points_of(rules, cards) / 2


@kernel
def lead(state: State, rules: RuleTable, side: int, counted: int, open_cards: int) -> float:
    """From -1 to 1: how safely a side leads in some cards, given those still to be captured."""
    rival = 0
    for other in range(rules.sides):
        rival = max(rival, 0 if other == side else count(state.piles[other] & counted))
    ahead, left = count(state.piles[side] & counted) - rival, count(open_cards & counted)
    return float(ahead / math.sqrt(ahead * ahead + 1.5 * left + 0.1))


@kernel
def write_inputs(inputs: Array, state: State, rules: RuleTable, undealt: int) -> None:
    table, size = state.loose | state.built, count(undealt)
    deals = (size - 1) // (rules.players * rules.hand_size)  # after the next one
    sweeps = highest_total(state, rules) <= rules.sweep_limit
    for deal in range(_DEALS):
        inputs[deal] = min(deals, _DEALS - 1) == deal
    takes, taken = by_kind(), by_kind()
    capturing, total = estimate_takes(takes, taken, state, rules)
    clearing = clearing_kinds(state, rules, capturing, total)
    capturers = sweepers = worth = squares = 0
    kinds = inputs[_DEALS + 16 :]
    for kind in range(1, MAX_VALUE + 1):
        copies = count(undealt & rules.in_hand[kind])
        kinds[kind - 1] = copies / 2
        kinds[MAX_VALUE + kind - 1] = count(table & rules.on_table[kind])
        sweepers += copies * has(clearing, kind)
        copies *= has(capturing, kind)
        take = takes[kind] + POINT_WORTH * points_of(rules, undealt & rules.in_hand[kind]) // max(
            copies, 1
        )
        capturers += copies
        worth += copies * take
        squares += copies * take * take
    rest = inputs[_DEALS:]
    write_cards(rest, rules, undealt)
    write_cards(rest[3:], rules, table)
    missed = 1 - sweepers / size
    rest[6], rest[7] = capturers / size, 1 - missed * missed * missed * missed
    rest[8], rest[9] = worth / size / POINT_WORTH, math.sqrt(squares / size) / POINT_WORTH
    rest[10], rest[11] = sweeps, sweeps and (deals > 0 or rules.final_deal_sweeps)
    rest[12], rest[13] = rest[7] * rest[11], table == 0
    rest[14], rest[15] = min(state.carried[0], 6) / 2, min(state.carried[1], 6) / 2
    seat = state.leader
    for place in range(MAX_SEATS):
        own, side = inputs[INPUTS - _BY_SEAT * (MAX_SEATS - place) :], rules.side_of[seat]
        own[0] = own[1] = own[2] = own[3] = 0
        if place < rules.sides:
            own[0] = lead(state, rules, side, rules.deck, table | undealt)
            own[1] = lead(state, rules, side, SPADES, table | undealt)
            own[2] = min(state.sweeps[side], 2)
            own[3] = state.last_capturer != NOBODY and rules.side_of[state.last_capturer] == side
        seat = next_seat(rules, seat)


@kernel
def expect_totals(
    totals: Array, weights: Array, state: State, rules: RuleTable, undealt: int
) -> None:
    """Fill in each side's expected total at the round's end."""
    inputs, hidden, outputs = _inputs(), _hidden(), _outputs()
    write_inputs(inputs, state, rules, undealt)
    for unit in range(HIDDEN):
        hidden[unit] = weights[_FIRST_BIAS + unit]
    for index in range(INPUTS - _BY_SEAT * (MAX_SEATS - rules.sides)):
        value, row = inputs[index], weights[index * HIDDEN :]
        for unit in range(HIDDEN):
            hidden[unit] += value * row[unit]
    for place in range(MAX_SEATS):
        outputs[place] = weights[_LAST_BIAS + place]
    for unit in range(HIDDEN):
        value = max(hidden[unit], np.float32(0))
        for place in range(MAX_SEATS):
            outputs[place] += value * weights[_LAST + unit * MAX_SEATS + place]
    seat = state.leader
    for place in range(rules.sides):
        side = rules.side_of[seat]
        totals[side] = points_held(state, rules, side) + outputs[place]
        seat = next_seat(rules, seat)


@entry
def describe_deals(tables: Array, states: Array, games: Array, inputs: Array, held: Array) -> None:
    """The inputs, and the points held from the leader on, in games whose hands are just dealt."""
    rules = tables[0]
    for index in range(len(games)):
        state = states[games[index]]
        write_inputs(inputs[index], state, rules, unseen_by(state, 0) | state.hands[0])
        seat = state.leader
        for place in range(rules.sides):
            held[index, place] = points_held(state, rules, rules.side_of[seat])
            seat = next_seat(rules, seat)
