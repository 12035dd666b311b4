"""Agents as the environments need them, and the two that are compiled into the engine."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from casino_env._batch.acting import move_odds
from casino_env._batch.views import Views
from casino_env._kernels.entries import agent_calls
from casino_env._model.packing import unpack
from casino_env._support.arrays import Array
from casino_env._support.checks import seed_bits
from casino_env.encoding import Encoding
from casino_env.moves import Move
from casino_env.rules import Rules
from casino_env.view import View

_STEPS = Encoding(Rules(), "steps")


def generator(seed: Any) -> np.random.Generator:
    """A random stream from a user's seed."""
    return np.random.default_rng(seed_bits(seed) % 2**64)


class BatchAgent(ABC):
    """An agent that can choose for many games in one call. Its moves are always legal."""

    @abstractmethod
    def _choose_all(self, views: Views) -> Array:
        """A packed move for each view."""

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        return unpack(int(self._choose_all(Views.of_view(view))[0]))

    def policy(self, view: View) -> dict[Move, float]:
        """The probability of each move that it may make."""
        return {self.choose(view): 1.0}

    def reseed(self, seed: int | None) -> None:  # noqa: B027 - most agents draw nothing
        """Begin a new random stream."""


class RandomAgent(BatchAgent):
    """A uniform choice of card and verb, then a random legal completion."""

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def _choose_all(self, views: Views) -> Array:
        seeds = self._rng.bit_generator.random_raw(len(views)).view(np.int64)
        moves = np.empty(len(views), np.int64)
        agent_calls.random_moves(views.rule_tables, views.states, seeds, moves)
        return moves

    def policy(self, view: View) -> dict[Move, float]:
        steps = _STEPS.with_rules(view.rules)
        return move_odds(steps, view, lambda _, masks: masks / masks.sum(axis=1, keepdims=True))


class GreedyAgent(BatchAgent):
    """The richest capture, or else the cheapest trail. Fixed for good: see docs/agents.md."""

    def _choose_all(self, views: Views) -> Array:
        moves = np.empty(len(views), np.int64)
        agent_calls.greedy_moves(views.rule_tables, views.states, moves)
        return moves
