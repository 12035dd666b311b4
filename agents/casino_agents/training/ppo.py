"""PPO: sb3-contrib's ``MaskablePPO``, with returns that are right for self-play."""

import math
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from casino_agents.neural import Network
from casino_agents.training.config import SELF_PLAY, TrainConfig
from casino_agents.training.policy import MoveScoringPolicy
from casino_agents.training.pool import Pool
from casino_agents.training.practice import HIDDEN_SIZE, PracticeEnv
from casino_agents.training.teacher import Teacher
from casino_agents.training.vec_env import SeatsVecEnv
from casino_env import CasinoError, seat_returns
from casino_env._kernels.state import Array

__all__ = ["SelfPlayPPO"]

_REPORTED = (
    "loss",
    "value_loss",
    "entropy_loss",
    "approx_kl",
    "clip_fraction",
    "explained_variance",
)


class SelfPlayPPO(MaskablePPO):
    """``MaskablePPO`` for a ``SelfPlayVecEnv``: each seat's returns come from its own rewards."""

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, *args: Any, **kwargs: Any
    ) -> bool:
        games = env.unwrapped
        if not isinstance(games, SeatsVecEnv):
            raise CasinoError("SelfPlayPPO trains on a SelfPlayVecEnv; use MaskablePPO on others")
        log: list[Any] = []
        games._log = log
        try:
            if not super().collect_rollouts(env, callback, rollout_buffer, *args, **kwargs):
                return False
        finally:
            games._log = None
        with torch.no_grad():
            last_values = self.policy.predict_values(
                torch.as_tensor(self._last_obs, device=self.device)
            )
        seats, rewards, dones = zip(*log, strict=True)
        rollout_buffer.returns[:], rollout_buffer.advantages[:], _ = seat_returns(
            seats,
            rewards,
            dones,
            rollout_buffer.values,
            last_seats=games.seats,
            last_values=last_values.cpu().numpy()[:, 0],
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
        return True


class PPOLearner:
    """PPO as the trainer drives it: one rollout and update at a time, from ``steps`` on."""

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        torch.set_num_threads(config.threads)
        self._config, self.steps = config, steps
        # A resumed run gets new deals rather than the first ones again.
        seed = int(np.random.SeedSequence(config.seed, spawn_key=[steps]).generate_state(1)[0])
        self._pool, alone = Pool(config.pool_size), config.opponent == SELF_PLAY
        self._pool.reseed(seed)
        against = math.ceil(config.pool_share * config.games) if alone else config.games
        self.env = PracticeEnv(
            config.games - against, against, self._pool if alone else config.opponent,
            hidden=config.hidden_critic, **config.env_arguments(),
        )  # fmt: skip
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
            device="cpu",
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
        about = {"algo": self._config.algo, "seed": self._config.seed, "steps": self.steps}
        network: Network = self._policy.to_network(self.env.encoding, **about)
        return network

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser's moments and the pool."""
        tensors = {f"policy.{name}": tensor for name, tensor in self._policy.state_dict().items()}
        for name, parameter in self._policy.named_parameters():
            for moment, tensor in self._policy.optimizer.state[parameter].items():
                tensors[f"{moment}.{name}"] = tensor
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()} | self._pool.state()

    def restore(self, state: dict[str, Array]) -> None:
        """Take up what :meth:`state` gave."""
        parameters, weights = dict(self._policy.named_parameters()), {}
        for key, array in state.items():
            kind, _, name = key.partition(".")
            if kind == "policy":
                weights[name] = torch.tensor(array)
            elif name in parameters:
                self._policy.optimizer.state[parameters[name]][kind] = torch.tensor(array)
        self._pool.restore(state, self.network())
        try:
            self._policy.load_state_dict(weights)
        except RuntimeError as error:
            raise CasinoError("the checkpoint does not fit the network in the config") from error
