"""``net`` and ``pro``: the networks that ship inside the package."""

import copy
import functools
import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casino_agents.agent import sampling
from casino_agents.networks.agents import NetworkAgent
from casino_agents.networks.registry import built_in_network
from casino_agents.networks.storage import StoredNetwork
from casino_agents.observations import (
    Checker,
    as_batch,
    as_counts,
    checker_of,
    mismatch,
    not_readable,
)
from casino_env import CasinoError, Rules
from casino_env.players.agents import DelegatingAgent

WEIGHTS = Path(__file__).parent / "weights"
# The fields by which a network is chosen for some rules, the most important first.
_LIKENESS = ("lowest_wins", "hand_values", "players", "building", "hand_size", "card_points")
_READ_BY_PRO = ("hand_size", "is_beyond_casino", "capture", "lowest_wins")


@functools.cache
def shipped_networks(agent: str) -> dict[str, StoredNetwork]:
    """Those of ``net`` or of ``pro``, by their names, such as ``classic-2``."""
    paths = sorted((WEIGHTS / "pro" if agent == "pro" else WEIGHTS).glob("*.safetensors"))
    if not paths:
        raise CasinoError(f"this installation lacks its networks in {WEIGHTS}: install it again")
    return {path.stem: built_in_network(path) for path in paths}


@functools.lru_cache(maxsize=256)
def nearest_name(rules: Rules) -> str:
    """Which network's rules are most alike. Those of the wider family play only its games."""

    def likeness(name: str) -> tuple[bool, ...]:
        trained = shipped_networks("net")[name].encoding.rules
        same = (getattr(trained, field) == getattr(rules, field) for field in _LIKENESS)
        may_play = rules.is_beyond_casino or not trained.is_beyond_casino
        return may_play, *same

    return max(shipped_networks("net"), key=likeness)


@functools.lru_cache(maxsize=256)
def _readers_of(size: int, actions: int) -> dict[str, Checker]:
    """The networks whose games have observations of some sizes, each with its checker."""
    networks = shipped_networks("net")
    encodings = {name: each.encoding_like(size, actions) for name, each in networks.items()}
    return {name: checker_of(each) for name, each in encodings.items() if each.layout.size == size}


class ShippedAgent(DelegatingAgent):
    """Plays with whichever shipped network was trained on the nearest rules."""

    name = "net"
    remembers = "deal"
    _owners: tuple[str, ...] = ("net",)  # whose networks it plays

    def __init__(self, *, sample: bool = False, seed: int | None = None) -> None:
        self._agents = {
            (owner, name): NetworkAgent(network, sample=sample, seed=seed)
            for owner in self._owners
            for name, network in shipped_networks(owner).items()
        }
        hashes = "".join(agent.sha256 or "" for agent in self._agents.values())
        self.sha256 = hashlib.sha256(hashes.encode()).hexdigest()

    def reseed(self, seed: int | None) -> None:
        for agent in self._agents.values():
            agent.reseed(seed)

    def _sampling(self) -> Self:
        twin = copy.copy(self)
        twin._agents = {name: sampling(agent) for name, agent in self._agents.items()}
        return twin

    def _agent_for(self, rules: Rules) -> NetworkAgent:
        return self._agents["net", nearest_name(rules)]

    def network_for(self, rules: Rules) -> StoredNetwork:
        """The network that plays these rules. Its ``about`` says how it was made."""
        return self._agent_for(rules).network

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each of a batch in the ``menu``, by the network of the game it shows."""
        observations, masks = as_batch(observations, masks)
        observations = as_counts(observations)
        for name, checker in _readers_of(observations.shape[1], masks.shape[1]).items():
            if not checker.mismatch(observations, masks):
                return self._agents["net", name]._act(observations, masks)
        raise not_readable(
            self.name,
            'they are not all of one game that it has a network for, with actions="menu" and'
            " lookahead",
        )


@functools.lru_cache(maxsize=256)
def pro_name(rules: Rules) -> str | None:
    """Which network plays some rules, if one can read them and none of ``net``'s is nearer."""
    name = nearest_name(rules)
    if name not in shipped_networks("pro") or rules.players != 2:
        return None
    trained = shipped_networks("pro")[name].encoding
    if any(getattr(rules, field) != getattr(trained.rules, field) for field in _READ_BY_PRO):
        return None
    has_its_layout = dict(trained.with_rules(rules).layout) == dict(trained.layout)
    return name if has_its_layout else None


class ProAgent(ShippedAgent):
    """Plays the games of two that it has a network for, and rules like them. Others are net's."""

    name = "pro"
    _owners = ("pro", "net")

    def _agent_for(self, rules: Rules) -> NetworkAgent:
        return self._agents["pro" if pro_name(rules) else "net", nearest_name(rules)]

    def _stand_in(self, rules: Rules) -> str | None:
        if pro_name(rules):
            return None
        return "net:sample=true" if self._agent_for(rules)._sample else "net"

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each of a batch in the default ``menu``, with ``history="deal"``."""
        observations, masks = as_batch(observations, masks)
        observations = as_counts(observations)
        for name, network in shipped_networks("pro").items():
            if not mismatch(network.encoding, observations, masks):
                return self._agents["pro", name]._act(observations, masks)
        raise not_readable(
            self.name,
            'they are not all of one game that it has a network for, with actions="menu" and'
            ' history="deal"',
        )
