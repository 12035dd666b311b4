"""A central critic, which sees the hidden cards, as in MAPPO (Yu and others, arXiv 2103.01955)."""

import numpy as np
import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import nn

from casino_agents.training.networks.modules import CheckedModule
from casino_env.support.checks import Array

_LAYERS = [64]
_UNREAD = ("rules", "history", "rows", "deck_order")  # long fields, which say little more


class CentralCritic(nn.Module):
    """Gives values from ``BatchEnv.state()``, which the actor never sees.

    They are the network's ``central_value``, if it has one. Otherwise they are its ordinary values,
    plus what a small network makes of the position and the other hands.
    """

    def __init__(self, module: CheckedModule) -> None:
        super().__init__()
        layout = module.encoding.state_layout
        self._columns = np.arange(layout.size)
        self.layers = None
        if not hasattr(module.network, "central_value"):
            fields = (self._columns[part] for name, part in layout.items() if name not in _UNREAD)
            self._columns = np.concatenate(list(fields))
            self._scale = 1 / np.sqrt(layout.high[self._columns], dtype=np.float32)
            self.layers = nn.Sequential(*create_mlp(len(self._columns), 1, _LAYERS))

    def read(self, states: Array) -> Array:
        """The part of each state that it needs."""
        return states.take(self._columns, axis=1)

    def forward(self, module: CheckedModule, states: Array, values: torch.Tensor) -> torch.Tensor:
        if self.layers is None:
            return module.central_value(states)
        correction: torch.Tensor = self.layers(module.tensor(states * self._scale))
        return values + correction[:, 0]
