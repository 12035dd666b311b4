"""What the value network is told of a position between two deals.

No card is in a hand then, so all is public. Sides count on from the round's leader.
"""

import math

import numpy as np

from casino_env import States
from casino_env.engine.compiler.bits import SPADES, count, has, lowest, shift_left, without_lowest
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.encoding.fields import starts_of
from casino_env.engine.entries.state_calls import off_the_table
from casino_env.engine.game.capture_estimates import by_kind, foresee
from casino_env.engine.game.dealing import next_seat
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, points_of
from casino_env.engine.game.scoring import PRIMIERA, SUIT_COUNT, best_in_suit, highest_total
from casino_env.engine.game.state import NOBODY, State
from casino_env.rules.fields import MAX_SEATS, MAX_VALUE
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

_DEAL_COUNTS = 6
# The network's inputs, in their order. A tally is three numbers: cards, spades and points.
_IN_SIDE = starts_of({"leads": MAJORITY_COUNT, "sweeps": 1, "captured_last": 1})
_IN = starts_of(
    {
        "deals_after_next": _DEAL_COUNTS,  # a flag for each number of them
        "undealt_tally": 3,
        "table_tally": 3,
        "capturing_share": 1,  # of the undealt cards
        "clearing_chance": 1,  # that a hand holds a card that clears the table
        "mean_capture": 1,  # in points, by an undealt card
        "root_mean_square_capture": 1,
        "sweeps_count": 1,  # in this round
        "sweeps_count_next": 1,  # in the next deal
        "sweep_chance": 1,  # that the table is cleared, and that it counts
        "table_is_empty": 1,
        "carried": MAJORITY_COUNT,
        "undealt_kinds": MAX_VALUE,
        "table_kinds": MAX_VALUE,
        "captures": MAX_VALUE,  # by kind: what its undealt cards would capture
        "sides": MAX_SEATS * _IN_SIDE.end,
    }
)
INPUTS = _IN.end


@kernel
def lead(state: State, rules: RuleTable, side: int, majority: int, open_cards: int) -> float:
    """How safely a side leads in a majority, from −1 to 1, with ``open_cards`` still to win."""
    if majority == PRIMIERA:
        return primiera_lead(state, rules, side, open_cards)
    counted = rules.majority_cards[majority]
    rival = 0
    for other in range(rules.sides):
        if other != side:
            rival = max(rival, count(state.piles[other] & counted))
    ahead = count(state.piles[side] & counted) - rival
    left = count(open_cards & counted)
    return float(ahead / math.sqrt(ahead * ahead + 1.5 * left + 0.1))


@kernel
def primiera_range(rules: RuleTable, pile: int, open_cards: int) -> tuple[float, float]:
    """The mean and the variance of a pile's primiera, if it gets one of each suit's best two."""
    mean = 0.0
    variance = 0.0
    for suit in range(SUIT_COUNT):
        first = best_in_suit(rules, pile, suit)
        second = first
        cards = open_cards & shift_left(SPADES, suit)
        while cards:
            value = rules.primiera[lowest(cards)]
            second = max(second, min(first, value))
            first = max(first, value)
            cards = without_lowest(cards)
        mean += (first + second) / 2
        variance += (first - second) * (first - second) / 4
    return mean, variance


@kernel
def primiera_lead(state: State, rules: RuleTable, side: int, open_cards: int) -> float:
    """``lead`` for the primiera."""
    own, own_variance = primiera_range(rules, state.piles[side], open_cards)
    rival = 0.0
    rival_variance = 0.0
    for other in range(rules.sides):
        mean, variance = primiera_range(rules, state.piles[other], open_cards)
        if other != side and mean > rival:
            rival = mean
            rival_variance = variance
    # A card that one side gets, the other loses, so their variances weigh more than their sum.
    ahead = own - rival
    doubt = 3 * (own_variance + rival_variance) + count(open_cards) / 2
    return ahead / math.sqrt(ahead * ahead + doubt + 0.1)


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
        inputs[_IN.captures + kind - 1] = 4 * copies * capture / size / POINT_WORTH
        sweepers += count(cards) * has(clearing, kind)
        capturers += copies
        worth += copies * capture
        squares += copies * capture * capture
    missed = 1.0
    for drawn in range(min(rules.hand_size, size // rules.players)):
        missed *= max(size - sweepers - drawn, 0) / (size - drawn)
    inputs[_IN.capturing_share] = capturers / size
    inputs[_IN.clearing_chance] = 1 - missed
    inputs[_IN.mean_capture] = worth / size / POINT_WORTH
    inputs[_IN.root_mean_square_capture] = math.sqrt(squares / size) / POINT_WORTH


@kernel
def write_sides(inputs: Array, state: State, rules: RuleTable, open_cards: int) -> None:
    """How each side stands, from the leader's on."""
    seat = state.leader
    for place in range(rules.sides):
        own = inputs[_IN.sides + place * _IN_SIDE.end :]
        side = rules.side_of[seat]
        for majority in range(MAJORITY_COUNT):
            if rules.majority_points[majority]:
                own[_IN_SIDE.leads + majority] = lead(state, rules, side, majority, open_cards)
        own[_IN_SIDE.sweeps] = min(state.sweeps[side], 2)
        last = state.last_capturer
        own[_IN_SIDE.captured_last] = last != NOBODY and rules.side_of[last] == side
        seat = next_seat(rules, seat)


@kernel
def write_inputs(inputs: Array, state: State, rules: RuleTable) -> None:
    """Fill in a clear row. Counts are scaled to lie near 1."""
    undealt = off_the_table(state)
    table = state.loose | state.built
    later_deals = (count(undealt) - 1) // (rules.players * rules.hand_size)
    inputs[_IN.deals_after_next + min(later_deals, _DEAL_COUNTS - 1)] = 1
    write_tally(inputs[_IN.undealt_tally :], rules, undealt)
    write_tally(inputs[_IN.table_tally :], rules, table)
    write_threats(inputs, state, rules, undealt)
    sweeps_count = highest_total(state, rules) <= rules.sweep_limit
    inputs[_IN.sweeps_count] = sweeps_count
    inputs[_IN.sweeps_count_next] = sweeps_count and (later_deals > 0 or rules.final_deal_sweeps)
    inputs[_IN.sweep_chance] = inputs[_IN.clearing_chance] * inputs[_IN.sweeps_count_next]
    inputs[_IN.table_is_empty] = table == 0
    for majority in range(MAJORITY_COUNT):
        inputs[_IN.carried + majority] = min(state.carried[majority], 6) / 2
    for kind in range(1, MAX_VALUE + 1):
        inputs[_IN.undealt_kinds + kind - 1] = count(undealt & rules.in_hand[kind]) / 2
        inputs[_IN.table_kinds + kind - 1] = count(table & rules.on_table[kind])
    write_sides(inputs, state, rules, table | undealt)


@entry
def _describe_deals(rule_tables: Array, states: Array, inputs: Array, held: Array) -> None:
    rules = rule_tables[0]
    for game in range(len(states)):
        state = states[game]
        write_inputs(inputs[game], state, rules)
        for place in range(rules.sides):
            side = rules.side_of[(state.leader + place) % rules.players]
            swept = state.sweeps[side] * rules.sweep_points
            held[game, place] = points_of(rules, state.piles[side]) + swept


def describe_deals(states: States) -> tuple[Array, Array]:
    """For games between deals: the network's inputs, and the points that each side holds.

    The shapes are games × ``INPUTS`` and games × sides. The points are those of this round.
    """
    inputs = np.zeros((len(states), INPUTS), np.float32)
    held = np.empty((len(states), states.rules.sides), np.float32)
    _describe_deals(states._games.rule_tables, states._games.states, inputs, held)
    return inputs, held
