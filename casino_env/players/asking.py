"""Asking any kind of agent for its moves, or for their chances, in many games."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from casino_env.encoding import Encoding
from casino_env.engine.packing import unpack
from casino_env.errors import AgentError, CasinoError
from casino_env.game import View
from casino_env.moves import Move
from casino_env.players.agents import BatchAgent, GreedyAgent, MixingAgent, RandomAgent
from casino_env.players.views import Odds, Views, moves_by_actions
from casino_env.support.checks import Array, cause, shown

TOLERANCE = 1e-4  # of probabilities, which may have been single precision
_VIEWS_A_CALL = 1024  # with more, a network's layers no longer fit the processor's cache


class ChoiceFailed(AgentError):
    """An agent's failure, and the view among the batch that it failed on."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


def as_opponent(opponent: Any) -> Any:
    """An agent, from itself or its spec. Specs beyond the compiled two go to ``casino_agents``."""
    if isinstance(opponent, str | os.PathLike):
        if opponent in ("random", "greedy"):
            return RandomAgent() if opponent == "random" else GreedyAgent()
        for loader in entry_points(group="casino_env.agents", name="load"):
            return loader.load()(opponent)
        raise CasinoError(f"install casino-env to play against {shown(opponent)}")
    return check_agent(opponent)


def is_agent(agent: Any) -> bool:
    ways = ("choose", "act_batch", "act_with_state")
    return not isinstance(agent, type) and any(hasattr(agent, way) for way in ways)


def check_agent(agent: Any) -> Any:
    """``agent``, if it is one."""
    if not is_agent(agent):
        raise CasinoError(
            "an agent is an object with choose(view) or act_batch(observations, masks), or with"
            f" initial_state and act_with_state, unlike {shown(agent)}"
        )
    if hasattr(agent, "act_with_state") and not hasattr(agent, "initial_state"):
        raise CasinoError("an agent with act_with_state needs initial_state(count) too")
    return agent


def encoding_of(agent: Any, fallback: Encoding | None = None) -> Any:
    """The encoding in which an agent is asked for actions: its own, or else the environment's."""
    return getattr(agent, "encoding", fallback)


def is_recurrent(agent: Any, encoding: Encoding | None = None) -> bool:
    """Whether an agent is asked through ``act_with_state``."""
    return hasattr(agent, "act_with_state") and encoding_of(agent, encoding) is not None


def plays_batches(agent: Any, encoding: Encoding | None = None) -> bool:
    """Whether an agent chooses for many games in one call, and so is never given a ``View``."""
    return is_recurrent(agent, encoding) or _has_batch_call(agent, encoding)


def _has_batch_call(agent: Any, encoding: Encoding | None) -> bool:
    if isinstance(agent, BatchAgent):
        return type(agent).choose is BatchAgent.choose
    return hasattr(agent, "act_batch") and encoding_of(agent, encoding) is not None


def choose_all(agent: Any, views: Views, encoding: Encoding | None = None) -> Array:
    """A legal packed move for each view, or ``ChoiceFailed``. It keeps no recurrent state.

    ``encoding`` serves an agent that has none of its own.
    """
    if not _has_batch_call(agent, encoding):
        return _choose_each(agent, views)
    try:
        if isinstance(agent, BatchAgent):
            return agent._choose_all(views)
        own = encoding_of(agent, encoding).with_rules(views.rules)
        return moves_by_actions(own, views, lambda seen, masks, _: agent.act_batch(seen, masks))
    except ChoiceFailed:  # it knows its view, or that no view is to blame
        raise
    except Exception as error:
        index = 0 if len(views) == 1 else getattr(error, "game", None)
        if index is None:
            index = _first_to_fail(agent, views, encoding)
        raise ChoiceFailed(cause(error), int(index)) from error


def choose_one(agent: Any, view: View) -> Move:
    """Any kind of agent's move, which is legal, or else ``ChoiceFailed``."""
    return unpack(int(choose_all(agent, Views.of_view(view))[0]))


def failure_cause(error: Exception) -> str:
    """Why asking an agent failed, be it through ``choose_all`` or not."""
    return str(error) if isinstance(error, ChoiceFailed) else cause(error)


def _first_to_fail(agent: Any, views: Views, encoding: Encoding | None) -> int:
    """Which view a batch failed on, found by asking about each alone."""
    for index, view in enumerate(views):
        try:
            choose_all(agent, Views.of_view(view), encoding)
        except ChoiceFailed:
            return index
    return 0


def check_chooses(agent: Any) -> None:
    """Refuse an agent that cannot be asked about a ``View``, where nothing else will serve."""
    if not hasattr(agent, "choose"):
        if is_recurrent(agent):
            raise CasinoError("a recurrent agent cannot be asked about a position alone")
        method = "act_batch" if hasattr(agent, "act_batch") else "act_with_state"
        raise CasinoError(f"an agent with {method} alone needs an `encoding` attribute")


def _choose_each(agent: Any, views: Views) -> Array:
    check_chooses(agent)
    moves = np.empty(len(views), np.int64)
    for index, view in enumerate(views):
        try:
            moves[index] = view._checked(agent.choose(view))
        except Exception as error:
            raise ChoiceFailed(cause(error), index) from error
    return moves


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
        parts = views.split(_VIEWS_A_CALL)
        return Odds.joined([(first, agent._odds_all(part)) for first, part in parts])
    except Exception as error:
        raise ChoiceFailed(cause(error), _first_to_fail(agent, views, encoding)) from error


def _ask_each(agent: Any, views: Views) -> Odds:
    games: list[int] = []
    moves: list[int] = []
    chances: list[float] = []
    for index, view in enumerate(views):
        try:
            odds = _checked_policy(view, agent.policy(view))
        except Exception as error:
            raise ChoiceFailed(cause(error), index) from error
        games += [index] * len(odds)
        moves += odds.keys()
        chances += odds.values()
    return Odds(np.array(games), np.array(moves), np.array(chances))


def _checked_policy(view: View, given: Any) -> dict[int, float]:
    """What an agent's ``policy`` gave, by packed move, and scaled to add up to exactly 1."""
    has_chances = isinstance(given, Mapping) and all(chance >= 0 for chance in given.values())
    total = math.fsum(given.values()) if has_chances else 0.0
    if abs(total - 1) >= TOLERANCE:
        raise CasinoError(
            f"policy() must map moves to probabilities that add up to 1, not {shown(given)}"
        )
    odds: dict[int, float] = defaultdict(float)
    for move, chance in given.items():
        if chance > 0:
            odds[view._checked(move)] += float(chance) / total
    return odds
