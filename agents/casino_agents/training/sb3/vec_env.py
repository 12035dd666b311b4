"""Stable-Baselines3 ``VecEnv`` classes over the batched engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from casino_env import BatchEnv, CasinoVectorEnv, Rules
from casino_env._kernels.game.state import Array

__all__: list[str] = []


class _BatchVecEnv(VecEnv):
    """What both share. All games are one object, so an attribute is the same for each."""

    render_mode = None

    def __init__(self, batch: BatchEnv | CasinoVectorEnv, count: int) -> None:
        self.encoding, self.rules, self.layout = batch.encoding, batch.rules, batch.layout
        self._masks = np.zeros((count, self.encoding.action_count), np.bool_)
        self._returns, self._lengths = np.zeros(count), np.zeros(count, np.int64)
        self._actions: Any = None
        super().__init__(count, self.encoding.observation_space(), self.encoding.action_space())

    def _take_seed(self) -> int | None:
        """One seed for all games, since ``seed + index`` would make neighbouring runs overlap."""
        seed = self._seeds[0]
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return seed

    def _infos(
        self, rewards: Array, terminated: Array, truncated: Array, finals: Any
    ) -> list[dict[str, Any]]:
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game in np.flatnonzero(terminated | truncated).tolist():
            infos[game] = {
                "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
                "terminal_observation": finals(game),
                "TimeLimit.truncated": bool(truncated[game]),
            }
            self._returns[game] = self._lengths[game] = 0
        return infos

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def action_masks(self) -> Array:
        """Which actions are legal in each game."""
        return self._masks

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name != "action_masks":
            raise AttributeError(f"the games of a batch have no method {method_name!r}")
        return self._masks if indices is None else self._masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"the games of a batch have no attribute {attr_name!r} to set")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # Episodes are reported as a Monitor would report them.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


class CasinoVecEnv(_BatchVecEnv):
    """One learner in each game, against ``opponent``. Any algorithm that masks can train on it.

    It takes the arguments of ``CasinoVectorEnv``.
    """

    def __init__(self, num_envs: int, rules: Rules | str = "finnish", **arguments: Any) -> None:
        self._vector = CasinoVectorEnv(num_envs, rules, autoreset_mode="SameStep", **arguments)
        super().__init__(self._vector, num_envs)

    def reset(self) -> Any:
        observations, _ = self._vector.reset(seed=self._take_seed())
        self._masks = self._vector.action_masks()
        return observations

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._vector.step(self._actions)
        self._masks = self._vector.action_masks()
        infos = self._infos(rewards, terminated, truncated, lambda game: info["final_obs"][game])
        return observations, rewards.astype(np.float32), terminated | truncated, infos


class SeatsVecEnv(_BatchVecEnv):
    """Games whose steps may belong to any seat, which ``SelfPlayPPO`` keeps apart."""

    def __init__(self, batch: BatchEnv | CasinoVectorEnv, count: int) -> None:
        self.seats = np.zeros(count, np.int64)
        self.seat_rewards = np.zeros((count, batch.rules.players), np.float32)
        self._log: list[Sequence[Array]] | None = None
        super().__init__(batch, count)

    def _pay(self, rewards: Array, dones: Array) -> Array:
        """Note what a step paid each seat, before ``seats`` moves on. Give the movers' rewards."""
        self.seat_rewards = rewards
        if self._log is not None:
            self._log.append((self.seats, rewards, dones))
        return rewards[np.arange(self.num_envs), self.seats]


class SelfPlayVecEnv(SeatsVecEnv):
    """Every seat of a ``BatchEnv``, whose arguments it takes. Train on it with ``SelfPlayPPO``.

    Consecutive steps belong to different seats, whose returns a single-agent algorithm would mix.
    A step's reward is that of the seat that acted. ``seats`` holds the seats to move, and
    ``seat_rewards`` what the last step paid to every seat. Episodes are reported for seat 0.
    """

    def __init__(self, num_envs: int, rules: Rules | str = "finnish", **arguments: Any) -> None:
        self._batch = BatchEnv(num_envs, rules, copy=True, **arguments)
        super().__init__(self._batch, num_envs)

    def reset(self) -> Any:
        step = self._batch.reset(self._take_seed())
        self.seats, self._masks = step.seat, step.action_mask.view(np.bool_)
        return step.observation

    def step_wait(self) -> Any:
        step, movers = self._batch.step(self._actions), self.seats
        rewards = self._pay(step.rewards, dones := step.terminated | step.truncated)
        self.seats, self._masks = step.seat, step.action_mask.view(np.bool_)
        ended = np.flatnonzero(dones)
        finals = dict(
            zip(ended.tolist(), self._batch._final_observations(ended, movers[ended]), strict=True)
        )
        infos = self._infos(step.rewards[:, 0], step.terminated, step.truncated, finals.get)
        return step.observation, rewards, dones, infos
