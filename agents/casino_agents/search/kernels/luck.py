"""How much better a deal's hands were than others that the same cards could have given.

A deal's value comes from playing it out by the rollout policy, and judging what is left by the
value network. The real hands and the others are valued without bias by one and the same function.
So the difference has a mean of zero over the shuffle, whatever that function is and whoever plays:
it is a control variate.
"""

import numpy as np

from casino_agents.search.kernels.plans import deal_value
from casino_agents.search.kernels.playouts import ROOMY, playout_move
from casino_agents.search.kernels.rollout_policy import MOST_MOVES, weigh_moves
from casino_env import States
from casino_env.engine.compiler.bits import count
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import copy_struct, scratch
from casino_env.engine.entries.state_calls import off_the_table
from casino_env.engine.game.chance import derive, draw, shuffle
from casino_env.engine.game.dealing import deal
from casino_env.engine.game.play import lay
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import STATE, State, spare_states
from casino_env.support.checks import Array

MOST_PLAYOUTS = 64
_STEPS = 2**15  # of a random offset between 0 and 1

_state_stack = scratch(STATE, MOST_PLAYOUTS + 1)
_share_stack = scratch("i8", MOST_PLAYOUTS + 1)
_moves = scratch("i8", MOST_MOVES)
_odds = scratch("f8", MOST_MOVES)


@kernel
def rollout_value(
    dealt: State,
    rules: RuleTable,
    first_layer: Array,
    styles: Array,
    value_weights: Array,
    playouts: int,
    seed: int,
) -> float:
    """Side 0's mean margin over some playouts of a deal. Those that move alike are played once."""
    states = _state_stack()
    shares = _share_stack()
    moves = _moves()
    odds = _odds()
    state = spare_states()[0]
    undealt = dealt.stock
    copy_struct(states[0], dealt)
    shares[0] = playouts
    waiting = 1
    total = 0.0
    draws = 0
    while waiting:
        waiting -= 1
        copy_struct(state, states[waiting])
        share = shares[waiting]
        while count(state.hands[state.to_move]) == 1 or count(state.loose) > ROOMY:
            if not state.hands[state.to_move]:
                break
            lay(state, rules, playout_move(state, rules))
        if not state.hands[state.to_move]:
            total += share * deal_value(state, rules, value_weights, 0, undealt, False)
            continue
        # The moves share the playouts out by evenly spaced draws from their running sum.
        reached = draw(seed, draws, _STEPS) / _STEPS
        given = 0
        draws += 1
        size = weigh_moves(state, rules, first_layer, styles[state.to_move], moves, odds)
        for index in range(size):
            reached += share * odds[index]
            up_to = share if index == size - 1 else min(int(reached), share)
            if up_to > given:
                copy_struct(states[waiting], state)
                lay(states[waiting], rules, moves[index])
                shares[waiting] = up_to - given
                given = up_to
                waiting += 1
    return total / playouts


@kernel
def average_value(
    real: State,
    rules: RuleTable,
    first_layer: Array,
    styles: Array,
    value_weights: Array,
    pairs: int,
    seed: int,
) -> float:
    """The mean value of other deals from the same cards, each with its hands both ways round."""
    other = spare_states()[0]
    cards = off_the_table(real)
    total = 0.0
    is_first = count(cards) + rules.table_size == count(rules.deck)
    table_size = rules.table_size if is_first else 0
    cards |= real.loose if is_first else 0
    copy_struct(other, real)
    other.dealt = count(cards)
    for pair in range(pairs):
        # One shuffle serves for as many deals as it has cards for, so each card gets its turn.
        if other.dealt + 2 * count(real.hands[0]) + table_size > count(cards):
            shuffle(other.deck, cards, derive(seed, 3 * pair))
            other.dealt = 0
        other.stock = cards
        other.loose = real.loose & ~cards
        deal(other, rules, table_size)
        for way in range(1, 3):
            playout_seed = derive(seed, 3 * pair + way)
            total += rollout_value(
                other, rules, first_layer, styles, value_weights, 1, playout_seed
            )
            other.hands[0], other.hands[1] = other.hands[1], other.hands[0]
    return total / (2 * pairs)


@entry
def _deal_lucks(
    rule_tables: Array,
    states: Array,
    first_layer: Array,
    styles: Array,
    value_weights: Array,
    playouts: int,
    pairs: int,
    lucks: Array,
) -> None:
    rules = rule_tables[0]
    for game in range(len(states)):
        state = states[game]
        by_seat = styles[game]
        seed = derive(state.seed, off_the_table(state))
        real = rollout_value(
            state, rules, first_layer, by_seat, value_weights, playouts, derive(seed, -1)
        )
        lucks[game] = real - average_value(
            state, rules, first_layer, by_seat, value_weights, pairs, seed
        )


def deal_lucks(
    states: States,
    first_layer: Array,
    styles: Array,
    value_weights: Array,
    playouts: int,
    pairs: int,
) -> Array:
    """Side 0's luck in each of some games of two, whose hands have just been dealt.

    ``styles`` is games × seats × hidden units. The real hands get ``playouts``, and are compared
    with ``pairs`` of other hands.
    """
    games = states._games
    lucks = np.empty(len(states))
    _deal_lucks(
        games.rule_tables, games.states, first_layer, styles, value_weights, playouts, pairs, lucks
    )
    return lucks
