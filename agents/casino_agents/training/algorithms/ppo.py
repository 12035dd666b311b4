"""Proximal policy optimisation (Schulman and others, arXiv 1707.06347), by ``SelfPlayPPO``."""

from typing import Any, ClassVar

from casino_agents.training.algorithms.on_policy import (
    OnPolicyLearner,
    OnPolicySettings,
    check_on_policy,
)
from casino_agents.training.config import TrainConfig
from casino_agents.training.league import POOL_SIZE
from casino_agents.training.networks.choice import scores_rows
from casino_agents.training.sb3.self_play import SelfPlayPPO
from casino_agents.training.settings import SELF_PLAY, setting
from casino_agents.training.teacher import Teacher
from casino_env import CasinoError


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
    pool_size: int = setting(POOL_SIZE, "How many past selves are kept.", (1, 64))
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
