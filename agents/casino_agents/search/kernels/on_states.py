"""The search's beliefs and judgements, applied to games that ``States`` plays."""

import numpy as np

from casino_agents.networks import Network
from casino_agents.search.kernels import luck, rollout_policy
from casino_agents.search.kernels.value_network import (
    HIDDEN,
    INPUTS,
    SHAPES,
    expect_totals,
    write_inputs,
)
from casino_agents.search.kernels.values import round_value, spare_totals, value_of_totals
from casino_env import States, View
from casino_env.engine.compiler.bits import count
from casino_env.engine.compiler.jit import entry
from casino_env.engine.encoding.episode import points_held
from casino_env.engine.entries import state_calls
from casino_env.engine.entries.state_calls import off_the_table
from casino_env.engine.game.dealing import next_seat
from casino_env.engine.game.state import NO_MOVE
from casino_env.support.checks import Array


def give_hands(states: States, hands: Array) -> None:
    """Put other cards in the hands that the movers cannot see, and the rest in the deck."""
    state_calls.give_hands(states._games.states, hands)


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
    """A shipped network's outlook, as kernels take it."""
    first, *others = (network.outlook[name].ravel() for name in SHAPES)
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
    """Between deals: the outlook's inputs, and the points held by each side from the leader on."""
    inputs = np.empty((len(states), INPUTS), np.float32)
    held = np.empty((len(states), states.rules.sides), np.float32)
    _describe_deals(states._games.rule_tables, states._games.states, inputs, held)
    return inputs, held


def describe_moves(states: States) -> tuple[Array, Array, Array]:
    """For each game: the packed moves that the sketch weighs, the inputs of each, and how many."""
    moves = np.full((len(states), rollout_policy.MOST_MOVES), NO_MOVE)
    inputs = np.zeros((*moves.shape, rollout_policy.INPUTS), np.float32)
    sizes = np.empty(len(states), np.int64)
    rollout_policy.describe_moves(
        states._games.rule_tables, states._games.states, moves, inputs, sizes
    )
    return moves, inputs, sizes


def deal_lucks(
    states: States, first: Array, styles: Array, outlook: Array, playouts: int, pairs: int
) -> Array:
    """Side 0's luck in each game, whose hands have just been dealt."""
    games = states._games
    lucks = np.empty(len(states))
    luck.deal_lucks(games.rule_tables, games.states, first, styles, outlook, playouts, pairs, lucks)
    return lucks
