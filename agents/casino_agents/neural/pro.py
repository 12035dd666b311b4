"""``pro``: the shipped networks that learned from their own search."""

import functools
import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.neural.agent import NetworkAgent, WholeNetworkAgent
from casino_agents.neural.deals import DealNetwork
from casino_agents.neural.shipped import WEIGHTS, ShippedAgent, nearest_name
from casino_agents.neural.stored import StoredNetwork
from casino_agents.observations import as_batch, as_counts, mismatch, not_readable
from casino_env import Rules
from casino_env._batch.agents import DelegatingAgent

_NAMES = ("classic-2", "finnish-2")


@functools.cache
def pro_networks() -> dict[str, DealNetwork]:
    return {name: DealNetwork.load(WEIGHTS / "pro" / f"{name}.safetensors") for name in _NAMES}


@functools.lru_cache(maxsize=256)
def pro_name(rules: Rules) -> str | None:
    """Which network plays some rules, if one can read them and none of ``net``'s is nearer."""
    if (name := nearest_name(rules)) not in _NAMES or rules.players != 2:
        return None
    trained = pro_networks()[name].encoding
    if rules.hand_size != trained.rules.hand_size or rules._is_beyond_casino:
        return None
    has_its_layout = dict(trained.with_rules(rules).layout) == dict(trained.layout)
    return name if has_its_layout else None


class ProAgent(DelegatingAgent):
    """Plays two-player ``finnish`` and ``classic``, and rules like them. Others are ``net``'s."""

    name = "pro"
    remembers = "deal"

    def __init__(self, *, sample: bool = False, seed: int | None = None) -> None:
        self._agents = {
            name: WholeNetworkAgent(network, sample=sample, seed=seed)
            for name, network in pro_networks().items()
        }
        self._net = ShippedAgent(sample=sample, seed=seed)
        self._sample = sample
        hashes = "".join(each.sha256 or "" for each in pro_networks().values()) + self._net.sha256
        self.sha256 = hashlib.sha256(hashes.encode()).hexdigest()

    def reseed(self, seed: int | None) -> None:
        for agent in (*self._agents.values(), self._net):
            agent.reseed(seed)

    def _agent_for(self, rules: Rules) -> WholeNetworkAgent | NetworkAgent:
        if name := pro_name(rules):
            return self._agents[name]
        return self._net._agent_for(rules)

    def _stand_in(self, rules: Rules) -> str | None:
        if pro_name(rules):
            return None
        return "net:sample=true" if self._sample else "net"

    def network_for(self, rules: Rules) -> StoredNetwork:
        """The network that plays these rules. Its ``about`` says how it was made."""
        return self._agent_for(rules).network

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each of a batch in the default ``menu``, with ``history="deal"``."""
        observations, masks = as_batch(observations, masks)
        observations = as_counts(observations)
        for agent in self._agents.values():
            if not mismatch(agent.encoding, observations, masks):
                return agent._act(observations, masks)
        raise not_readable(
            self.name,
            'they are not all of two-player finnish or classic, with actions="menu" and'
            ' history="deal"',
        )
