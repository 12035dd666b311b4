"""Asking any kind of agent for the chances of its moves in many games."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from casino_env._batch.acting import Odds
from casino_env._batch.agents import BatchAgent, MixingAgent
from casino_env._batch.choosing import ChoiceFailed, choose_all, first_to_fail
from casino_env._batch.views import Views
from casino_env._support.checks import cause, shown
from casino_env.encoding import Encoding
from casino_env.errors import CasinoError
from casino_env.view import View

TOLERANCE = 1e-4
"""Of probabilities, which may have been single precision."""
_VIEWS_A_CALL = 1024  # with more, a network's layers no longer fit the processor's cache


def _policy_of(agent: Any) -> Any:
    policy = getattr(agent, "policy", None)
    return getattr(policy, "__func__", policy)


def has_policy(agent: Any) -> bool:
    """Whether an agent tells its chances. A ``policy`` that it only inherits may not fit it."""
    if _policy_of(agent) is MixingAgent.policy:
        return type(agent).choose is BatchAgent.choose
    return callable(_policy_of(agent)) and _policy_of(agent) is not BatchAgent.policy


def odds_all(agent: Any, views: Views, encoding: Encoding | None = None) -> Odds:
    """An agent's legal moves and their chances, or ``ChoiceFailed``. It keeps no recurrent state.

    An agent without a policy is asked for one move in each view.
    """
    if not has_policy(agent):
        return Odds.certain(choose_all(agent, views, encoding))
    if _policy_of(agent) is not MixingAgent.policy:
        return _ask_each(agent, views)
    try:
        return Odds.joined([(at, agent._odds_all(part)) for at, part in views.split(_VIEWS_A_CALL)])
    except Exception as error:
        raise ChoiceFailed(cause(error), first_to_fail(agent, views, encoding)) from error


def _ask_each(agent: Any, views: Views) -> Odds:
    rows = []
    for index, view in enumerate(views):
        try:
            rows += [(index, *each) for each in _checked(view, agent.policy(view)).items()]
        except Exception as error:
            raise ChoiceFailed(cause(error), index) from error
    return Odds(*map(np.array, zip(*rows, strict=True)))


def _checked(view: View, given: Any) -> dict[int, float]:
    if not (
        isinstance(given, Mapping)
        and all(chance >= 0 for chance in given.values())
        and abs((total := math.fsum(given.values())) - 1) < TOLERANCE
    ):
        raise CasinoError(
            f"policy() must map moves to probabilities that add up to 1, not {shown(given)}"
        )
    odds: dict[int, float] = defaultdict(float)
    for move, chance in given.items():
        if chance > 0:
            odds[view._checked(move)] += float(chance) / total
    return odds
