"""Magnetic mirror descent (Sokota and others, arXiv 2206.05825), which seeks an equilibrium.

Plain self-play circles round an equilibrium. Here each step is held near the last policy, and
pulled towards a *magnet*, the uniform policy. That makes play settle, at an equilibrium of the game
in which entropy is worth ``temperature`` points. As the temperature falls, that nears the true one.

Self-play alone never comes to the positions that follow a bad move, but a best response would make
that move if it were answered badly. So a share of the moves in training is random.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from casino_agents.training.algorithms.on_policy import (
    OnPolicyLearner,
    OnPolicySettings,
    check_on_policy,
)
from casino_agents.training.config import TrainConfig, check_within
from casino_agents.training.settings import setting


class MMDSettings(OnPolicySettings):
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {
        "cards": {"network_options": {"width": 128}}
    }

    temperature_start: float = setting(0.3, "The first weight of entropy, in points.", (1e-6, 100))
    temperature_end: float = setting(0.1, "Its last. It falls geometrically.", (1e-6, 100))
    exploration_start: float = setting(0.4, "The first chance of a random action.", (0, 1))
    exploration_end: float = setting(0.1, "Its last. It falls linearly.", (0, 1))
    step_weight: float = setting(0.5, "The pull towards the policy that played.", (0, 1000))


class _MirrorDescent(MaskablePPO):
    """Its advantages stay in points, the unit of the temperature."""

    step_weight = 0.0

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        found = [
            self._descend(batch)
            for _ in range(self.n_epochs)
            for batch in self.rollout_buffer.get(self.batch_size)
        ]
        for name, mean in zip(MMDLearner.reported, np.mean(found, axis=0), strict=True):
            self.logger.record(f"train/{name}", mean)

    def _descend(self, batch: Any) -> list[float]:
        values, log_odds, entropy = self.policy.evaluate_actions(
            batch.observations, batch.actions.long().flatten(), batch.action_masks
        )
        log_ratio = log_odds - batch.old_log_prob
        ratio = log_ratio.exp()
        # The divergence from the policy that played, estimated from the actions that it took.
        step = (ratio * (log_ratio - 1) + 1).mean()
        value_loss = torch.nn.functional.mse_loss(values.flatten(), batch.returns)
        entropy = entropy.mean()  # type: ignore[union-attr]
        gain = (ratio * batch.advantages).mean() + self.ent_coef * entropy - self.step_weight * step
        loss = self.vf_coef * value_loss - gain
        self.policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
        self.policy.optimizer.step()
        return [each.item() for each in (loss, value_loss, entropy, step)]


class MMDLearner(OnPolicyLearner):
    """Its strategy is the mixed one, so its files draw their moves."""

    settings_model = MMDSettings
    defaults: ClassVar = {
        "actions": "steps",
        "network": "cards",
        "steps": 11_000_000,
        "games": 512,
        "minibatch": 1024,
        "learning_rate": 0.004,
        "gae_lambda": 0.5,
    }
    plays_mixed = True
    reported = ("loss", "value_loss", "entropy", "approx_kl")

    @staticmethod
    def check(config: TrainConfig) -> None:
        check_within(config, "temperature_end", 1e-6, config.temperature_start)
        check_within(config, "exploration_end", 0, config.exploration_start)
        check_on_policy(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        super().__init__(config, steps, _MirrorDescent)
        self.model.step_weight = config.step_weight

    def update(self) -> dict[str, float]:
        config = self._config
        cooling = config.temperature_end / config.temperature_start
        self.model.ent_coef = config.temperature_start * cooling**self._progress
        change = config.exploration_end - config.exploration_start
        self._policy.exploration = config.exploration_start + change * self._progress
        return super().update() | {"temperature": self.model.ent_coef}
