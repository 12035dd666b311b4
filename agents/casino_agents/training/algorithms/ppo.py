"""Proximal policy optimisation (Schulman and others, arXiv 1707.06347), by ``SelfPlayPPO``."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from casino_agents.registry import load
from casino_agents.search.kernels.values import POINTS_A_WIN
from casino_agents.training.algorithms.on_policy import (
    OnPolicyLearner,
    OnPolicySettings,
    check_on_policy,
)
from casino_agents.training.config import TrainConfig
from casino_agents.training.games import PAST_SELVES, TrainingGames
from casino_agents.training.networks.choice import scores_rows
from casino_agents.training.sb3.self_play import SelfPlayPPO
from casino_agents.training.settings import SELF_PLAY, setting
from casino_env import CasinoError
from casino_env.support.checks import Array

_TEACHING_MINIBATCH = 128


class PPOSettings(OnPolicySettings):
    """The shipped networks rely on ppo's defaults: a change alters what their commands train."""

    agent_settings: ClassVar[tuple[str, ...]] = ("teacher", "init", "partner")
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {
        "cards": {"steps": 4_000_000, "rollout": 48, "gae_lambda": 0.8}
    }

    clip_range: float = setting(0.2, "How far an update may change an action's odds.", (1e-6, 1))
    entropy: float = setting(0.02, "The weight of the entropy bonus.", (0, 100))
    hidden_critic: bool = setting(False, "Whether the critic sees the other hands.")
    pool_share: float = setting(0.0, "The share of the games against past selves.", (0, 1))
    pool_size: int = setting(PAST_SELVES, "How many past selves are kept.", (1, 64))
    teacher: str = setting("search:worlds=16", "An agent that values moves, to learn from.")
    teacher_share: float = setting(0.0, "The share of positions that it is asked about.", (0, 1))
    teacher_weight: float = setting(1.0, "The weight of what it teaches.", (0, 100))

    @classmethod
    def agents_in_use(cls, config: TrainConfig) -> list[str]:
        names = super().agents_in_use(config)
        return [name for name in names if name != "teacher" or config.teacher_share]

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        found = super().advantages(config)
        if config.hidden_critic:
            found.append("its critic sees hidden cards")
        if config.teacher_share:
            found.append("it also learns from a teacher's search")
        return found


class Teacher(BaseCallback):
    """Asks a search for its ``move_values`` in a share of a rollout's steps, to learn from."""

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
        has_choice = masks[:, 1]
        games = np.flatnonzero((self._rng.random(len(masks)) < self._share) & has_choice)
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
        minibatches = math.ceil(len(targets) / _TEACHING_MINIBATCH)
        for batch in torch.randperm(len(targets)).tensor_split(minibatches):
            log_odds = policy._judge(observations[batch], masks[batch])[0].clamp(min=-30)
            regret = (log_odds.exp() * regrets[batch]).sum(dim=1)
            loss = regret + entropy * (log_odds.exp() * log_odds).sum(dim=1)
            policy.optimizer.zero_grad()
            (weight * loss.mean()).backward()
            policy.optimizer.step()
            total += float(regret.detach().sum())
        return total / len(targets)


class PPOLearner(OnPolicyLearner):
    """PPO as the trainer drives it, with a hidden critic, past selves and a teacher as options."""

    settings_model = PPOSettings
    defaults: ClassVar = {"games": 512, "rollout": 32, "minibatch": 1024, "learning_rate": 0.003}
    reported = (
        "loss",
        "value_loss",
        "entropy_loss",
        "approx_kl",
        "clip_fraction",
        "explained_variance",
    )

    @staticmethod
    def check(config: TrainConfig) -> None:
        if config.pool_share and config.opponent != SELF_PLAY:
            raise CasinoError("pool_share is for self-play, so it goes with no other opponent")
        if config.hidden_critic and not scores_rows(config):
            raise CasinoError("hidden_critic is for the network rows")
        if config.teacher_share and config.actions != "menu":
            raise CasinoError('a teacher values whole moves, so it needs actions = "menu"')
        check_on_policy(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        options = {"clip_range": config.clip_range, "ent_coef": config.entropy}
        super().__init__(config, steps, SelfPlayPPO, hidden=config.hidden_critic, **options)
        if config.teacher_share:
            self._callback = Teacher(config, self.env, config.seed_at(steps))

    def update(self) -> dict[str, float]:
        metrics = super().update()
        config = self._config
        if teacher := self._callback:
            metrics["regret"] = teacher.teach(self._policy, config.teacher_weight, config.entropy)
        return metrics
