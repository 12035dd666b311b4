"""What an agent is, and the bases of those that act on observations."""

import copy
from abc import abstractmethod
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from casino_agents.observations import as_batch
from casino_env import CasinoError, Encoding, Move, Rules, View
from casino_env.players.agents import ActingAgent, generator
from casino_env.players.views import Views, moves_by_actions
from casino_env.support.checks import Array, flag

# Rounding differs with a row's place in its batch, and must not decide between equal moves.
TIED = 1e-4


@runtime_checkable
class Agent(Protocol):
    """Anything with ``choose``. docs/agents.md lists the optional methods."""

    def choose(self, view: View) -> Move | str:
        """The move to make, in a view of the seat to move."""


def finite(scores: Array) -> Array:
    """A network's scores. With a NaN among them, the first action would pass for its choice."""
    if not np.isfinite(scores).all():
        raise CasinoError(
            "the network scores a legal action as NaN or infinite, so it has no move to make:"
            " its training may have diverged, or it divides by an input that is 0"
        )
    return scores


def sampling(agent: Any) -> Any:
    """A network as ``sample=true`` makes it, whose policy tells more than its likeliest move.

    Any other agent is returned as it is.
    """
    return agent._sampling() if hasattr(agent, "_sampling") else agent


class ObservingAgent(ActingAgent):
    """An agent that weighs the actions of an encoding, and takes the likeliest or samples one."""

    trained_rules: Any = None
    """The ``Rules`` that it learned, if any, or a tuple of several."""

    def __init__(
        self, encoding: Encoding, *, sample: bool = False, seed: int | None = None
    ) -> None:
        self.encoding = encoding
        self._sample = flag("sample", sample)
        self.reseed(seed)

    @property
    def remembers(self) -> str:
        """How far back its play depends on the moves made: the ``deal`` or the ``round``."""
        return self.encoding.history or "deal"

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def _sampling(self) -> "ObservingAgent":
        twin = copy.copy(self)
        twin._sample = True
        return twin

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each observation and mask of a batch in this agent's ``encoding``."""
        return self._act(*self._checked(observations, masks))

    @abstractmethod
    def _weights(self, observations: Array, masks: Array) -> Array:
        """Games × actions: 0 for a masked action, and not 0 for all."""

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        """A user's batch as ``_weights`` takes it. One that it would misread is refused."""
        return as_batch(observations, masks)

    def _act(self, observations: Array, masks: Array) -> NDArray[np.int64]:
        """``act_batch`` for a batch that was made in ``_encoding_for`` some rules."""
        weights = self._weights(observations, masks)
        if np.isnan(weights).any():
            finite(weights[masks != 0])
        if self._sample:  # the first of a race of exponential clocks is a sample
            weights = weights / self._rng.standard_exponential(weights.shape)
        return np.asarray(weights.argmax(axis=1), np.int64)

    def _odds(self, observations: Array, masks: Array) -> Array:
        weights = finite(self._weights(observations, masks)).astype(np.float64)
        if self._sample:
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))
        return np.asarray(np.arange(weights.shape[1]) == weights.argmax(axis=1)[:, None])

    def _choose_all(self, views: Views) -> Array:
        is_overridden = type(self).act_batch is not ObservingAgent.act_batch
        act = self.act_batch if is_overridden else self._act
        encoding = self._encoding_for(views.rules)
        return moves_by_actions(encoding, views, lambda seen, masks, _: act(seen, masks))

    def _encoding_for(self, rules: Rules) -> Encoding:
        return self.encoding.with_rules(rules)


class ScoringAgent(ObservingAgent):
    """An agent that gives each legal action a logit."""

    @abstractmethod
    def _scores(self, observations: Array, legal: Array) -> Array:
        """A logit for each true flag of ``legal`` (games × actions), game by game."""

    def _weights(self, observations: Array, masks: Array) -> Array:
        """Each action's odds against the likeliest in its game."""
        legal = masks != 0
        odds: Array = legal.astype(np.float32)
        places = np.flatnonzero(legal)
        games = places // masks.shape[1]
        choices = np.bincount(games, minlength=len(masks))
        odds[choices == 0] = 1
        is_free = choices > 1  # a forced move needs no score
        if not is_free.any():
            return odds
        legal[~is_free] = False
        logits = finite(self._scores(observations, legal).astype(np.float32))
        counts = choices[is_free]
        gaps = logits - np.maximum.reduceat(logits, counts.cumsum() - counts).repeat(counts)
        odds.put(places[is_free[games]], np.where(gaps > -TIED, 1, np.exp(gaps)))
        return odds
