"""Learning from a search: what it finds each move worth, in some of the learner's positions."""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from casino_agents.registry import load
from casino_agents.search.kernels.values import POINTS_A_WIN
from casino_agents.training.config import TrainConfig
from casino_agents.training.games import TrainingGames
from casino_env import CasinoError
from casino_env.support.checks import Array

_MINIBATCH = 128


class Teacher(BaseCallback):
    """Asks an agent for ``move_values`` in a share of a rollout's steps."""

    def __init__(self, config: TrainConfig, env: TrainingGames, seed: int) -> None:
        super().__init__()
        self._env = env
        self._share = config.teacher_share
        spec = config.teacher
        self._agent = load(spec, seed, allow_pickle=config.allow_pickle)
        if not hasattr(self._agent, "move_values"):
            raise CasinoError(f"a teacher must value its moves, as search does and {spec} does not")
        self._rng = np.random.default_rng(seed)
        self._targets: list[tuple[Array, Array, Array]] = []

    def _on_step(self) -> bool:
        masks = self._env.action_masks()
        games = np.flatnonzero((self._rng.random(len(masks)) < self._share) & masks[:, 1])
        scale = 1.0 if getattr(self._agent, "value_unit", "points") == "points" else POINTS_A_WIN
        for game, view in zip(games, self._env.views(games), strict=True):
            found = self._agent.move_values(view)
            least = min(found.values())
            menu = self._env.encoding.menu(view)
            values = np.zeros(masks.shape[1], np.float32)
            values[: len(menu)] = [scale * (found.get(move, least) - least) for move in menu]
            self._targets.append((self.locals["new_obs"][game].copy(), masks[game].copy(), values))
        return True

    def teach(self, policy: Any, weight: float, entropy: float) -> float:
        """Raise the policy's expected value in the positions asked about. Give its mean regret.

        That is linear in the values, so the search's noise averages out.
        """
        targets = self._targets
        self._targets = []
        if not targets:
            return 0.0
        observations, masks, values = (
            torch.as_tensor(np.stack(column), device=policy.device)
            for column in zip(*targets, strict=True)
        )
        regrets = values.amax(dim=1, keepdim=True) - values
        total = 0.0
        for batch in torch.randperm(len(targets)).tensor_split(
            math.ceil(len(targets) / _MINIBATCH)
        ):
            log_odds = policy._judge(observations[batch], masks[batch])[0].clamp(min=-30)
            regret = (log_odds.exp() * regrets[batch]).sum(dim=1)
            loss = regret + entropy * (log_odds.exp() * log_odds).sum(dim=1)
            policy.optimizer.zero_grad()
            (weight * loss.mean()).backward()
            policy.optimizer.step()
            total += float(regret.detach().sum())
        return total / len(targets)
