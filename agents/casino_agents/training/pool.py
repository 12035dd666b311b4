"""A learner's past selves, as its opponent."""

import numpy as np

from casino_agents.neural import Network, NetworkAgent
from casino_env import Rules
from casino_env._batch.agents import DelegatingAgent, generator
from casino_env._support.arrays import Array

__all__: list[str] = []


class Pool(DelegatingAgent):
    """Up to ``size`` networks from across a run, of which the one drawn last plays."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._networks: list[Network] = []
        self._rng = generator(0)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def renew(self, learner: Network, progress: float) -> None:
        """Keep the learner if the run has reached the next place, and draw who plays."""
        if len(self._networks) <= progress * self._size:
            self._networks = [*self._networks, learner][-self._size :]
        network = self._networks[self._rng.integers(len(self._networks))]
        self._playing = NetworkAgent(network, sample=True, seed=int(self._rng.integers(2**63)))

    def _agent_for(self, rules: Rules) -> NetworkAgent:
        return self._playing

    def state(self) -> dict[str, Array]:
        """The weights of all."""
        return {
            f"pool.{index}.{name}": array
            for index, network in enumerate(self._networks)
            for name, array in network.weights.items()
        }

    def restore(self, state: dict[str, Array], like: Network) -> None:
        """Take up what :meth:`state` gave."""
        self._networks = []
        while f"pool.{len(self._networks)}.summary.weight" in state:
            prefix = f"pool.{len(self._networks)}."
            weights = {name: np.array(state[prefix + name]) for name in like.weights}
            self._networks.append(Network(weights, like.encoding))
