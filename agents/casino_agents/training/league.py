"""Who a learner plays with: itself, its past selves and other agents."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from casino_agents.networks.agents import agent_of
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import load
from casino_agents.training.config import TrainConfig
from casino_agents.training.networks.choice import NetworkSettings, check_network
from casino_agents.training.settings import NONE, PAST, SELF_PLAY, setting
from casino_env import CasinoError, Rules
from casino_env.players.agents import BatchAgent, DelegatingAgent, generator
from casino_env.support.checks import Array, integer

POOL_SIZE = 8
_MAX_ROLLOUT = 1 << 21  # steps, which take about 7 GB


class LeagueSettings(NetworkSettings):
    """The settings of the algorithms that learn from a batch of games, played in a league."""

    agent_settings: ClassVar[tuple[str, ...]] = ("init", "partner")

    partner: str = setting(NONE, "In teams, who plays beside the learner.")
    games: int = setting(256, "The games played at once.", (1, 65_536))
    rollout: int = setting(16, "Their steps between updates.", (2, 65_536))
    minibatch: int = setting(512, "The moves in a gradient step.", (2, _MAX_ROLLOUT))
    learning_rate: float = setting(0.002, "Adam's, which falls linearly to 0.", (1e-12, 1))
    gamma: float = setting(1.0, "The discount for each of a seat's own actions.", (0, 1))


def check_league(config: TrainConfig) -> None:
    """Refuse any of those settings that do not go together."""
    integer("games times rollout", config.games * config.rollout, 2, _MAX_ROLLOUT)
    if config.partner != NONE and not config.game_rules().teams:
        raise CasinoError(f"a partner needs rules with teams, unlike {config.game_rules()}")
    check_network(config)


class PastSelves(DelegatingAgent):
    """Up to ``size`` networks from across a run, of which the one drawn last plays."""

    def __init__(self, size: int, *, sample: bool) -> None:
        self._size = size
        self._sample = sample
        self.networks: list[StoredNetwork] = []
        self._rng = generator(0)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def renew(self, learner: StoredNetwork, progress: float) -> None:
        """Keep the learner if the run has reached the next place, and draw who plays."""
        if len(self.networks) <= progress * self._size:
            self.networks = [*self.networks, learner][-self._size :]
        network = self.networks[self._rng.integers(len(self.networks))]
        self._playing = agent_of(network, sample=self._sample, seed=int(self._rng.integers(2**63)))

    def _agent_for(self, rules: Rules) -> BatchAgent:
        return self._playing


class League:
    """A config's opponents and partner. With ``sample``, copies of the learner draw their moves.

    ``self`` takes its share of the games, in which the learner plays and learns from every seat.
    With a partner it has no such games, and a copy of it plays the other seats.
    """

    def __init__(self, config: TrainConfig, seed: int, *, sample: bool) -> None:
        self._config = config
        weights = config.opponent_weights()
        if past_share := getattr(config, "pool_share", 0):
            weights = {SELF_PLAY: 1 - past_share, PAST: past_share}
        self._past = PastSelves(getattr(config, "pool_size", POOL_SIZE), sample=sample)
        self._present = PastSelves(1, sample=sample)
        self._in_use: set[str] = set()
        self._past.reseed(seed)
        total = sum(weights.values())
        if config.partner == NONE:
            weights.pop(SELF_PLAY, None)
        self.against = min(math.ceil(sum(weights.values()) / total * config.games), config.games)
        """How many of the games have other players than the learner."""
        pool = {self._agent(spec): weight for spec, weight in weights.items() if weight}
        self.opponent = next(iter(pool)) if len(pool) == 1 else pool
        self.partner = None if config.partner == NONE else self._agent(config.partner)

    def _agent(self, spec: str) -> Any:
        self._in_use.add(spec)
        if spec in (SELF_PLAY, PAST):
            return self._past if spec == PAST else self._present
        return load(spec, allow_pickle=self._config.allow_pickle)

    def renew(self, learner: Callable[[], StoredNetwork], steps: int) -> None:
        """Bring the copies up to date. This comes before the first game and each rollout."""
        if PAST in self._in_use:
            self._past.renew(learner(), steps / max(self._config.steps, 1))
        if SELF_PLAY in self._in_use:
            self._present.renew(learner(), 1.0)

    def state(self) -> dict[str, Array]:
        """The weights of the past selves."""
        return {
            f"pool.{index}.{name}": array
            for index, network in enumerate(self._past.networks)
            for name, array in network.weights.items()
        }

    def restore(self, state: dict[str, Array], like: StoredNetwork) -> None:
        """Take up what :meth:`state` gave."""
        networks = self._past.networks = []
        while (prefix := f"pool.{len(networks)}.") + next(iter(like.weights)) in state:
            weights = {name: np.array(state[prefix + name]) for name in like.weights}
            networks.append(replace(like, weights=weights))
