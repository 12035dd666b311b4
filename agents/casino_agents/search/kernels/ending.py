"""The final deal of two players, which has no hidden cards, solved by alpha-beta search."""

import math
from typing import Protocol

import numpy as np

from casino_agents.search.kernels.playouts import CROWDED_COST, ROOMY
from casino_agents.search.kernels.values import round_value
from casino_env.engine.compiler.bits import count
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import Float64, Int64, copy_struct, scratch, struct_type
from casino_env.engine.game.greedy import greedy_move
from casino_env.engine.game.listing import list_all
from casino_env.engine.game.play import close_round, lay
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import NO_MOVE, STATE, State
from casino_env.rules.fields import MAX_HAND
from casino_env.support.checks import Array

_DEPTH = 2 * MAX_HAND + 1
WIDTH = 8192
"""A position with so many moves is not solved. It is a power of two."""
WORKSPACE = (_DEPTH + 2) * WIDTH
"""The integers that ``solve`` needs: a list of moves at each depth, and a hash table."""
NO_PAYOFFS = np.zeros((0, 0))
_UNLISTED = -1


class Node(Protocol):
    """A position on the path being searched. Its values are those of the seat to move there."""

    untried: Int64  # how many moves of its list are left, or _UNLISTED
    first_try: Int64  # the move tried before any was listed, or NO_MOVE
    best: Float64
    enough: Float64  # the other seat would not allow a position worth this much


_state_stack = scratch(STATE, _DEPTH)
_node_stack = scratch(struct_type(Node), _DEPTH)


@kernel
def begin(node: Node, best: float, enough: float) -> None:
    node.untried = _UNLISTED
    node.first_try = NO_MOVE
    node.best = best
    node.enough = enough


@kernel
def solve_position(
    state: State,
    rules: RuleTable,
    workspace: Array,
    first_moves: Array,
    values: Array,
    to_win: bool,
    payoffs: Array,
    budget: int,
    cuts_corners: bool,
) -> int:
    """Fill in every move of the mover's and its value, and give their number.

    That is 0 if it takes more than ``budget`` moves, listed or tried. With ``cuts_corners`` the
    last card is played greedily, which is right wherever taking all the leftovers is best.
    Unless ``payoffs`` is empty, it has the values: by the mover's points, and the other's.
    """
    positions = _state_stack()
    nodes = _node_stack()
    seen = workspace[_DEPTH * WIDTH :]
    copy_struct(positions[0], state)
    begin(nodes[0], -math.inf, math.inf)
    side = positions[0].to_move
    solved = 0
    depth = 0
    while budget > 0:
        node = nodes[depth]
        position = positions[depth]
        move = NO_MOVE
        listed = workspace[depth * WIDTH : (depth + 1) * WIDTH]
        if node.best >= node.enough or node.untried == 0:
            if depth == 0:
                return solved
            depth = depth - 1
            value = -node.best
        else:
            if node.untried != _UNLISTED:
                node.untried -= 1  # from the end, where the largest captures are
                if listed[node.untried] != node.first_try:
                    move = listed[node.untried]
            elif depth and node.first_try == NO_MOVE:
                # Greedy's move is often enough, and then the others need not even be listed.
                move = node.first_try = greedy_move(position, rules)
                budget -= CROWDED_COST if count(position.loose) > ROOMY else 1
                if cuts_corners and not position.hands[1 - position.to_move]:
                    node.untried = 0
            else:
                node.untried = list_all(position, rules, listed, seen)
                budget -= node.untried
                if node.untried == WIDTH:
                    return 0
            if move == NO_MOVE:
                continue
            after = positions[depth + 1]
            copy_struct(after, position)
            lay(after, rules, move)
            if after.hands[after.to_move]:
                depth += 1
                begin(nodes[depth], -node.enough, -node.best)
                continue
            close_round(after, rules)
            if len(payoffs):
                own = min(after.totals[side] - state.totals[side], len(payoffs) - 1)
                other = min(after.totals[1 - side] - state.totals[1 - side], len(payoffs) - 1)
                value = payoffs[own][other]
            else:
                value = round_value(after, rules, side, to_win)
            value *= -1 if depth & 1 else 1
        if depth:
            nodes[depth].best = max(nodes[depth].best, value)
        else:  # nothing is pruned here, so that every value is exact
            first_moves[solved] = workspace[nodes[0].untried]
            values[solved] = value
            solved += 1
    return 0


@entry
def solve(
    rule_tables: Array,
    states: Array,
    workspace: Array,
    first_moves: Array,
    values: Array,
    to_win: bool,
    payoffs: Array,
    budget: int,
) -> int:
    """``solve_position`` for one game."""
    state = states[0]
    rules = rule_tables[0]
    return solve_position(
        state, rules, workspace, first_moves, values, to_win, payoffs, budget, False
    )


@entry
def solve_menus(
    rule_tables: Array,
    states: Array,
    menus: Array,
    workspace: Array,
    moves: Array,
    values: Array,
    payoffs: Array,
    budget: int,
    found: Array,
) -> None:
    """Fill in the value of each action on some games' menus, where they can be solved."""
    rules = rule_tables[0]
    is_plain = not (rules.is_beyond_casino or rules.leftover_points)
    for game in range(len(states)):
        size = solve_position(
            states[game], rules, workspace, moves, values, False, payoffs, budget, is_plain
        )
        for action in range(menus[game].length):
            for index in range(size):
                if moves[index] == menus[game].moves[action]:
                    found[game, action] = values[index]
