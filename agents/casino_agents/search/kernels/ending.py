"""The final deal of two players, which has no hidden cards, solved by alpha-beta search."""

import math
from typing import Protocol

import numpy as np

from casino_env import CasinoError, Rules, States, View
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

ROOMY = 10  # on a table of more cards than this, listing moves and greedy's search are slow
_CROWDED_COST = 40  # so greedy's move there costs this much of the budget, in place of 1
_DEPTH = 2 * MAX_HAND + 1
WIDTH = 8192  # a position with so many moves is not solved. It is a power of two
_UNLISTED = -1
# The solver's budgets, in moves listed or tried. The first covers ordinary hands on a table of up
# to twelve cards. Larger hands are seldom within any budget, so they give up sooner.
_SOLVER_BUDGET = 50_000_000
_LARGE_HANDS_BUDGET = 400_000
ORDINARY_CARDS = 8  # in both hands together
NO_PAYOFFS = np.zeros((0, 0))


class Node(Protocol):
    """A position on the path being searched. Its values are those of the seat to move there."""

    untried: Int64  # how many moves of its list are left, or _UNLISTED
    first_try: Int64  # the move tried before any was listed, or NO_MOVE
    best: Float64
    enough: Float64  # the other seat would not allow a position worth this much


class Task(Protocol):
    """How to solve a position, and what was found."""

    budget: Int64  # in moves, listed or tried
    values_all: Int64  # whether every move needs its value, or only the best one
    greedy_last_card: Int64  # it saves work, and is right wherever taking all leftovers is best
    solved: Int64  # how many moves were given a value: 0 if the budget did not suffice
    best_move: Int64
    best_value: Float64


TASK = struct_type(Task)
_state_stack = scratch(STATE, _DEPTH)
_node_stack = scratch(struct_type(Node), _DEPTH)


def new_task(budget: int, *, values_all: bool, greedy_last_card: bool = False) -> Array:
    """An array of one ``Task``."""
    return np.array([(budget, values_all, greedy_last_card, 0, NO_MOVE, 0)], TASK)


def quick_task(rules: Rules, budget: int, *, values_all: bool) -> Array:
    """A task that leaves the last card to ``greedy``, under rules where its move is the best."""
    is_plain = not (rules.is_beyond_casino or rules.leftover_points)
    return new_task(budget, values_all=values_all, greedy_last_card=is_plain)


def new_workspace() -> Array:
    """Integers: a list of moves at each depth, and then a hash table."""
    return np.empty((_DEPTH + 2) * WIDTH, np.int64)


@kernel
def begin(node: Node, best: float, enough: float) -> None:
    node.untried = _UNLISTED
    node.first_try = NO_MOVE
    node.best = best
    node.enough = enough


@kernel
def payoff(start: State, end: State, rules: RuleTable, payoffs: Array) -> float:
    """What a round just scored is worth to the seat that was to move at the ``start``."""
    seat = start.to_move
    own = end.totals[seat] - start.totals[seat]
    other = end.totals[1 - seat] - start.totals[1 - seat]
    if len(payoffs):
        return float(payoffs[min(own, len(payoffs) - 1)][min(other, len(payoffs) - 1)])
    return float(rules.aim * (own - other))


@kernel
def solve_position(
    task: Task, state: State, rules: RuleTable, payoffs: Array, workspace: Array, values: Array
) -> None:
    """Fill in the task's results, and ``values`` for the moves that then begin the ``workspace``.

    Those are the round's margins for the mover. Unless ``payoffs`` is empty, it gives them instead,
    by the mover's points × the other seat's.
    """
    positions = _state_stack()
    nodes = _node_stack()
    seen = workspace[_DEPTH * WIDTH :]
    copy_struct(positions[0], state)
    begin(nodes[0], -math.inf, math.inf)
    task.solved = 0
    task.best_value = -math.inf
    budget = task.budget
    depth = 0
    while budget > 0:
        node = nodes[depth]
        position = positions[depth]
        move = NO_MOVE
        listed = workspace[depth * WIDTH : (depth + 1) * WIDTH]
        if node.best >= node.enough or node.untried == 0:
            if depth == 0:
                return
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
                budget -= _CROWDED_COST if count(position.loose) > ROOMY else 1
                if task.greedy_last_card and not position.hands[1 - position.to_move]:
                    node.untried = 0
            else:
                node.untried = list_all(position, rules, listed, seen)
                budget -= node.untried
                if node.untried == WIDTH:
                    break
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
            value = payoff(state, after, rules, payoffs)
            if depth % 2:  # the other seat made this move
                value = -value
        if depth or not task.values_all:  # else nothing is pruned, so that every value is exact
            nodes[depth].best = max(nodes[depth].best, value)
        if not depth:
            values[nodes[0].untried] = value
            task.solved += 1
            if value > task.best_value:
                task.best_value = value
                task.best_move = workspace[nodes[0].untried]
    task.solved = 0


@entry
def _solve_each(
    tasks: Array, rule_tables: Array, states: Array, payoffs: Array, workspace: Array, values: Array
) -> None:
    """Solve each game by its own task. The last one's moves and values remain."""
    for game in range(len(states)):
        solve_position(tasks[game], states[game], rule_tables[0], payoffs, workspace, values)


def solved_ending(view: View, payoffs: Array = NO_PAYOFFS) -> tuple[Array, Array]:
    """Every packed move in a two-player final deal, and its value. Empty if it is too large."""
    budget = _SOLVER_BUDGET if sum(view.hand_sizes) <= ORDINARY_CARDS else _LARGE_HANDS_BUDGET
    task = new_task(budget, values_all=True)
    workspace = new_workspace()
    values = np.empty(WIDTH)
    _solve_each(task, view._rule_tables, view._states, payoffs, workspace, values)
    solved = task["solved"][0]
    return workspace[:solved].copy(), values[:solved]


def best_in_endings(rule_tables: Array, states: Array, task: Array) -> Array:
    """For the structs of some games, copies of a ``task`` with its results."""
    tasks = task.repeat(len(states))
    _solve_each(tasks, rule_tables, states, NO_PAYOFFS, new_workspace(), np.empty(WIDTH))
    return tasks


def ending_values(states: States, budget: int = 100_000) -> Array:
    """Games × actions: the round's margin for the mover, if both seats play best after the action.

    The games must be of two players, in the ``menu`` encoding and in their final deal. The result
    is NaN for a masked action, and for a game that takes over ``budget`` moves to solve. Under
    ``lowest_wins`` the margin is negated, as the reward is.
    """
    if not isinstance(states, States):
        raise CasinoError(f"ending_values takes States, not {shown(states)}")
    rules = states.rules
    if rules.players != 2 or states.encoding.actions != "menu":
        raise CasinoError('endings are solved for two players, in States with actions="menu"')
    games = states._games
    is_no_ending = (games.states["stock"] != 0) | states.done
    if is_no_ending.any():
        raise CasinoError(f"game {is_no_ending.argmax()} is not in its final deal")
    task = quick_task(rules, integer("budget", budget, 1, 10**12), values_all=True)
    found = np.full((len(states), states.encoding.action_count), np.nan)
    arrays = NO_PAYOFFS, new_workspace(), np.empty(WIDTH), found
    _solve_menus(task, games.rule_tables, games.states, games.turns, *arrays)
    return found


@entry
def _solve_menus(
    tasks: Array,
    rule_tables: Array,
    states: Array,
    menus: Array,
    payoffs: Array,
    workspace: Array,
    values: Array,
    found: Array,
) -> None:
    """Fill in the value of each action on some games' menus, where they can be solved."""
    task = tasks[0]
    for game in range(len(states)):
        solve_position(task, states[game], rule_tables[0], payoffs, workspace, values)
        for action in range(menus[game].length):
            for index in range(task.solved):
                if workspace[index] == menus[game].moves[action]:
                    found[game, action] = values[index]
