"""The final deal of two players, which has no hidden cards, solved by alpha-beta search."""

import math
from typing import Protocol

import numpy as np

from casino_agents.search.kernels.playouts import CROWDED_COST, ROOMY
from casino_agents.search.kernels.values import round_value
from casino_env import CasinoError, States, View
from casino_env.engine.compiler.bits import count
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import Float64, Int64, copy_struct, scratch, struct_type
from casino_env.engine.game.greedy import greedy_move
from casino_env.engine.game.listing import list_all
from casino_env.engine.game.play import close_round, lay
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import NO_MOVE, STATE, State
from casino_env.rules.fields import MAX_HAND
from casino_env.support.checks import Array, integer, shown

_DEPTH = 2 * MAX_HAND + 1
_WIDTH = 8192  # a position with so many moves is not solved. It is a power of two
_WORKSPACE = (_DEPTH + 2) * _WIDTH  # integers: a list of moves at each depth, and a hash table
_NO_PAYOFFS = np.zeros((0, 0))
_UNLISTED = -1
# The solver's budgets, in moves listed or tried. The first covers ordinary hands on a table of up
# to twelve cards. Larger hands are seldom within any budget, so they give up sooner.
_SOLVER_BUDGET = 50_000_000
_LARGE_HANDS_BUDGET = 400_000
_ORDINARY_CARDS = 8  # in both hands together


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
    greedy_last_card: bool,
) -> int:
    """Fill in every move of the mover's and its value, and give their number.

    That is 0 if it takes more than ``budget`` moves, listed or tried. ``greedy_last_card`` saves
    work, and is right wherever taking all the leftovers is best. Unless ``payoffs`` is empty, it
    gives a round's value, by the mover's points × the other seat's.
    """
    positions = _state_stack()
    nodes = _node_stack()
    seen = workspace[_DEPTH * _WIDTH :]
    copy_struct(positions[0], state)
    begin(nodes[0], -math.inf, math.inf)
    side = positions[0].to_move
    solved = 0
    depth = 0
    while budget > 0:
        node = nodes[depth]
        position = positions[depth]
        move = NO_MOVE
        listed = workspace[depth * _WIDTH : (depth + 1) * _WIDTH]
        if node.best >= node.enough or node.untried == 0:
            if depth == 0:
                return solved
            depth -= 1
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
                if greedy_last_card and not position.hands[1 - position.to_move]:
                    node.untried = 0
            else:
                node.untried = list_all(position, rules, listed, seen)
                budget -= node.untried
                if node.untried == _WIDTH:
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
            if depth % 2:  # the other seat made this move
                value = -value
        if depth:
            nodes[depth].best = max(nodes[depth].best, value)
        else:  # nothing is pruned here, so that every value is exact
            first_moves[solved] = workspace[nodes[0].untried]
            values[solved] = value
            solved += 1
    return 0


@entry
def _solve_one(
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
def _solve_menus(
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


def solved_ending(view: View, to_win: bool, payoffs: Array | None = None) -> tuple[Array, Array]:
    """Every packed move in a two-player final deal, and its value. Empty if it is too large.

    Any ``payoffs`` give the values, by the mover's points in this round and the other seat's.
    """
    moves = np.empty(_WIDTH, np.int64)
    values = np.empty(_WIDTH)
    budget = _SOLVER_BUDGET if sum(view.hand_sizes) <= _ORDINARY_CARDS else _LARGE_HANDS_BUDGET
    workspace = np.empty(_WORKSPACE, np.int64)
    table = _NO_PAYOFFS if payoffs is None else np.ascontiguousarray(payoffs)
    size = _solve_one(
        view._rule_tables, view._states, workspace, moves, values, to_win, table, budget
    )
    return moves[:size], values[:size]


def ending_values(states: States, budget: int = 100_000) -> Array:
    """Games × actions: the round's margin for the mover, if both seats play best after the action.

    The games must be of two players, in the ``menu`` encoding and in their final deal. The result
    is NaN for a masked action, and for a game that takes over ``budget`` moves to solve. Under
    ``lowest_wins`` the margin is negated, as the reward is.
    """
    if not isinstance(states, States):
        raise CasinoError(f"ending_values takes States, not {shown(states)}")
    if states.rules.players != 2 or states.encoding.actions != "menu":
        raise CasinoError('endings are solved for two players, in States with actions="menu"')
    games = states._games
    budget = integer("budget", budget, 1, 10**12)
    is_no_ending = (games.states["stock"] != 0) | states.done
    if is_no_ending.any():
        raise CasinoError(f"game {is_no_ending.argmax()} is not in its final deal")
    found = np.full((len(states), states.encoding.action_count), np.nan)
    _solve_menus(
        games.rule_tables,
        games.states,
        games.turns,
        np.empty(_WORKSPACE, np.int64),
        np.empty(_WIDTH, np.int64),
        np.empty(_WIDTH),
        _NO_PAYOFFS,
        budget,
        found,
    )
    first_seats_lead = states.scores[:, 0] - states.scores[:, 1]
    movers_lead = np.where(states.seat == 0, first_seats_lead, -first_seats_lead)
    return np.asarray(found - states.rules.aim * movers_lead[:, None])
