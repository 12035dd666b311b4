"""Stable-Baselines3 ``VecEnv`` classes over the batched engine."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import (
    VecCheckNan,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)

from casino_env import BatchEnv, CasinoError, CasinoVectorEnv, Rules
from casino_env.envs.guards import reset_options
from casino_env.envs.libraries import callers, meet_stable_baselines
from casino_env.render.modes import check_mode, render, shows_all
from casino_env.support.checks import Array

_ONE_BY_ONE = "for separate environments, use Stable-Baselines3's make_vec_env"
SEAT_SAFE_WRAPPERS = (VecNormalize, VecCheckNan, VecVideoRecorder)
"""The wrappers that are known to carry nothing from one seat's turn to another's."""


class _BatchVecEnv(VecEnv):
    """Our ``VecEnv``s' base. All games are one object, so each has the same attributes."""

    render_mode: str | None = None

    def __init__(self, batch: BatchEnv | CasinoVectorEnv, count: int) -> None:
        self.encoding = batch.encoding
        self.rules = batch.rules
        self.layout = batch.layout
        self._masks = np.zeros((count, self.encoding.action_count), np.bool_)
        self._returns = np.zeros(count)
        self._lengths = np.zeros(count, np.int64)
        self._started = time.time()
        self._actions: Any = None
        space: Any
        if isinstance(batch, BatchEnv):
            space = batch.observation_space
        else:
            space = batch.single_observation_space
        super().__init__(count, space, self.encoding.action_space())

    def _begin_reset(self) -> tuple[int | None, list[dict[str, Any]]]:
        """The seed and each game's options, which count for this reset only.

        One seed serves all games, since ``seed + index`` would make neighbouring runs overlap.
        """
        seed = self._seeds[0]
        options = self._options
        self._reset_seeds()
        self._reset_options()
        if len(options) != self.num_envs:
            raise CasinoError(f"set_options needs {self.num_envs} dicts, not {len(options)}")
        meet_stable_baselines()
        self._returns[:] = 0
        self._lengths[:] = 0
        return seed, options

    def _note_start(self, masks: Array, seats: Array) -> None:
        self._masks = masks.astype(np.bool_)
        starts = zip(masks.copy(), seats.tolist(), strict=True)
        self.reset_infos = [{"action_mask": mask, "seat": seat} for mask, seat in starts]

    def _infos(
        self, rewards: Array, terminated: Array, truncated: Array, finals: Callable[[int], Any]
    ) -> list[dict[str, Any]]:
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        seconds = round(time.time() - self._started, 6)
        for game in np.flatnonzero(terminated | truncated).tolist():
            infos[game] = {
                "episode": {
                    "r": float(self._returns[game]),
                    "l": int(self._lengths[game]),
                    "t": seconds,
                },
                "terminal_observation": finals(game),
                "TimeLimit.truncated": bool(truncated[game]),
            }
            self._returns[game] = 0
            self._lengths[game] = 0
        return infos

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def action_masks(self) -> Array:
        """Games × actions: which are legal."""
        return self._masks

    def _render(self, game: int) -> Any:
        raise NotImplementedError

    def get_images(self) -> Sequence[Any]:
        """A picture of each game, under ``render_mode="rgb_array"``."""
        if self.render_mode != "rgb_array":
            raise CasinoError(f'pictures need render_mode="rgb_array", not {self.render_mode!r}')
        return [self._render(game) for game in range(self.num_envs)]

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(
                f"the games of a batch have no method {method_name!r}: {_ONE_BY_ONE}"
            )
        if args or kwargs:
            raise TypeError(f"{method_name}() takes no arguments")
        if method_name == "render":
            return [self._render(game) for game in self._get_indices(indices)]
        return self._masks if indices is None else self._masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r} in the games of a batch: {_ONE_BY_ONE}")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # Episodes are reported as a Monitor would report them.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


def _batch_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """A user's arguments for the batch. Stable-Baselines3's way of stepping decides two."""
    mode = arguments.pop("autoreset_mode", "SameStep")
    if getattr(mode, "value", mode) != "SameStep":
        raise CasinoError("a VecEnv resets in the same step, so it takes no other autoreset_mode")
    if not arguments.pop("copy", True):
        raise CasinoError(
            "a VecEnv cannot take copy=False, since Stable-Baselines3 keeps each observation until"
            " after the next step"
        )
    return {"dtype": "float32"} | arguments | {"copy": True}


class CasinoVecEnv(_BatchVecEnv):
    """One learner in each game, against ``opponent``. Any algorithm that masks can train on it.

    It takes ``num_envs``, the ``rules`` and the other arguments of ``CasinoVectorEnv``, and the
    reset option ``game``. Observations are games × values.
    """

    def __init__(self, num_envs: int, rules: Rules | str = "finnish", **arguments: Any) -> None:
        arguments = _batch_arguments(arguments)
        self._vector = CasinoVectorEnv(num_envs, rules, autoreset_mode="SameStep", **arguments)
        self.render_mode = self._vector.render_mode
        super().__init__(self._vector, num_envs)

    def reset(self) -> Any:
        seed, options = self._begin_reset()
        games = [reset_options(own, ["game"]).get("game") for own in options]
        observations, info = self._vector.reset(seed=seed, options={"game": games})
        self._note_start(info["action_mask"], info["seat"])
        self._note_opponents(info)
        return observations

    def _note_opponents(self, info: dict[str, Any]) -> None:
        for own, place in zip(self.reset_infos, info.get("opponent", ()), strict=False):
            own["opponent"] = int(place)

    def set_opponents(self, opponent: Any) -> None:
        """Replace the opponent, or the pool. Each game keeps its own until its episode ends."""
        self._vector.set_opponents(opponent)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name != "set_opponents":
            return super().env_method(method_name, *args, indices=indices, **kwargs)
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise CasinoError(f"the games of a batch share one pool of opponents: {_ONE_BY_ONE}")
        self.set_opponents(*args, **kwargs)
        return [None] * self.num_envs

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._vector.step(self._actions)
        self._masks = self._vector.action_masks()
        infos = self._infos(rewards, terminated, truncated, lambda game: info["final_obs"][game])
        if "opponent" in info:  # as in a DummyVecEnv, an ended game's info is of the ended episode
            for own, start in zip(infos, self.reset_infos, strict=True):
                own["opponent"] = start.get("opponent", 0)
            self._note_opponents(info)
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def _render(self, game: int) -> Any:
        return self._vector._render(game)


class SelfPlayVecEnv(_BatchVecEnv):
    """Every seat of a ``BatchEnv``, whose arguments it takes. Train on it with ``SelfPlayPPO``.

    Consecutive steps belong to different seats, whose returns a single-agent algorithm would mix.
    A step's reward is that of the seat that acted. ``seats`` holds the seats to move, and
    ``seat_rewards`` what the last step paid to every seat. Episodes are reported for seat 0.
    It also takes ``render_mode`` and ``render_hands``, and the reset option ``game``.

    It has ``num_envs`` games. Observations are games × values, and ``seat_rewards`` games × seats.
    """

    def __init__(self, num_envs: int, rules: Rules | str = "finnish", **arguments: Any) -> None:
        self.render_mode = check_mode(arguments.pop("render_mode", None))
        self._shows_all = shows_all(arguments.pop("render_hands", "all"))
        self._batch = BatchEnv(num_envs, rules, **_batch_arguments(arguments))
        self.dones = np.zeros(self._batch.num_games, np.bool_)
        """The games that the last step ended."""
        self.seats = np.zeros(self._batch.num_games, np.int64)
        self.seat_rewards = np.zeros((self._batch.num_games, self._batch.seat_count), np.float32)
        self.cut_off: dict[int, Array] = {}
        """Each seat's last observation, by game, where the last step truncated a match."""
        super().__init__(self._batch, num_envs)

    def reset(self) -> Any:
        seed, options = self._begin_reset()
        self._refuse_mixed_seats(callers("reset", "_setup_learn"))
        games = [reset_options(own, ["game"]).get("game") for own in options]
        step = self._batch.reset(seed, {"game": games})
        self.seats = step.seat
        self._note_start(step.action_mask, step.seat)
        return step.observation

    def step_async(self, actions: Any) -> None:
        users = callers("step", "step_async", "collect_rollouts")
        self._refuse_mixed_seats(users)
        self._refuse_unknown_wrappers(users)
        super().step_async(actions)

    def step_wait(self) -> Any:
        movers = self.seats
        step = self._batch.step(self._actions)
        self.seat_rewards = step.rewards
        rewards = step.rewards[np.arange(self.num_envs), movers]
        dones = step.terminated | step.truncated
        self.dones = dones.copy()
        self.seats = step.seat
        self._masks = step.action_mask.view(np.bool_)
        self.cut_off = {
            game: self._batch.final_observation(game)
            for game in np.flatnonzero(step.truncated).tolist()
        }
        ended = np.flatnonzero(dones)
        last_seen = self._batch._final_observations(ended, movers[ended])
        finals = dict(zip(ended.tolist(), last_seen, strict=True))
        infos = self._infos(step.rewards[:, 0], step.terminated, step.truncated, finals.get)
        return step.observation, rewards, dones, infos

    def observe(self) -> Array:
        """Games × values: what each mover sees, made anew so that no wrapper has touched it."""
        return self._batch._observations()

    def _wrappers(self, users: list[Any]) -> list[VecEnvWrapper]:
        return [
            user for user in users if isinstance(user, VecEnvWrapper) and user.unwrapped is self
        ]

    def _algorithms(self, users: list[Any]) -> list[BaseAlgorithm]:
        return [
            user
            for user in users
            if isinstance(user, BaseAlgorithm) and getattr(user.env, "unwrapped", None) is self
        ]

    def _refuse_mixed_seats(self, users: list[Any]) -> None:
        """Refuse the callers that are known to take consecutive steps for one player's."""
        for algorithm in self._algorithms(users):
            if not _keeps_seats_apart(algorithm):
                raise _mixes(
                    algorithm, "mixes the seats' returns: use SelfPlayPPO, or a CasinoVecEnv"
                )
        for wrapper in self._wrappers(users):
            if isinstance(wrapper, VecMonitor):
                raise _mixes(
                    wrapper,
                    "adds up all seats' rewards: without it, episodes are reported for seat 0",
                )
            if isinstance(wrapper, VecFrameStack):
                raise _mixes(
                    wrapper, 'shows each seat the others\' hands: use history="deal" instead'
                )

    def _refuse_unknown_wrappers(self, users: list[Any]) -> None:
        if any(getattr(each, "checks_wrappers", False) for each in self._algorithms(users)):
            return
        for wrapper in self._wrappers(users):
            if type(wrapper) not in SEAT_SAFE_WRAPPERS and not _keeps_seats_apart(wrapper):
                raise _mixes(
                    wrapper,
                    "may take all seats' steps for one player's: if it carries nothing from one"
                    " step to the next, give its class keeps_seats_apart = True",
                )

    def _render(self, game: int) -> Any:
        position = self._batch.game(game)
        shown = position if self._shows_all else position.view(position.to_move)
        return render(shown, self.render_mode)


def _keeps_seats_apart(user: Any) -> bool:
    # Asked of the class, since a wrapper would answer for the wrappers inside it.
    return bool(getattr(type(user), "keeps_seats_apart", False))


def _mixes(user: Any, harm: str) -> CasinoError:
    return CasinoError(f"{type(user).__name__} on a SelfPlayVecEnv {harm}")
