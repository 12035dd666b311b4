"""A run's network as a score for each action, whichever network it is."""

from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.networks.agents import agent_of
from casino_agents.training.config import TrainConfig
from casino_agents.training.networks.choice import scores_rows, start
from casino_agents.training.networks.modules import CheckedModule
from casino_agents.training.networks.rows import MoveScorer
from casino_env import Encoding
from casino_env.support.checks import Array


class ModuleScorer(nn.Module):
    """Any network but ``rows``, with the methods of ``MoveScorer``."""

    def __init__(self, module: CheckedModule) -> None:
        super().__init__()
        self.module = module
        self._size = module.encoding.layout.size

    def forward(self, observations: Any, masks: Any = None) -> torch.Tensor:
        """Without ``masks``, each observation must be followed by its own."""
        if masks is None:
            observations, masks = observations[:, : self._size], observations[:, self._size :]
        return self.module(observations, masks)[0]  # type: ignore[no-any-return]

    def agent(self, *, sample: bool = False) -> Any:
        return agent_of(self.module.to_network(self.module.encoding), sample=sample)

    def _take_up(self, network: Any) -> None:
        self.module.take_up(network)

    def _keep_moves(self, observations: Array, masks: Array, actions: Array) -> tuple[Array, Array]:
        return np.concatenate([observations, masks], axis=1, dtype=np.int8), actions

    def _score_moves(self, seen: Array, actions: Array) -> torch.Tensor:
        scores = self(seen)
        return scores.gather(1, torch.as_tensor(actions, device=scores.device)[:, None])[:, 0]  # type: ignore[no-any-return]


Scorer = MoveScorer | ModuleScorer


def new_scorer(config: TrainConfig, encoding: Encoding) -> Scorer:
    """A config's network."""
    scorer: Scorer
    if scores_rows(config):
        scorer = MoveScorer(encoding, config.layers)
    else:
        scorer = ModuleScorer(CheckedModule(config.network, encoding, config.network_options))
    start(scorer, config)
    return scorer


def explore(
    scorer: Scorer, observations: Array, masks: Array, epsilon: float, rng: np.random.Generator
) -> Array:
    """The best action in each game, or with the chance ``epsilon`` any legal one."""
    with torch.no_grad():
        best = scorer.eval()(observations, masks).argmax(dim=1).cpu().numpy()
    drawn = (masks.cumsum(axis=1) > rng.integers(masks.sum(axis=1))[:, None]).argmax(axis=1)
    return np.asarray(np.where(rng.random(len(best)) < epsilon, drawn, best))
