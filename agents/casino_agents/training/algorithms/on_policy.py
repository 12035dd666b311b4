"""What ``ppo`` and ``mmd`` share: a ``SelfPlayPPO`` as the trainer drives it."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from casino_agents.networks.agents import agent_of
from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.config import TrainConfig
from casino_agents.training.games import (
    HIDDEN_SIZE,
    League,
    LeagueSettings,
    check_league,
    training_games,
)
from casino_agents.training.networks.choice import scores_rows, start
from casino_agents.training.sb3.policy import ModulePolicy, MoveScoringPolicy
from casino_agents.training.sb3.self_play import SelfPlayPPO
from casino_agents.training.settings import setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError
from casino_env.support.checks import Array


class LeanBuffer(MaskableRolloutBuffer):
    """It gives the same minibatches as its base, without reordering all steps first."""

    def reset(self) -> None:
        kept = getattr(self, "observations", None)
        super().reset()
        if kept is not None:  # new memory would have to be mapped page by page
            self.observations = kept

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        order = np.random.permutation(self.buffer_size * self.n_envs)  # noqa: NPY002 - as seeded
        size = batch_size or len(order)
        for first in range(0, len(order), size):
            games, steps = np.divmod(order[first : first + size], self.buffer_size)
            columns = (
                self.observations,
                self.actions,
                self.values,
                self.log_probs,
                self.advantages,
                self.returns,
                self.action_masks,
            )
            yield MaskableRolloutBufferSamples(
                *(torch.from_numpy(column[steps, games]).to(self.device) for column in columns)
            )


class OnPolicySettings(LeagueSettings):
    epochs: int = setting(1, "How often each move is learned from.", (1, 1000))
    gae_lambda: float = setting(0.7, "The lambda of the advantages.", (0, 1))
    value_weight: float = setting(0.1, "The weight of the critic's loss.", (0, 100))


def check_on_policy(config: TrainConfig) -> None:
    """Refuse a last minibatch of one step, whose advantage cannot be normalised."""
    size = config.games * config.rollout
    if size % config.minibatch == 1:
        raise CasinoError(f"a minibatch of {config.minibatch} leaves one step of {size} alone")
    check_league(config)


class OnPolicyLearner:
    """One rollout and update at a time, from ``steps`` on. ``options`` go to the model."""

    reported: tuple[str, ...]
    """The model's logged figures that become metrics."""

    def __init__(
        self,
        config: TrainConfig,
        steps: int,
        kind: type[SelfPlayPPO],
        *,
        hidden: bool = False,
        **options: Any,
    ) -> None:
        self._config = config
        self.steps = steps
        self._first_steps = steps
        self._league = League(config, config.seed_at(steps), sample=True)
        self.env = training_games(config, self._league, hidden=hidden)
        self._callback: Any = None
        policy: Any = ModulePolicy
        layers: dict[str, Any] = {
            "module": (config.network, self.env.encoding, config.network_options)
        }
        if scores_rows(config):
            policy = MoveScoringPolicy
            layers = {"net_arch": config.layers, "hidden_size": HIDDEN_SIZE if hidden else 0}
        self.model: Any = kind(
            policy,
            self.env,
            learning_rate=lambda _: config.learning_rate * (1 - self._progress),
            n_steps=config.rollout,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            vf_coef=config.value_weight,
            policy_kwargs=layers,
            rollout_buffer_class=LeanBuffer,
            seed=config.seed_at(steps),
            device=config.device,
            **options,
        )
        self.model.set_logger(Logger(None, []))
        self._policy: Any = self.model.policy
        start(self._policy, config)

    @property
    def _progress(self) -> float:
        return float(min(self.steps / max(self._config.steps, 1), 1))  # a last rollout overshoots

    def update(self) -> dict[str, float]:
        """Play a rollout and learn from it. Give the metrics."""
        self._league.renew(self.network, self.steps)
        size = self._config.games * self._config.rollout
        while self.steps == self._first_steps + self.env.moves:  # a short one may finish no move
            self.model.learn(size, self._callback, None, reset_num_timesteps=False)
        self.steps = self._first_steps + self.env.moves
        logged = self.model.logger.name_to_value
        return {name: float(logged[f"train/{name}"]) for name in (*self.reported, "learning_rate")}

    def network(self) -> StoredNetwork:
        network: StoredNetwork = self._policy.to_network(self.env.encoding)
        return network

    def agent(self) -> Any:
        return agent_of(self.network(), sample=True)

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser's moments and any past selves."""
        return state_of(self._policy, self._policy.optimizer) | self._league.state()

    def restore(self, state: dict[str, Array]) -> None:
        self._league.restore(state, self.network())
        restore_into(self._policy, self._policy.optimizer, state)
