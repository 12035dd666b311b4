"""The base of our Stable-Baselines3 policies, and the one that wraps any network."""

import math
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.networks.checks import MASKED
from casino_agents.training.networks.modules import CheckedModule
from casino_env import Encoding


class JudgingPolicy(MaskableActorCriticPolicy):
    """A policy that gives Stable-Baselines3 all it asks for from one method, ``_judge``."""

    exploration = 0.0
    """The chance that it takes any legal action, in place of its own, while it trains."""

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions' log-probabilities (games × actions), and the values (games × 1)."""
        raise NotImplementedError

    def _exploring(self, log_odds: torch.Tensor, masks: Any) -> torch.Tensor:
        if not self.exploration:
            return log_odds
        legal = torch.as_tensor(masks, device=log_odds.device).float()
        even = legal / legal.sum(dim=1, keepdim=True)
        mixed = torch.lerp(log_odds.clamp(min=-30).exp(), even, self.exploration)
        return mixed.log() + (1 - legal) * MASKED

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        log_odds = self._exploring(log_odds, action_masks)
        noise: Any = 0.0
        if not deterministic:
            noise = torch.rand_like(log_odds).clamp_(min=1e-20).log_().neg_().log_()
        actions = (log_odds - noise).argmax(dim=1)  # Gumbel's trick
        return actions, values, log_odds.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Any, actions: Any, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        entropy = -(log_odds.clamp(min=-30).exp() * log_odds.clamp(min=-30)).sum(dim=1)
        log_odds = self._exploring(log_odds, action_masks)
        return values, log_odds.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._judge(obs, action_masks)[0])

    def predict_values(self, obs: Any, action_masks: Any = None) -> torch.Tensor:
        return self._judge(obs, action_masks)[1]


class ModulePolicy(JudgingPolicy):
    """Any network but ``rows``, for ``SelfPlayPPO``. ``module`` has ``CheckedModule``'s arguments.

    The network is not asked where only one action is legal, as at about half of all ``steps``.
    While playing, the value there is NaN, which ``seat_returns`` passes over.
    """

    def __init__(self, *arguments: Any, module: tuple[Any, ...], **options: Any) -> None:
        self._module_arguments = module
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Any) -> None:
        self.module = CheckedModule(*self._module_arguments)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        values = torch.full((len(observations), 1), 0.0 if self.training else math.nan)
        values = values.to(self.device)
        if masks is None:  # as when Stable-Baselines3 works out the returns that are then replaced
            return values, values
        masks = torch.as_tensor(masks, device=self.device).to(torch.int8)
        log_odds = (1.0 - masks) * MASKED
        free = (masks.sum(dim=1) > 1).nonzero()[:, 0]
        if len(free) < 2:  # a network may normalise over its batch
            free = torch.arange(len(masks), device=self.device)
        scores, found = self.module(observations[free], masks[free])
        log_odds = log_odds.index_copy(0, free, scores.log_softmax(dim=1))
        return log_odds, values.index_copy(0, free, found[:, None])

    def to_network(self, encoding: Encoding) -> StoredNetwork:
        return self.module.to_network(encoding)

    def _take_up(self, network: StoredNetwork) -> None:
        self.module.take_up(network)
