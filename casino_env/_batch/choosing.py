"""Asking any kind of agent for its moves in many games."""

import os
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from casino_env._batch.acting import moves_by_actions
from casino_env._batch.agents import BatchAgent, GreedyAgent, RandomAgent
from casino_env._batch.views import Views
from casino_env._model.packing import unpack
from casino_env._model.position import Past
from casino_env._support.arrays import Array
from casino_env._support.checks import cause, shown
from casino_env.encoding import Encoding
from casino_env.errors import AgentError, CasinoError
from casino_env.moves import Move
from casino_env.view import View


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


def check_agent(agent: Any) -> Any:
    """``agent``, if it is one."""
    if isinstance(agent, type) or not (hasattr(agent, "choose") or hasattr(agent, "act_batch")):
        raise CasinoError(
            f"an agent is an object with choose(view) or act_batch(observations, masks),"
            f" unlike {shown(agent)}"
        )
    return agent


def plays_batches(agent: Any, encoding: Encoding | None = None) -> bool:
    """Whether an agent chooses for many games in one call, and so is never shown a history."""
    if isinstance(agent, BatchAgent):
        return type(agent).choose is BatchAgent.choose
    return hasattr(agent, "act_batch") and (hasattr(agent, "encoding") or encoding is not None)


def choose_all(agent: Any, views: Views, encoding: Encoding | None = None) -> Array:
    """A legal packed move for each view, or ``ChoiceFailed``.

    ``act_batch`` is given the agent's own ``encoding`` if it has one, else the one passed.
    """
    if not plays_batches(agent, encoding):
        return _choose_each(agent, views)
    try:
        if isinstance(agent, BatchAgent):
            return agent._choose_all(views)
        own: Any = getattr(agent, "encoding", encoding)
        return moves_by_actions(own.with_rules(views.rules), views, agent.act_batch)
    except Exception as error:
        if len(views) == 1:
            raise ChoiceFailed(cause(error)) from error
        raise ChoiceFailed(cause(error), _culprit(agent, views, encoding, error)) from error


def choose_one(agent: Any, view: View) -> Move:
    """Any kind of agent's move, which is legal, or else ``ChoiceFailed``."""
    return unpack(int(choose_all(agent, Views.of_view(view))[0]))


def failure_cause(error: Exception) -> str:
    """Why asking an agent failed, be it through ``choose_all`` or not."""
    return str(error) if isinstance(error, ChoiceFailed) else cause(error)


def _culprit(agent: Any, views: Views, encoding: Encoding | None, error: Exception) -> int:
    """Which view a batch failed on: the one that the error names, or the first to fail alone."""
    if (game := getattr(error, "game", None)) is not None:
        return int(game)
    for index, view in enumerate(views):
        try:
            choose_all(agent, Views.of_view(view), encoding)
        except ChoiceFailed:
            return index
    return 0


def _choose_each(agent: Any, views: Views) -> Array:
    if not hasattr(agent, "choose"):
        raise CasinoError("an agent with act_batch alone needs an `encoding` attribute")
    moves = np.empty(len(views), np.int64)
    for index, view in enumerate(views):
        try:
            moves[index] = view._checked(agent.choose(view))
        except Exception as error:
            raise ChoiceFailed(cause(error), index) from error
    return moves


class Pasts:
    """The histories of games that kernels play, kept only if an agent or a record needs them."""

    def __init__(self, count: int, *, kept: bool) -> None:
        self._pasts = [Past([], [], []) for _ in range(count if kept else 0)]

    def of(self, game: int) -> Past:
        return self._pasts[game].copy() if self._pasts else Past([], [], [])

    def begin(self, game: int, past: Past) -> None:
        if self._pasts:
            self._pasts[game] = past.copy()

    def forget(self, games: Array) -> None:
        for game in games.tolist() if self._pasts else ():
            self._pasts[game] = Past([], [], [])

    def note(self, states: Array, games: Array, movers: Array, moves: Array) -> None:
        """Add a move just made to each of some games."""
        if not self._pasts:
            return
        columns = (column.tolist() for column in (games, movers, moves, states["finished"][games]))
        for game, mover, move, finished in zip(*columns, strict=True):
            past = self._pasts[game]
            past.note(move, mover, states[game : game + 1] if finished > len(past.rounds) else None)
