"""``train.py`` beside MaskablePPO as it comes."""

import tempfile
import time
from typing import Any
from unittest import mock

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from casino_agents.training import TrainConfig, train
from casino_agents.training.games import TrainingGames


def ours() -> tuple[float, float, float]:
    """A default run's wall seconds, its steps a second, and the environment's share of the time."""
    in_environment = 0.0
    step = TrainingGames.step

    def timed(games: Any, actions: Any) -> Any:
        nonlocal in_environment
        started = time.perf_counter()
        result = step(games, actions)
        in_environment += time.perf_counter() - started
        return result

    with tempfile.TemporaryDirectory() as folder:
        train(TrainConfig(steps=1), f"{folder}/warm")
        with mock.patch.object(TrainingGames, "step", timed):
            started = time.perf_counter()
            steps = train(TrainConfig(), f"{folder}/timed").steps
            seconds = time.perf_counter() - started
    return seconds, steps / seconds, in_environment / seconds


def stock(threads: int) -> float:
    """The steps a second of one whole default iteration of ``MlpPolicy`` on 64 environments."""
    torch.set_num_threads(threads)
    model = MaskablePPO("MlpPolicy", make_vec_env("casino_env:casino_env/Finnish-v0", 64, seed=0))
    started = time.perf_counter()
    return model.learn(1).num_timesteps / (time.perf_counter() - started)
