"""What every torch network checks: that a batch is of its encoding, and its answers finite."""

import functools
from typing import Any

import numpy as np
import torch

from casino_env import CasinoError, Encoding, Game
from casino_env._support.arrays import Array

MASKED = -1e8
"""The score of an illegal action."""


class Diverged(CasinoError):
    """A network's weights or answers have turned to NaN or infinity."""


def check_batch(encoding: Encoding, observations: Any, masks: Any = None) -> None:
    """Refuse anything but games × values and games × actions, in this encoding of this game."""
    shape = tuple(np.shape(observations))
    if shape[1:] != (encoding.layout.size,):
        raise CasinoError(
            f"this network reads batches of games × {encoding.layout.size} values, from"
            f" {encoding.rules} with actions={encoding.actions!r}, not the shape {shape}: make it"
            " with the encoding of the environment that it is to play"
        )
    wanted = (shape[0], encoding.action_count)
    if masks is not None and tuple(np.shape(masks)) != wanted:
        raise CasinoError(
            f"observations of shape {shape} need masks of shape {wanted},"
            f" not {tuple(np.shape(masks))}"
        )
    if "game" in encoding.layout:  # games of one layout differ in this field
        found = torch.as_tensor(observations)[:, encoding.layout["game"]]
        if (found != torch.tensor(_game_field(encoding), device=found.device)).any():
            raise CasinoError(
                f"this network was made for {encoding.rules}, but these observations are of"
                " another game: make it with the encoding of the environment that it is to play"
            )


@functools.lru_cache(maxsize=16)
def _game_field(encoding: Encoding) -> Array:
    observation, _ = encoding.observe(Game(encoding.rules, 0).view(0))
    return observation[encoding.layout["game"]]


def check_finite(network: str, answers: torch.Tensor) -> None:
    """Refuse NaN or infinity, which would otherwise pass for the choice of the first action."""
    if not answers.detach().sum().isfinite():
        raise Diverged(f"network {network} gives numbers that are not finite (NaN or infinity)")
