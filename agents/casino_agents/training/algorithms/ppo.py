"""PPO: ``SelfPlayPPO``, with a hidden critic, a pool and a teacher as options."""

from casino_agents.training.algorithms.on_policy import OnPolicyLearner, check_on_policy
from casino_agents.training.config import (
    LEAGUE_SETTINGS,
    SELF_PLAY,
    TrainConfig,
    check_ranges,
    packaged_defaults,
)
from casino_agents.training.sb3.self_play import SelfPlayPPO
from casino_agents.training.teacher import Teacher
from casino_env import CasinoError

__all__: list[str] = []


class PPOLearner(OnPolicyLearner):
    """PPO as the trainer drives it."""

    defaults = LEAGUE_SETTINGS | packaged_defaults("ppo")
    reported = (
        *("loss", "value_loss", "entropy_loss"),
        *("approx_kl", "clip_fraction", "explained_variance"),
    )

    @staticmethod
    def check(config: TrainConfig) -> None:
        check_ranges(
            config, clip_range=(1e-6, 1), entropy=(0, 100), pool_share=(0, 1), pool_size=(1, 64),
            teacher_share=(0, 1), teacher_weight=(0, 100),
        )  # fmt: skip
        if config.pool_share and config.opponent != SELF_PLAY:
            raise CasinoError("pool_share is for self-play, so it goes with no other opponent")
        if config.hidden_critic and config.network != "rows":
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
        metrics, config = super().update(), self._config
        if teacher := self._callback:
            metrics["regret"] = teacher.teach(self._policy, config.teacher_weight, config.entropy)
        return metrics
