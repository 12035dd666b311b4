"""What an agent is, and the base of those that act on observations."""

from abc import abstractmethod
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from casino_env import Encoding, Move, Rules, View
from casino_env._batch.agents import ActingAgent, generator
from casino_env._support.arrays import Array
from casino_env._support.checks import flag

__all__: list[str] = []


@runtime_checkable
class Agent(Protocol):
    """Anything with ``choose``. docs/agents.md lists the optional methods."""

    def choose(self, view: View) -> Move | str:
        """The move to make, in a view of the seat to move."""


class ObservingAgent(ActingAgent):
    """An agent that weighs the actions of an encoding, and takes the likeliest or samples one."""

    trained_rules: Rules | None = None
    """The game that it learned, if it learned one."""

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

    @abstractmethod
    def _weights(self, observations: Array, masks: Array) -> Array:
        """A weight for each action: 0 for a masked one, and not 0 for all."""

    def _odds(self, observations: Array, masks: Array) -> Array:
        weights = self._weights(observations, masks).astype(np.float64)
        if self._sample:
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))
        return np.asarray(np.arange(weights.shape[1]) == weights.argmax(axis=1)[:, None])

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each observation and mask of a batch in this agent's ``encoding``."""
        weights = self._weights(np.asarray(observations), np.asarray(masks))
        if self._sample:  # the first of a race of exponential clocks is a sample
            weights = weights / self._rng.standard_exponential(weights.shape)
        return np.asarray(weights.argmax(axis=1), np.int64)

    def _encoding_for(self, rules: Rules) -> Encoding:
        return self.encoding.with_rules(rules)
