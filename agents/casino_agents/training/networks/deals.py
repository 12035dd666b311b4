"""``deals`` as a torch module, with the side tasks that the hidden hand can teach it."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.networks.deals import (
    PUBLIC,
    TOWERS,
    DealInputs,
    judge,
    layer_sizes,
    reader_of,
    score_moves,
    standardised,
)
from casino_agents.networks.kernels.deal_inputs import IN_POSITION, TALLIES, VALUES
from casino_agents.training.networks.base import (
    MASKED,
    TORCH,
    ReadsBatches,
    check_finite,
    random_turns,
    standardising,
)
from casino_env import CasinoError, Encoding
from casino_env.support.checks import Array, integer, shown

_BELIEF_WEIGHT = 0.1


@functools.cache
def _typical_inputs(encoding: Encoding) -> DealInputs:
    observations, masks = random_turns(encoding)
    return reader_of(encoding).read(observations, masks, np.arange(len(masks)))[0]


def _by_tower(name: str, sizes: Any, least: int, most: int) -> dict[str, int]:
    if not isinstance(sizes, list | tuple) or len(sizes) != 3:
        raise CasinoError(f"{name} must be 3 numbers, one for each tower, not {shown(sizes)}")
    checked = (integer(f"each of {name}", size, least, most) for size in sizes)
    return dict(zip((*TOWERS, "value"), checked, strict=True))


class Deals(nn.ModuleDict, ReadsBatches):
    """The built-in network of ``expert``. ``casino_agents.networks.deals`` explains its layers.

    ``widths`` and ``depths`` are those of the towers ``deal``, ``ending`` and ``value``.
    """

    why_not_exported = "its inputs are worked out by compiled code"

    def __init__(
        self,
        encoding: Encoding,
        widths: Sequence[int] = (96, 128, 96),
        depths: Sequence[int] = (2, 2, 1),
    ) -> None:
        self.encoding = encoding
        self._reader = reader_of(encoding)
        self._depths = _by_tower("depths", depths, 0, 8)
        sizes = layer_sizes(_by_tower("widths", widths, 1, 2048), self._depths)
        super().__init__({name: nn.Linear(*size) for name, size in sizes.items()})
        positions, _, moves, _ = _typical_inputs(encoding)
        samples = {"value_position": positions[:, :PUBLIC]}
        for tower in TOWERS:
            samples |= {f"{tower}_position": positions, f"{tower}_move": moves}
        for name, sample in samples.items():
            standardising(sample, self[name])
        with torch.no_grad():  # so that play begins nearly uniform
            for name in sizes:
                if name.endswith(("out", "belief")):
                    self[name].get_parameter("weight").mul_(0.01)

    def _layer(self, name: str) -> tuple[Any, Any]:
        layer = self[name]
        parts = (*layer.named_parameters(name), *layer.named_buffers(name))
        return standardised(dict(parts), name)

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.as_tensor(array, device=self["value_out"].get_parameter("bias").device)

    def _padded(self, array: Array) -> torch.Tensor:
        return self._layer_input(self._tensor(array))

    def forward(self, observations: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        arrays = observations.cpu().numpy(), masks.cpu().numpy()
        return self._scores(*arrays)[0], self.deal_values(*arrays)

    def move_scores(
        self, observations: Array, masks: Array, hidden: Array | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores (games × actions); and given the ``hidden`` hands, the loss of guessing them.

        A move that is forced is not looked at, and scores 0.
        """
        is_free = masks[:, 1:2]
        scores, loss = self._scores(observations, masks * is_free, hidden)
        return scores.masked_fill(self._tensor(masks > is_free), 0), loss

    def _scores(
        self, observations: Array, masks: Array, hidden: Array | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        self._check_batch(observations, masks)
        scores = self["value_out"].get_parameter("bias").new_full(masks.shape, MASKED)
        loss = scores.new_zeros(())
        for tower, chosen in self._reader.by_tower(observations, masks).items():
            arrays, actions = self._reader.read(observations, masks, chosen)
            inputs = DealInputs(*map(self._padded, arrays))
            found, shares = score_moves(self._layer, tower, self._depths[tower], inputs, TORCH)
            found = found[: len(actions)]
            shares = shares[: len(chosen)].float()
            logits = found[:, 0]
            if hidden is not None and tower == "deal":
                held = self._tensor(self._reader.tallies(hidden[chosen])[:, :VALUES])
                loss = loss - (held * (shares + 1e-6).log()).sum() / len(masks)
                surprises = held - shares.detach() * held.sum(dim=1, keepdim=True)
                logits = logits + (found[:, 1:] * surprises[self._tensor(arrays.games)]).sum(dim=1)
            scores[self._tensor(chosen[arrays.games]), self._tensor(actions)] = logits
        check_finite("deals", scores)
        return scores, _BELIEF_WEIGHT * loss

    def deal_values(
        self, observations: Array, masks: Array, hidden: Array | None = None
    ) -> torch.Tensor:
        """A value for each game. It depends on no hand, unless the ``hidden`` one is given.

        The luck of both hands is then added. Over all deals it is 0, so values that are fitted
        with it come out the same, and with less noise.
        """
        self._check_batch(observations, masks)
        positions = self._reader.positions(observations)
        found = judge(self._layer, self._depths["value"], self._padded(positions), TORCH)
        found = found[: len(positions)]
        check_finite("deals", found)
        if hidden is None:
            return found[:, 0]  # type: ignore[no-any-return]
        own = positions[:, IN_POSITION.hand :][:, :TALLIES].astype(np.float32)
        unplayed = positions[:, IN_POSITION.unplayed :][:, :TALLIES].astype(np.float32)
        share_held = own[:, :VALUES].sum(axis=1) / unplayed[:, :VALUES].sum(axis=1)
        usual = unplayed * share_held[:, None]
        lucks = np.hstack([own - usual, self._reader.tallies(hidden) - usual])
        return found[:, 0] + (found[:, 1:] * torch.as_tensor(lucks).to(found)).sum(dim=1)  # type: ignore[no-any-return]
