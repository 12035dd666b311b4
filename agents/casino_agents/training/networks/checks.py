"""What every torch network checks: that a batch is of its encoding, and its answers finite."""

from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.observations import as_counts, mismatch
from casino_agents.training.torch_state import array_of
from casino_env import CasinoError, Encoding

MASKED = -1e8
"""The score of an illegal action."""


class Diverged(CasinoError):
    """A network's weights or answers have turned to NaN or infinity."""


class ReadsBatches:
    """A network that refuses observations which are not of its ``encoding``."""

    encoding: Encoding
    _checks_batches = True

    def _check_batch(self, observations: Any, masks: Any) -> None:
        if not self._checks_batches:
            return
        if reason := _fault(self.encoding, observations, masks):
            raise CasinoError(
                f"a network made for {self.encoding.rules} cannot read these observations:"
                f" {reason}. Make it with the encoding of the environment that it is to play"
            )


def trust_batches(module: nn.Module) -> None:
    """Save a network the time of those checks, where it is known to get its own encoding."""
    for part in module.modules():
        if isinstance(part, ReadsBatches):
            part._checks_batches = False


def _fault(encoding: Encoding, observations: Any, masks: Any) -> str | None:
    """Why a batch is not games × values and games × actions, in this encoding of this game."""
    shape = tuple(np.shape(observations))
    if shape[1:] != (encoding.layout.size,):
        return f"their shape is {shape}, not games × {encoding.layout.size}"
    counts = as_counts(array_of("observations", torch.as_tensor(observations)))
    if masks is None:  # a menu's rows show them
        return mismatch(encoding, counts, encoding.layout.read(counts, "rows").any(axis=2))
    wanted = (shape[0], encoding.action_count)
    if tuple(np.shape(masks)) != wanted:
        return f"they need masks of shape {wanted}, not {tuple(np.shape(masks))}"
    return mismatch(encoding, counts, array_of("masks", torch.as_tensor(masks)))


def check_finite(network: str, answers: torch.Tensor) -> None:
    """Refuse NaN or infinity, which would otherwise pass for the choice of the first action."""
    if not answers.detach().sum().isfinite():
        raise Diverged(f"network {network} gives numbers that are not finite (NaN or infinity)")
