"""A Stable-Baselines3 policy that scores each row of the menu with the same weights."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import nn

from casino_agents.neural import Network
from casino_env import BatchEnv, CasinoError, Encoding, Layout, Rules
from casino_env._kernels.state import Array

__all__ = ["MoveScoringPolicy"]

_MASKED = -1e8
_LEAST_SPREAD = 0.5
_MEETING = 32  # units in which the critic sets a move against the hidden cards


def _menu_layout(observation_space: Any, action_space: Any) -> tuple[Layout, bool]:
    """A layout whose summary and rows are those that end the space, and if it has lookahead."""
    if isinstance(observation_space, spaces.Box) and isinstance(action_space, spaces.Discrete):
        for lookahead in (True, False):
            layout = Encoding(Rules(), "menu", lookahead=lookahead).layout
            rows = np.tile(layout.parts("rows").high, int(action_space.n))
            tail = np.concatenate([layout.parts("summary").high, rows])
            if np.array_equal(observation_space.high[-len(tail) :], tail):
                return layout, lookahead
    raise CasinoError('MoveScoringPolicy needs an environment made with actions="menu"')


@functools.cache
def _typical_inputs(lookahead: bool) -> tuple[Array, Array]:
    """Summaries and rows from random play of both games, to standardise the inputs by."""
    summaries, rows = [], []
    for preset in ("finnish", "classic"):
        batch = BatchEnv(32, preset, actions="menu", lookahead=lookahead, copy=True)
        batch.reset(seed=0)
        for _ in range(150):
            step = batch.step(batch.sample_actions())
            summaries.append(batch.layout.read(step.observation, "summary"))
            rows.append(batch.layout.read(step.observation, "rows")[step.action_mask != 0])
    return np.concatenate(summaries), np.concatenate(rows)


class _Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, sample: Array) -> None:
        super().__init__()
        scale = 1 / np.maximum(sample.std(axis=0), _LEAST_SPREAD)
        self.register_buffer("mean", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs.to(torch.float32, copy=True).sub_(self.mean).mul_(self.scale)


class MoveScoringPolicy(MaskableActorCriticPolicy):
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
        layout, lookahead = _menu_layout(self.observation_space, self.action_space)
        self._summary_size, self._row_size = layout.parts("summary").size, layout.parts("rows").size
        self._verb = layout.parts("rows")["verb"]
        self.standard_summary, self.standard_row = map(_Standardise, _typical_inputs(lookahead))
        sizes = [self._row_size, *map(int, self.net_arch), 2]
        self.summary = nn.Linear(self._summary_size, sizes[1])
        self.layers = nn.ModuleList(
            nn.Linear(*pair, bias=index > 0) for index, pair in enumerate(pairwise(sizes))
        )
        self.summary_value = nn.Sequential(
            nn.Linear(self._summary_size + self._hidden_size, 64), nn.ReLU(), nn.Linear(64, 1)
        )
        if self._hidden_size:
            self.hidden_cards = nn.Linear(self._hidden_size, _MEETING)
            self.hidden_row = nn.Linear(sizes[1], _MEETING, bias=False)
            self.hidden_value = nn.Linear(_MEETING, 1, bias=False)
        with torch.no_grad():  # so that play begins nearly uniform
            self.layers[-1].get_parameter("weight")[0].mul_(0.01)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of each action, and the value of each observation."""
        count, menu_size = len(observations), int(self.action_dist.action_dim)  # type: ignore[attr-defined]
        start = observations.shape[1] - menu_size * self._row_size
        rows = observations[:, start:].unflatten(1, (menu_size, self._row_size))
        legal = rows[:, :, self._verb].any(dim=2) if masks is None else torch.as_tensor(masks)
        games, places = legal.to(rows.device).reshape(count, menu_size).nonzero(as_tuple=True)
        summaries = self.standard_summary(observations[:, start - self._summary_size : start])
        hidden = self.summary(summaries).index_select(0, games)
        first, *others = self.layers
        hidden = features = hidden.addmm_(self.standard_row(rows[games, places]), first.weight.T)
        for layer in others:
            hidden = layer(hidden.relu_())
        logits = hidden.new_full((count, menu_size), _MASKED).index_put(
            (games, places), hidden[:, 0]
        )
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

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        """The policy without its values, to save as safetensors and to run without torch."""
        found = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        weights = {
            name: array.copy() for name, array in found.items() if name.startswith("layers.")
        }
        bias = found["summary.bias"].copy()
        for name, inputs in (
            ("summary.weight", "standard_summary"),
            ("layers.0.weight", "standard_row"),
        ):
            weights[name] = found[name] * found[f"{inputs}.scale"]
            bias -= weights[name] @ found[f"{inputs}.mean"]
        weights["layers.0.bias"] = bias
        for name in ("weight", "bias"):
            last = f"layers.{len(self.layers) - 1}.{name}"
            weights[last] = weights[last][:1].copy()
        return Network(weights, encoding, about)
