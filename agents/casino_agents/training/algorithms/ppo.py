"""Proximal policy optimisation (Schulman and others, arXiv 1707.06347), by ``MaskablePPO``."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from casino_agents.registry import load
from casino_agents.training.algorithms.on_policy import (
    OnPolicyLearner,
    OnPolicySettings,
    check_on_policy,
)
from casino_agents.training.config import TrainConfig
from casino_agents.training.games import TrainingGames
from casino_agents.training.league import PAST_SELVES
from casino_agents.training.networks.choice import is_recurrent
from casino_agents.training.rollouts import NetworkPolicy
from casino_agents.training.settings import SELF_PLAY, setting
from casino_env import CasinoError
from casino_env.support.checks import Array

_TEACHING_MINIBATCH = 128
_POINTS_A_WIN = 12.0  # about, at even chances in the last round of Casino
_FEWEST_UPDATES = 50
_GAME_COUNTS = (32, 64, 128, 256, 512, 1024)


class PPOSettings(OnPolicySettings):
    agent_settings: ClassVar[tuple[str, ...]] = ("teacher", "init", "partner")
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {
        # A round of the usual games has 48 moves. Shorter rollouts show an update only a part of
        # one, and learn worse. A larger network learns more from a move, but no more in a second.
        "rows": {
            "steps": 3_200_000,
            "layers": (64, 32),
            "rollout": 48,
            "learning_rate": 0.012,
            "gae_lambda": 0.55,
            "value_weight": 0.5,
            "overlap": True,
        },
        "cards": {"steps": 4_000_000, "rollout": 48, "gae_lambda": 0.8},
    }

    clip_range: float = setting(0.2, "How far an update may change an action's odds.", (1e-6, 1))
    entropy: float = setting(0.02, "The weight of the entropy bonus.", (0, 100))
    pool_share: float = setting(0.0, "The share of the games against past selves.", (0, 1))
    pool_size: int = setting(PAST_SELVES, "How many past selves are kept.", (1, 64))
    teacher: str = setting("search:worlds=16", "An agent that values moves, to learn from.")
    teacher_share: float = setting(0.0, "The share of positions that it is asked about.", (0, 1))
    teacher_weight: float = setting(1.0, "The weight of what it teaches.", (0, 100))

    @classmethod
    def implied(cls, settings: dict[str, Any], given: set[str]) -> dict[str, Any]:
        """With ``rows``, a short run gets fewer games, so that it still has enough updates."""
        defaults = super().implied(settings, given)
        if "overlap" in defaults:  # only those of rows have it
            chosen = defaults | {name: settings[name] for name in given}
            most = chosen["steps"] // (_FEWEST_UPDATES * chosen["rollout"])
            games = max((size for size in _GAME_COUNTS if size <= most), default=_GAME_COUNTS[0])
            defaults |= {"games": games, "minibatch": max(2 * games, 512)}
            defaults["threads"] = 2 if chosen["overlap"] else 1  # one plays, and one learns
        return defaults

    @classmethod
    def agents_in_use(cls, config: TrainConfig) -> list[str]:
        names = super().agents_in_use(config)
        return [name for name in names if name != "teacher" or config.teacher_share]

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        found = super().advantages(config)
        if config.teacher_share:
            found.append("it also learns from a teacher's search")
        return found


class Teacher:
    """Asks a search for its ``move_values`` in a share of a rollout's steps, to learn from."""

    def __init__(self, config: TrainConfig, games: TrainingGames, seed: int) -> None:
        self._games = games
        self._share = config.teacher_share
        spec = config.teacher
        self._agent = load(spec, seed, allow_pickle=config.allow_pickle)
        if not hasattr(self._agent, "move_values"):
            raise CasinoError(f"a teacher must value its moves, as search does and {spec} does not")
        self._rng = np.random.default_rng(seed)
        self._targets: list[tuple[Array, Array, Array]] = []

    def watch(self) -> None:
        """Ask about some of the games as they stand."""
        games = self._games
        legal = games.legal
        has_choice = legal[:, 1]
        asked = np.flatnonzero((self._rng.random(len(legal)) < self._share) & has_choice)
        scale = 1.0 if getattr(self._agent, "value_unit", "points") == "points" else _POINTS_A_WIN
        for game, view in zip(asked, games.views(asked), strict=True):
            found = self._agent.move_values(view)
            least = min(found.values())
            menu = games.encoding.with_rules(view.rules).menu(view)
            values = np.zeros(legal.shape[1], np.float32)
            values[: len(menu)] = [scale * (found.get(move, least) - least) for move in menu]
            self._targets.append((games.observations[game].copy(), legal[game].copy(), values))

    def teach(self, policy: NetworkPolicy, weight: float, entropy: float) -> float:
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
            scores = policy.module(observations[batch], masks[batch])[0]
            log_odds = scores.log_softmax(dim=1).clamp(min=-30)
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
        if config.teacher_share and config.actions != "menu":
            raise CasinoError('a teacher values whole moves, so it needs actions = "menu"')
        check_on_policy(config)
        if config.teacher_share and is_recurrent(config):
            raise CasinoError("a teacher is asked about single positions, so it teaches no memory")

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        options = {"clip_range": config.clip_range, "ent_coef": config.entropy}
        super().__init__(config, steps, MaskablePPO, **options)
        self._teacher = None
        if config.teacher_share:
            self._teacher = Teacher(config, self.games, config.seed_at(steps))
            self._watch = self._teacher.watch

    def update(self) -> dict[str, float]:
        metrics = super().update()
        config = self._config
        if teacher := self._teacher:
            metrics["regret"] = teacher.teach(self._policy, config.teacher_weight, config.entropy)
        return metrics
