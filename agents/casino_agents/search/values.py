"""What a position between two deals is worth: in points of margin, or as a chance to win."""

import numpy as np

from casino_agents.search.match_chances import match_chances
from casino_agents.search.value_network import require_value_network
from casino_env import CasinoError, Rules, States
from casino_env.support.checks import Array, one_of, shown

OBJECTIVES = ("margin", "win")


def deal_values(states: States, objective: str = "margin") -> Array:
    """Games × seats: the margin that each can expect of this round, or its chance to ``win``.

    The ``objective`` is ``"margin"`` or ``"win"``.

    Each game must be finished, or stand before the first move of a deal. The hands just dealt play
    no part, so the value is the mean over all that could have come. A finished game has the margin
    of its last round. Under ``lowest_wins`` the margin is negated, as the reward is.
    """
    if not isinstance(states, States):
        raise CasinoError(f"deal_values takes States, not {shown(states)}")
    one_of("objective", objective, OBJECTIVES)
    is_in_deal = states._games.states["played"].any(axis=1) & ~states.done
    if is_in_deal.any():
        raise CasinoError(
            f"game {is_in_deal.argmax()} is in the middle of a deal, where its value depends on"
            ' the hands: play on with play_out(agent, until="deal")'
        )
    points = expected_points(states)
    rules = states.rules
    if objective == "win":
        values = match_chances(rules).of_games(states, points)
    else:
        values = margins(rules, points)
    return values[:, np.arange(rules.players) % rules.sides]


def expected_points(states: States) -> Array:
    """Games × sides: the points of the round being played, or of a finished game's last."""
    done = states.done
    points = np.zeros((len(states), states.rules.sides))
    if done.any():
        points[done] = states.sheets[done].sum(axis=1)
    if not done.all():
        going = states[~done] if done.any() else states
        from_leader = require_value_network(states.rules).expected_points(going)
        places = (np.arange(states.rules.sides) - going.seat[:, None]) % states.rules.sides
        points[~done] = np.take_along_axis(from_leader, places, axis=1)
    return points


def margins(rules: Rules, points: Array) -> Array:
    """Each side's lead over the mean of the others. Both arrays are games × sides."""
    others = (points.sum(axis=1, keepdims=True) - points) / (rules.sides - 1)
    return np.asarray(rules.aim * (points - others))
