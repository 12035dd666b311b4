"""The search's beliefs and judgements, applied to games that ``States`` plays."""

import numpy as np

from casino_agents.search._kernels.outlook import INPUTS, expect_totals, write_inputs
from casino_agents.search._kernels.values import round_value, spare_totals, value_of_totals
from casino_env import States, View
from casino_env._kernels.compiler.bits import count
from casino_env._kernels.compiler.jit import entry, kernel
from casino_env._kernels.encoding.episode import points_held
from casino_env._kernels.game.chance import shuffle
from casino_env._kernels.game.dealing import next_seat
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.state import MAX_SEATS, State
from casino_env._support.arrays import Array


@kernel
def off_the_table(state: State) -> int:
    """The cards in the hands and the deck. Just after a deal, those were all undealt before it."""
    return int(unseen_by(state, 0) | state.hands[0])


@entry
def _give_hands(states: Array, hands: Array) -> None:
    for game in range(len(states)):
        state = states[game]
        state.stock, state.dealt = off_the_table(state), 0
        for seat in range(MAX_SEATS):
            state.hands[seat] = hands[game, seat]
            state.stock &= ~hands[game, seat]
        shuffle(state.deck, state.stock, state.seed)


def give_hands(states: States, hands: Array) -> None:
    """Put other cards in the hands that the movers cannot see, and the rest in the deck."""
    _give_hands(states._games.states, hands)


@entry
def _deal_values(
    rule_tables: Array, states: Array, rounds_before: int,
    weights: Array, side: int, to_win: bool, values: Array,
) -> None:  # fmt: skip
    rules = rule_tables[0]
    for game in range(len(states)):
        state = states[game]
        if state.finished > rounds_before:
            values[game] = round_value(state, rules, side, to_win)
        else:
            totals, undealt = spare_totals(), off_the_table(state)
            expect_totals(totals, weights, state, rules, undealt)
            unplayed = count(undealt) / count(rules.deck)
            values[game] = value_of_totals(totals, state, rules, side, unplayed, to_win)


def deal_values(states: States, view: View, weights: Array, to_win: bool) -> Array:
    """What each game is worth to a view's side, now that the view's deal has just ended in it."""
    values, rounds_before = np.empty(len(states)), view._number("finished")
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
    """Between deals: the outlook's inputs, and the points held by each side from the leader on."""
    inputs = np.empty((len(states), INPUTS), np.float32)
    held = np.empty((len(states), states.rules.sides), np.float32)
    _describe_deals(states._games.rule_tables, states._games.states, inputs, held)
    return inputs, held
