"""Who a learner plays against: itself, its past selves and other agents."""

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

PAST_SELVES = 8
_MAX_ROLLOUT = 1 << 21  # steps, which may take 7 GB


class LeagueSettings(NetworkSettings):
    """The settings of the algorithms that learn from a batch of games, played in a league."""

    agent_settings: ClassVar[tuple[str, ...]] = ("init", "partner")

    partner: str = setting(NONE, "In teams, who plays beside the learner.")
    games: int = setting(256, "The games played at once.", (1, 65_536))
    rollout: int = setting(16, "Each game's actions between updates.", (2, 65_536))
    minibatch: int = setting(512, "The moves in a gradient step.", (2, _MAX_ROLLOUT))
    learning_rate: float = setting(0.002, "Adam's, which falls linearly to 0.", (1e-12, 1))
    gamma: float = setting(1.0, "The discount for each of a seat's own actions.", (0, 1))


def check_league(config: TrainConfig) -> None:
    """Refuse any of those settings that do not go together."""
    integer("games times rollout", config.games * config.rollout, 2, _MAX_ROLLOUT)
    for rules in config.all_rules():
        if config.partner != NONE and not rules.teams:
            raise CasinoError(f"a partner needs rules with teams, unlike {rules}")
    check_network(config)


class _Selves:
    """Up to ``size`` networks from across a run, of which the one drawn last plays."""

    def __init__(self, size: int, *, sample: bool) -> None:
        self._size = size
        self._sample = sample
        self.networks: list[StoredNetwork] = []
        self._rng = generator(0)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def renew(self, learner: StoredNetwork, progress: float) -> None:
        """Keep the learner whenever another ``1 / size`` of the run is done, and draw who plays."""
        if len(self.networks) <= progress * self._size:
            self.networks = [*self.networks, learner][-self._size :]
        self._drawn = int(self._rng.integers(len(self.networks)))
        self._playing = self._agent(self._drawn)

    def _agent(self, index: int) -> Any:
        seed = int(self._rng.integers(2**63))
        return agent_of(self.networks[index], sample=self._sample, seed=seed)


class PastSelves(_Selves, DelegatingAgent):
    """Those of a network without a memory."""

    def _agent_for(self, rules: Rules) -> BatchAgent:
        return self._playing  # type: ignore[no-any-return]


class RecurrentPastSelves(_Selves):
    """One network cannot read another's memory, so each self plays its episodes to their ends.

    A state is the index of that self, and then its memory.
    """

    def __init__(self, size: int, like: Any, *, sample: bool) -> None:
        super().__init__(size, sample=sample)
        self.encoding = like.encoding
        self._drawn = 0
        self._playing = agent_of(like)  # until the first is kept
        self._shape = like.initial_state(1).shape[1:]

    def initial_state(self, count: int) -> Array:
        memories = self._playing.initial_state(count).reshape(count, math.prod(self._shape))
        return np.column_stack([np.full(count, self._drawn, np.float32), memories])

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, ...]:
        actions = np.zeros(len(states), np.int64)
        states = states.copy()
        for index in np.unique(states[:, 0]):
            own = states[:, 0] == index
            actions[own], memories = self._agent(int(index)).act_with_state(
                observations[own], masks[own], states[own, 1:].reshape(-1, *self._shape)
            )
            states[own, 1:] = memories.reshape(len(memories), -1)
        return actions, states


class League:
    """A config's opponents and partner. With ``sample``, copies of the learner draw their moves.

    ``self`` takes its share of the games, in which the learner plays and learns from every seat.
    With a partner it has no such games, and a copy of it plays the other seats.
    """

    def __init__(
        self, config: TrainConfig, seed: int, learner: Callable[[], StoredNetwork], *, sample: bool
    ) -> None:
        self._config = config
        self._learner = learner
        weights = config.opponent_weights()
        if past_share := getattr(config, "pool_share", 0):
            weights = {SELF_PLAY: 1 - past_share, PAST: past_share}
        self._past = self._selves(getattr(config, "pool_size", PAST_SELVES), sample)
        self._present = self._selves(1, sample)
        self._in_use: set[str] = set()
        self._past.reseed(seed)
        total = sum(weights.values())
        if config.partner == NONE:
            weights.pop(SELF_PLAY, None)
        self.against = min(math.ceil(sum(weights.values()) / total * config.games), config.games)
        """How many of the games have other players than the learner."""
        agents = {self._agent(spec): weight for spec, weight in weights.items() if weight}
        self.opponent = next(iter(agents)) if len(agents) == 1 else agents
        self.partner = None if config.partner == NONE else self._agent(config.partner)

    def _selves(self, size: int, sample: bool) -> _Selves:
        network = self._learner()
        if network.is_recurrent:
            return RecurrentPastSelves(size, network, sample=sample)
        return PastSelves(size, sample=sample)

    def _agent(self, spec: str) -> Any:
        self._in_use.add(spec)
        if spec in (SELF_PLAY, PAST):
            return self._past if spec == PAST else self._present
        return load(spec, allow_pickle=self._config.allow_pickle)

    def renew(self, steps: int) -> None:
        """Bring the copies up to date. This comes before the first game and each rollout."""
        if PAST in self._in_use:
            self._past.renew(self._learner(), steps / max(self._config.steps, 1))
        if SELF_PLAY in self._in_use:
            self._present.renew(self._learner(), 1.0)

    def state(self) -> dict[str, Array]:
        """The weights of the past selves."""
        return {
            f"pool.{index}.{name}": array
            for index, network in enumerate(self._past.networks)
            for name, array in network.weights.items()
        }

    def restore(self, state: dict[str, Array]) -> None:
        """Take up what :meth:`state` gave."""
        like = self._learner()
        networks: list[StoredNetwork] = []
        first_name = next(iter(like.weights))
        while f"pool.{len(networks)}.{first_name}" in state:
            prefix = f"pool.{len(networks)}."
            weights = {name: np.array(state[prefix + name]) for name in like.weights}
            networks.append(replace(like, weights=weights))
        self._past.networks = networks
