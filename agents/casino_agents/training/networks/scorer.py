"""A run's network as a score for each action, for the algorithms that are not on-policy."""

from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.networks.agents import agent_of
from casino_agents.training.config import TrainConfig
from casino_agents.training.networks.choice import new_module
from casino_env.support.checks import Array


class Scorer(nn.Module):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.module = new_module(config)
        self._size = self.module.encoding.layout.size
        self._scores_moves_alone = getattr(self.module.network, "scores_moves_alone", False)

    def forward(self, observations: Any, masks: Any = None) -> torch.Tensor:
        """Games × actions. Without ``masks``, each observation must be followed by its own."""
        if masks is None:
            observations, masks = observations[:, : self._size], observations[:, self._size :]
        return self.module(observations, masks)[0]  # type: ignore[no-any-return]

    def agent(self, *, sample: bool = False) -> Any:
        return agent_of(self.module.to_network(), sample=sample)

    def explore(
        self, observations: Array, legal: Array, epsilon: float, rng: np.random.Generator
    ) -> Array:
        """The best action in each game, or with the chance ``epsilon`` any legal one."""
        with torch.no_grad():
            scores = self.module.eval().judge(self.module.read(observations, legal)).scores
        table = np.full(legal.shape, -np.inf, np.float32)
        table[legal] = scores.cpu().numpy()
        place_among_legal = rng.integers(legal.sum(axis=1))
        drawn = (legal.cumsum(axis=1) > place_among_legal[:, None]).argmax(axis=1)
        return np.asarray(np.where(rng.random(len(legal)) < epsilon, drawn, table.argmax(axis=1)))

    def keep_moves(self, observations: Array, legal: Array, actions: Array) -> tuple[Array, Array]:
        """The two arrays that ``score_moves`` needs, to score an action of each game later."""
        if not self._scores_moves_alone:
            return np.hstack([observations, legal]), actions
        taken = np.arange(legal.shape[1]) == actions[:, None]
        positions, moves, _ = self.module.read(observations, taken)
        return positions, moves

    def score_moves(self, seen: Array, moves: Array) -> torch.Tensor:
        tensor = self.module.tensor
        games = tensor(np.arange(len(seen)))
        if not self._scores_moves_alone:
            return self(seen)[games, tensor(moves)]  # type: ignore[no-any-return]
        return self.module.network.forward_compact(tensor(seen), tensor(moves), games)[0]  # type: ignore[no-any-return]
