"""A Stable-Baselines3 policy that scores each row of the menu with the same weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from casino_agents.training.networks.rows import MASKED, RowLayers
from casino_env import CasinoError, Encoding, Rules

__all__: list[str] = []

_MEETING = 32  # units in which the critic sets a move against the hidden cards


def _has_lookahead(observation_space: Any, action_space: Any) -> bool:
    """Which of the two kinds of rows end the space."""
    if isinstance(observation_space, spaces.Box) and isinstance(action_space, spaces.Discrete):
        for lookahead in (True, False):
            layout = Encoding(Rules(), "menu", lookahead=lookahead).layout
            rows = np.tile(layout.parts("rows").high, int(action_space.n))
            tail = np.concatenate([layout.parts("summary").high, rows])
            if np.array_equal(observation_space.high[-len(tail) :], tail):
                return lookahead
    raise CasinoError('MoveScoringPolicy needs an environment made with actions="menu"')


class MoveScoringPolicy(MaskableActorCriticPolicy, RowLayers):
    """For ``MaskablePPO`` on the ``menu`` encoding. ``net_arch`` lists the hidden layers' sizes.

    Only legal rows go through the network. It gives each a logit and a value, and a position's
    value is that of its summary plus the mean of its moves' values under the policy. The critic
    alone also reads an observation's first ``hidden_size`` values, which may show hidden cards.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        net_arch: Sequence[int] = (96, 48),
        hidden_size: int = 0,
        **arguments: Any,
    ) -> None:
        self._hidden_size = hidden_size
        super().__init__(observation_space, action_space, lr_schedule, list(net_arch), **arguments)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"hidden_size": self._hidden_size}

    def _build(self, lr_schedule: Any) -> None:
        lookahead = _has_lookahead(self.observation_space, self.action_space)
        sizes = [*map(int, self.net_arch), 2]
        self._add_layers(lookahead, int(self.action_dist.action_dim), sizes)  # type: ignore[attr-defined]
        self.summary_value = nn.Sequential(
            nn.Linear(self._summary_size + self._hidden_size, 64), nn.ReLU(), nn.Linear(64, 1)
        )
        if self._hidden_size:
            self.hidden_cards = nn.Linear(self._hidden_size, _MEETING)
            self.hidden_row = nn.Linear(sizes[0], _MEETING, bias=False)
            self.hidden_value = nn.Linear(_MEETING, 1, bias=False)
        with torch.no_grad():  # so that play begins nearly uniform
            self.layers[-1].get_parameter("weight")[0].mul_(0.01)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of each action, and the value of each observation."""
        summaries, rows = self._split(observations)
        games, places = self._legal(rows, masks)
        summaries = self.standard_summary(summaries)
        context = self.summary(summaries).index_select(0, games)
        features, hidden = self._through(context, rows[games, places])
        logits = hidden.new_full(rows.shape[:2], MASKED).index_put((games, places), hidden[:, 0])
        log_odds = logits.log_softmax(dim=1)
        odds = log_odds.detach()[games, places].exp()
        weighted = odds * hidden[:, 1]
        if self._hidden_size:
            cards = observations[:, : self._hidden_size].float()
            summaries = torch.cat([summaries, cards], dim=1)
            meeting = self.hidden_cards(cards).index_select(0, games) + self.hidden_row(features)
            weighted = weighted + odds * self.hidden_value(meeting.relu_())[:, 0]
        return log_odds, self.summary_value(summaries).index_add(0, games, weighted[:, None])

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        noise = (
            0.0
            if deterministic
            else torch.rand_like(log_odds).clamp_(min=1e-20).log_().neg_().log_()
        )
        actions = (log_odds - noise).argmax(dim=1)  # Gumbel's trick
        return actions, values, log_odds.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Any, actions: Any, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        entropy = -(log_odds.clamp(min=-30).exp() * log_odds.clamp(min=-30)).sum(dim=1)
        return values, log_odds.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._judge(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._judge(obs)[1]
