"""The final deal of two players, which has no hidden cards, solved by alpha-beta search."""

import math

from casino_agents.search._kernels.values import round_value
from casino_env._kernels.compiler.bits import copy_record, scratch
from casino_env._kernels.compiler.jit import entry
from casino_env._kernels.game.listing import list_moves
from casino_env._kernels.game.play import play_in_round
from casino_env._kernels.game.state import STATE, Array
from casino_env.rules import MAX_HAND

_DEPTH = 2 * MAX_HAND + 1
WIDTH = 256
"""A position with so many moves is not solved."""

_state_stack = scratch(STATE, _DEPTH)
_move_stack = scratch("i8", _DEPTH * WIDTH)
_count_stack = scratch("i8", _DEPTH)
_value_stack = scratch("f8", _DEPTH)


@entry
def solve(
    tables: Array, states: Array, first_moves: Array, values: Array, to_win: bool, budget: int
) -> int:
    """Fill in every move of the mover's and its value, and give their number.

    That is 0 once ``budget`` moves have been listed. Values are the mover's at every depth, negated
    for the opponent, as in negamax.
    """
    rules = tables[0]
    positions, moves, untried = _state_stack(), _move_stack(), _count_stack()
    best, enough = _value_stack(), _value_stack()
    copy_record(positions[0], states[0])
    side, solved, depth, entering = positions[0].to_move, 0, 0, True
    best[0], enough[0] = -math.inf, math.inf
    while True:
        listed = moves[depth * WIDTH : (depth + 1) * WIDTH]
        if entering:
            untried[depth] = list_moves(positions[depth], rules, listed, listed[:0])
            budget -= untried[depth]
            if budget < 0 or untried[depth] == WIDTH:
                return 0
            entering = False
        if untried[depth] and best[depth] < enough[depth]:
            untried[depth] -= 1  # from the end, where the largest captures are
            after = positions[depth + 1]
            copy_record(after, positions[depth])
            if not play_in_round(after, rules, listed[untried[depth]]):
                best[depth + 1], enough[depth + 1] = -enough[depth], -best[depth]
                depth, entering = depth + 1, True
                continue
            value = round_value(after, rules, side, to_win) * (-1 if depth & 1 else 1)
        elif depth:
            depth -= 1
            value = -best[depth + 1]
        else:
            return solved
        if depth:
            best[depth] = max(best[depth], value)
        else:  # nothing is pruned here, so that every value is exact
            first_moves[solved], values[solved] = moves[untried[0]], value
            solved += 1
