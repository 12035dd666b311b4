"""``net``: the networks that ship inside the package."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.neural.agent import NetworkAgent
from casino_agents.neural.network import Network
from casino_env import CasinoError, Rules
from casino_env._batch.agents import DelegatingAgent

__all__: list[str] = []

WEIGHTS = Path(__file__).parent / "weights"


@functools.cache
def shipped_networks() -> tuple[Network, ...]:
    if not (paths := sorted(WEIGHTS.glob("*.safetensors"))):
        raise CasinoError(f"this installation lacks its networks in {WEIGHTS}: install it again")
    return tuple(map(Network.load, paths))


@functools.lru_cache(maxsize=256)
def _nearest(rules: Rules) -> int:
    """Which network's rules are most alike: by card values, then seats, then building."""

    def likeness(index: int) -> tuple[bool, ...]:
        trained = shipped_networks()[index].encoding.rules
        fields = ("hand_values", "players", "building")
        return tuple(getattr(trained, name) == getattr(rules, name) for name in fields)

    return max(range(len(shipped_networks())), key=likeness)


class ShippedAgent(DelegatingAgent):
    """Plays with whichever shipped network was trained on the nearest rules."""

    name = "net"
    remembers = "deal"

    def __init__(self, *, sample: bool = False, seed: int | None = None) -> None:
        networks = shipped_networks()
        self._agents = [NetworkAgent(network, sample=sample, seed=seed) for network in networks]
        hashes = "".join(network.sha256 or "" for network in networks)
        self.sha256 = hashlib.sha256(hashes.encode()).hexdigest()

    def reseed(self, seed: int | None) -> None:
        for agent in self._agents:
            agent.reseed(seed)

    def _agent_for(self, rules: Rules) -> NetworkAgent:
        return self._agents[_nearest(rules)]

    def network_for(self, rules: Rules) -> Network:
        """The network that plays these rules. Its ``about`` says how it was made."""
        return self._agent_for(rules).network

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each of a batch in the default ``menu``, whose size tells the game."""
        for agent in self._agents:
            if agent.encoding.layout.size == np.shape(observations)[-1]:
                return agent.act_batch(observations, masks)
        raise CasinoError("no shipped network reads these observations: give choose() a view")
