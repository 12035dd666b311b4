"""The value network: the points that each side can still expect between two deals.

No card is in a hand then, so all is public, and one hidden layer can judge the position. Sides
count on from the round's leader.
"""

import math

import numpy as np

from casino_agents.networks import Network
from casino_agents.search.kernels.values import lead, round_value, spare_totals, value_of_totals
from casino_env import States, View
from casino_env.engine.compiler.bits import count, has
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.encoding.episode import points_held
from casino_env.engine.encoding.fields import starts_of
from casino_env.engine.entries.state_calls import off_the_table
from casino_env.engine.game.capture_estimates import by_kind, foresee
from casino_env.engine.game.dealing import next_seat
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, points_of
from casino_env.engine.game.scoring import MOST_CARDS, MOST_OF_SUIT, PRIMIERA, highest_total
from casino_env.engine.game.state import NOBODY, State
from casino_env.rules.fields import MAX_SEATS, MAX_VALUE
from casino_env.support.checks import Array

_DEAL_COUNTS = 5
# The network's inputs, in their order. A tally is three numbers: cards, spades and points.
_IN_SIDE = starts_of({"card_lead": 1, "spade_lead": 1, "sweeps": 1, "captured_last": 1})
_IN = starts_of(
    {
        "deals_after_next": _DEAL_COUNTS,  # a flag for each number of them
        "undealt_tally": 3,
        "table_tally": 3,
        "capturing_share": 1,  # of the undealt cards
        "clearing_chance": 1,  # that a hand of four holds a card that clears the table
        "mean_capture": 1,  # in points, by an undealt card
        "root_mean_square_capture": 1,
        "sweeps_count": 1,  # in this round
        "sweeps_count_next": 1,  # in the next deal
        "sweep_chance": 1,  # that the table is cleared, and that it counts
        "table_is_empty": 1,
        "carried": 2,
        "undealt_kinds": MAX_VALUE,
        "table_kinds": MAX_VALUE,
        "sides": MAX_SEATS * _IN_SIDE.end,
        "primiera_leads": MAX_SEATS,  # last, since files for rules without one may lack it
    }
)
INPUTS = _IN.end
HIDDEN = 48
SHAPES = {
    "first": (INPUTS, HIDDEN),
    "first_bias": (HIDDEN,),
    "last": (HIDDEN, MAX_SEATS),
    "last_bias": (MAX_SEATS,),
}
"""The weights, which kernels take joined in this order."""
_FIRST_BIAS, _LAST, _LAST_BIAS, _ = np.cumsum(list(map(math.prod, SHAPES.values()))).tolist()

_inputs = scratch("f4", INPUTS)
_hidden = scratch("f4", HIDDEN)
_outputs = scratch("f4", MAX_SEATS)


@kernel
def write_tally(inputs: Array, rules: RuleTable, cards: int) -> None:
    """How many cards a set has, how many of the majority suit, and how many points."""
    inputs[0] = count(cards) / 8
    inputs[1] = count(cards & rules.suit) / 2
    inputs[2] = points_of(rules, cards) / 2


@kernel
def write_threats(inputs: Array, state: State, rules: RuleTable, undealt: int) -> None:
    """What the undealt cards could do to the table."""
    takes = by_kind()
    taken = by_kind()
    capturing, clearing = foresee(takes, taken, state, rules)
    size = count(undealt)
    capturers = 0
    sweepers = 0
    worth = 0
    squares = 0
    for kind in range(1, MAX_VALUE + 1):
        cards = undealt & rules.in_hand[kind]
        copies = count(cards) * has(capturing, kind)
        capture = takes[kind] + POINT_WORTH * points_of(rules, cards) // max(copies, 1)
        sweepers += count(cards) * has(clearing, kind)
        capturers += copies
        worth += copies * capture
        squares += copies * capture * capture
    missed = 1 - sweepers / size
    inputs[_IN.capturing_share] = capturers / size
    inputs[_IN.clearing_chance] = 1 - missed * missed * missed * missed
    inputs[_IN.mean_capture] = worth / size / POINT_WORTH
    inputs[_IN.root_mean_square_capture] = math.sqrt(squares / size) / POINT_WORTH


@kernel
def write_sides(inputs: Array, state: State, rules: RuleTable, open_cards: int) -> None:
    """How each side stands, from the leader's on."""
    for index in range(_IN.sides, _IN.end):
        inputs[index] = 0
    seat = state.leader
    for place in range(rules.sides):
        own = inputs[_IN.sides + place * _IN_SIDE.end :]
        side = rules.side_of[seat]
        own[_IN_SIDE.card_lead] = lead(state, rules, side, MOST_CARDS, open_cards)
        own[_IN_SIDE.spade_lead] = lead(state, rules, side, MOST_OF_SUIT, open_cards)
        if rules.primiera_points:
            inputs[_IN.primiera_leads + place] = lead(state, rules, side, PRIMIERA, open_cards)
        own[_IN_SIDE.sweeps] = min(state.sweeps[side], 2)
        last = state.last_capturer
        own[_IN_SIDE.captured_last] = last != NOBODY and rules.side_of[last] == side
        seat = next_seat(rules, seat)


@kernel
def write_inputs(inputs: Array, state: State, rules: RuleTable, undealt: int) -> None:
    """Describe a position between deals. Counts are scaled to lie near 1."""
    table = state.loose | state.built
    later_deals = (count(undealt) - 1) // (rules.players * rules.hand_size)
    for deals in range(_DEAL_COUNTS):
        inputs[_IN.deals_after_next + deals] = min(later_deals, _DEAL_COUNTS - 1) == deals
    write_tally(inputs[_IN.undealt_tally :], rules, undealt)
    write_tally(inputs[_IN.table_tally :], rules, table)
    write_threats(inputs, state, rules, undealt)
    sweeps_count = highest_total(state, rules) <= rules.sweep_limit
    inputs[_IN.sweeps_count] = sweeps_count
    inputs[_IN.sweeps_count_next] = sweeps_count and (later_deals > 0 or rules.final_deal_sweeps)
    inputs[_IN.sweep_chance] = inputs[_IN.clearing_chance] * inputs[_IN.sweeps_count_next]
    inputs[_IN.table_is_empty] = table == 0
    for majority in range(2):
        inputs[_IN.carried + majority] = min(state.carried[majority], 6) / 2
    for kind in range(1, MAX_VALUE + 1):
        inputs[_IN.undealt_kinds + kind - 1] = count(undealt & rules.in_hand[kind]) / 2
        inputs[_IN.table_kinds + kind - 1] = count(table & rules.on_table[kind])
    write_sides(inputs, state, rules, table | undealt)


@kernel
def expect_totals(
    totals: Array, weights: Array, state: State, rules: RuleTable, undealt: int
) -> None:
    """Fill in each side's expected total at the round's end."""
    inputs = _inputs()
    hidden = _hidden()
    outputs = _outputs()
    write_inputs(inputs, state, rules, undealt)
    for unit in range(HIDDEN):
        hidden[unit] = weights[_FIRST_BIAS + unit]
    used_inputs = INPUTS if rules.primiera_points else _IN.sides + rules.sides * _IN_SIDE.end
    for index in range(used_inputs):
        value = inputs[index]
        row = weights[index * HIDDEN :]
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
def _deal_values(
    rule_tables: Array,
    states: Array,
    rounds_before: int,
    weights: Array,
    side: int,
    to_win: bool,
    values: Array,
) -> None:
    rules = rule_tables[0]
    for game in range(len(states)):
        state = states[game]
        if state.finished > rounds_before:
            values[game] = round_value(state, rules, side, to_win)
        else:
            totals = spare_totals()
            undealt = off_the_table(state)
            expect_totals(totals, weights, state, rules, undealt)
            unplayed = count(undealt) / count(rules.deck)
            values[game] = value_of_totals(totals, state, rules, side, unplayed, to_win)


def value_network_weights(network: Network) -> Array:
    """The value network in a shipped file, as the one flat array that kernels take."""
    first, *others = (network.value_weights[name].ravel() for name in SHAPES)
    unused = np.zeros(INPUTS * HIDDEN - len(first), first.dtype)
    return np.concatenate([first, unused, *others])


def deal_values(states: States, view: View, weights: Array, to_win: bool) -> Array:
    """What each game is worth to a view's side, now that the view's deal has just ended in it."""
    values = np.empty(len(states))
    rounds_before = view._number("finished")
    _deal_values(
        view._rule_tables, states._games.states, rounds_before, weights, view.side, to_win, values
    )
    return values


@entry
def _describe_deals(rule_tables: Array, states: Array, inputs: Array, held: Array) -> None:
    rules = rule_tables[0]
    for game in range(len(states)):
        state = states[game]
        write_inputs(inputs[game], state, rules, off_the_table(state))
        seat = state.leader
        for place in range(rules.sides):
            held[game, place] = points_held(state, rules, rules.side_of[seat])
            seat = next_seat(rules, seat)


def describe_deals(states: States) -> tuple[Array, Array]:
    """For games between deals: the network's inputs, and the points that each side holds.

    The shapes are games × ``INPUTS`` and games × sides, from the leader's on.
    """
    inputs = np.empty((len(states), INPUTS), np.float32)
    held = np.empty((len(states), states.rules.sides), np.float32)
    _describe_deals(states._games.rule_tables, states._games.states, inputs, held)
    return inputs, held
