"""Agents as the environments need them, and the two that are compiled into the engine."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from casino_env.encoding import Encoding
from casino_env.engine.entries import batch_calls
from casino_env.engine.packing import unpack
from casino_env.game import View
from casino_env.moves import Move
from casino_env.players.views import Odds, Views, move_odds, moves_by_actions
from casino_env.rules import Rules
from casino_env.support.checks import Array, seed_bits

_STEPS = Encoding(Rules(), "steps")


def generator(seed: Any) -> np.random.Generator:
    """A random stream from a user's seed."""
    return np.random.default_rng(seed_bits(seed) % 2**64)


class BatchAgent(ABC):
    """An agent that can choose for many games in one call. Its moves are always legal."""

    @abstractmethod
    def _choose_all(self, views: Views) -> Array:
        """A packed move for each view."""

    def _odds_all(self, views: Views) -> Odds:
        """The moves that it may make in each view."""
        return Odds.certain(self._choose_all(views))

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        return unpack(int(self._choose_all(Views.of_view(view))[0]))

    def policy(self, view: View) -> dict[Move, float]:
        """The probability of each move that it may make."""
        return {self.choose(view): 1.0}

    def reseed(self, seed: int | None) -> None:  # noqa: B027 - most agents draw nothing
        """Begin a new random stream."""


class MixingAgent(BatchAgent):
    """An agent that may draw its moves, and whose ``_odds_all`` gives their real chances."""

    def policy(self, view: View) -> dict[Move, float]:
        _, moves, chances = self._odds_all(Views.of_view(view))
        return dict(zip(map(unpack, moves.tolist()), chances.tolist(), strict=True))


class ActingAgent(MixingAgent):
    """An agent that makes its moves by taking the actions of an encoding."""

    @abstractmethod
    def _encoding_for(self, rules: Rules) -> Encoding:
        """The encoding in which it plays some rules."""

    @abstractmethod
    def act_batch(self, observations: Any, masks: Any) -> Array:
        """An action for each game, from games × values and games × actions."""

    @abstractmethod
    def _odds(self, observations: Array, masks: Array) -> Array:
        """Games × actions: the probability that ``act_batch`` takes each."""

    def _choose_all(self, views: Views) -> Array:
        encoding = self._encoding_for(views.rules)
        return moves_by_actions(encoding, views, lambda seen, masks, _: self.act_batch(seen, masks))

    def _odds_all(self, views: Views) -> Odds:
        return move_odds(self._encoding_for(views.rules), views, self._odds)


class DelegatingAgent(MixingAgent):
    """An agent that leaves each choice to another."""

    @abstractmethod
    def _agent_for(self, rules: Rules) -> BatchAgent:
        """The agent that plays some rules now."""

    def _choose_all(self, views: Views) -> Array:
        return self._agent_for(views.rules)._choose_all(views)

    def _odds_all(self, views: Views) -> Odds:
        return self._agent_for(views.rules)._odds_all(views)


class RandomAgent(MixingAgent):
    """A uniform choice of card and verb, then a random legal completion."""

    remembers = "deal"

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def _seeds(self, count: int) -> Array:
        return self._rng.bit_generator.random_raw(count).view(np.int64)

    def _choose_all(self, views: Views) -> Array:
        moves = np.empty(len(views), np.int64)
        batch_calls.random_moves(views.rule_tables, views.states, self._seeds(len(views)), moves)
        return moves

    def _odds_all(self, views: Views) -> Odds:
        steps = _STEPS.with_rules(views.rules)
        return move_odds(steps, views, lambda _, masks: masks / masks.sum(axis=1, keepdims=True))


class GreedyAgent(BatchAgent):
    """The richest capture, or else the cheapest trail. Fixed for good: see docs/agents.md."""

    remembers = "deal"

    def _choose_all(self, views: Views) -> Array:
        moves = np.empty(len(views), np.int64)
        batch_calls.greedy_moves(views.rule_tables, views.states, moves)
        return moves
