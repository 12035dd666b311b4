"""Solving many final deals at once, as a learner needs them."""

import numpy as np

from casino_agents.search.kernels.ending import NO_PAYOFFS, WIDTH, WORKSPACE, solve_menus
from casino_env import CasinoError, States
from casino_env.support.checks import Array, integer, shown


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
    if (is_open := (games.states["stock"] != 0) | states.done).any():
        raise CasinoError(f"game {is_open.argmax()} is not in its final deal")
    found = np.full((len(states), states.encoding.action_count), np.nan)
    solve_menus(
        games.rule_tables,
        games.states,
        games.turns,
        np.empty(WORKSPACE, np.int64),
        np.empty(WIDTH, np.int64),
        np.empty(WIDTH),
        NO_PAYOFFS,
        budget,
        found,
    )
    earlier = (states.scores @ [1, -1]) * (1 - 2 * states.seat) * states.rules.aim
    return np.asarray(found - earlier[:, None])
