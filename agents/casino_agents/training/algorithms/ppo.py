"""PPO: ``SelfPlayPPO`` as the trainer drives it, with a pool and a teacher as options."""

from typing import Any

from stable_baselines3.common.logger import Logger

from casino_agents.neural import Network, NetworkAgent
from casino_agents.training.config import (
    SELF_PLAY,
    TrainConfig,
    check_ranges,
    check_rollouts,
    packaged_defaults,
)
from casino_agents.training.pool import Pool
from casino_agents.training.practice import HIDDEN_SIZE, practice_env
from casino_agents.training.sb3.policy import MoveScoringPolicy
from casino_agents.training.sb3.self_play import SelfPlayPPO
from casino_agents.training.teacher import Teacher
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError
from casino_env._support.arrays import Array

__all__: list[str] = []

_REPORTED = (
    "loss",
    "value_loss",
    "entropy_loss",
    "approx_kl",
    "clip_fraction",
    "explained_variance",
)


class PPOLearner:
    """PPO as the trainer drives it: one rollout and update at a time, from ``steps`` on."""

    defaults = packaged_defaults("ppo")

    @staticmethod
    def check(config: TrainConfig) -> None:
        check_rollouts(config)
        check_ranges(
            config, epochs=(1, 1000), gae_lambda=(0, 1), clip_range=(1e-6, 1), entropy=(0, 100),
            value_weight=(0, 100), pool_share=(0, 1), pool_size=(1, 64), teacher_share=(0, 1),
            teacher_weight=(0, 100),
        )  # fmt: skip
        if (size := config.games * config.rollout) % config.minibatch == 1:
            raise CasinoError(f"a minibatch of {config.minibatch} leaves one step of {size} alone")
        if config.pool_share and config.opponent != SELF_PLAY:
            raise CasinoError("pool_share is for self-play, so it goes with no other opponent")

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config, self.steps = config, steps
        seed, self._pool = config.seed_at(steps), Pool(config.pool_size)
        self._pool.reseed(seed)
        self.env = practice_env(config, self._pool, config.pool_share, hidden=config.hidden_critic)
        self._teacher = None
        if config.teacher_share:
            self._teacher = Teacher(config.teacher, self.env, config.teacher_share, seed)
        self.model = SelfPlayPPO(
            MoveScoringPolicy,
            self.env,
            learning_rate=lambda _: config.learning_rate * (1 - self.steps / max(config.steps, 1)),
            n_steps=config.rollout,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.entropy,
            vf_coef=config.value_weight,
            policy_kwargs={
                "net_arch": config.layers,
                "hidden_size": HIDDEN_SIZE * config.hidden_critic,
            },
            seed=seed,
            device=config.device,
        )
        self.model.set_logger(Logger(None, []))
        self._policy: Any = self.model.policy

    def update(self) -> dict[str, float]:
        """Play a rollout and learn from it. Give the metrics."""
        config = self._config
        if config.pool_share:
            self._pool.renew(self.network(), self.steps / max(config.steps, 1))
        size = config.games * config.rollout
        self.model.learn(size, self._teacher, None, reset_num_timesteps=False)  # type: ignore[arg-type]
        self.steps += size
        logged = self.model.logger.name_to_value
        metrics = {name: float(logged[f"train/{name}"]) for name in (*_REPORTED, "learning_rate")}
        if self._teacher:
            metrics["regret"] = self._teacher.teach(
                self._policy, config.teacher_weight, config.entropy
            )
        return metrics

    def network(self) -> Network:
        network: Network = self._policy.to_network(self.env.encoding)
        return network

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self.network(), sample=True)

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser's moments and the pool."""
        return state_of(self._policy, self._policy.optimizer) | self._pool.state()

    def restore(self, state: dict[str, Array]) -> None:
        self._pool.restore(state, self.network())
        restore_into(self._policy, self._policy.optimizer, state)
