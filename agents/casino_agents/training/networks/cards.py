"""``cards`` as a torch module, with the side task that teaches it sums."""

from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.networks.cards import (
    VALUES,
    CardInputs,
    CardReader,
    Outputs,
    layer_sizes,
    reader_of,
    run,
)
from casino_agents.training.networks.base import MASKED, TORCH, ReadsBatches
from casino_env import CasinoError, Encoding
from casino_env.engine.game.rule_table import table_kinds
from casino_env.support.checks import Array, integer, shown

_VALUES = np.arange(1, VALUES + 1, dtype=np.int32)
_SUM_BITS = 2 ** (VALUES + 1) - 1  # a bit for each sum from 0 to VALUES
_SIDE_ROWS = 1024  # of a batch, which the side task learns from


class Cards(nn.ModuleDict, ReadsBatches):
    """The built-in network for ``steps``. ``casino_agents.networks.cards`` explains its layers.

    Whenever it is trained, it also learns which values could capture or clear the table that each
    action leaves, and which values a capture takes. ``side_weight`` weighs that loss.
    """

    def __init__(self, encoding: Encoding, width: int = 64, side_weight: float = 1.0) -> None:
        self.encoding = encoding
        self._reader = reader_of(encoding)
        rules = encoding.rules
        sizes = layer_sizes(self._reader, integer("width", width, 1, 2048))
        super().__init__({name: nn.Linear(*size) for name, size in sizes.items()})
        if isinstance(side_weight, bool | str) or not 0 <= side_weight <= 100:
            raise CasinoError(f"side_weight must be from 0 to 100, not {shown(side_weight)}")
        self._side_weight = side_weight
        kinds = zip(table_kinds(rules), rules.table_values, strict=True)
        self._adds_up = ~np.isin(_VALUES, [kind for kind, value in kinds if not value])
        with torch.no_grad():  # so that play begins nearly uniform
            self["scorer_out"].get_parameter("weight")[0].mul_(0.01)

    def forward(self, observations: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores (games × actions) and a value for each game."""
        self._check_batch(observations, masks)
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            arrays = CardReader(self.encoding, TORCH, torch.tensor).read(observations, masks)
            inputs = arrays
        else:  # numpy is quicker at this
            arrays = self._reader.read(observations.cpu().numpy(), masks.cpu().numpy())
            inputs = CardInputs(*(torch.as_tensor(each, device=masks.device) for each in arrays))
        outputs = run(dict(self.named_parameters()), inputs, TORCH)
        scores = outputs.scores
        places = (inputs.games, inputs.actions)
        if torch.is_grad_enabled() and self._side_weight:
            scores = _AlsoLearning.apply(scores, self._side_loss(arrays, outputs))  # type: ignore[no-untyped-call]
        scores = scores.new_full(masks.shape, MASKED).index_put(places, scores)
        # A position's value is its own, plus the mean of its actions' values under the policy.
        odds = scores.detach().softmax(dim=1)[places]
        return scores, outputs.position_values.scatter_add(
            0, places[0], odds * outputs.action_values
        )

    def _side_loss(self, inputs: CardInputs, outputs: Outputs) -> torch.Tensor:
        counts = inputs.table[:_SIDE_ROWS, 0].astype(np.int32)
        wanted = (inputs.wanted[:_SIDE_ROWS] @ _VALUES).astype(np.int32)
        taken = picked_values(counts, wanted, self._adds_up)
        reach = reaching_values(counts * ~taken, self._adds_up)

        def loss(logits: torch.Tensor, labels: Array, counted: Any = 1.0) -> torch.Tensor:
            targets = torch.as_tensor(labels, dtype=logits.dtype, device=logits.device)
            weights = torch.as_tensor(counted, dtype=logits.dtype, device=logits.device)
            return nn.functional.binary_cross_entropy_with_logits(
                logits[:_SIDE_ROWS], targets, weights, reduction="sum"
            )

        may_be_taken = (counts > 0) & (wanted > 0)[:, None]
        total = loss(outputs.taking, taken, may_be_taken) + loss(outputs.reaching[:, :2], reach)
        return self._side_weight * total / (len(counts) * VALUES)


class _AlsoLearning(torch.autograd.Function):
    """Passes some outputs on. Any loss that is made of them then includes a side loss."""

    @staticmethod
    def forward(context: Any, outputs: torch.Tensor, loss: torch.Tensor) -> torch.Tensor:
        return outputs.view_as(outputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return gradients[0], gradients[0].new_ones(())


def _sums(counts: Array) -> Array:
    """From counts by value, on the last axis: a bit for each sum that some of those cards make."""
    sums = np.ones(counts.shape[:-1], np.int32)
    for value, copies in zip(_VALUES.tolist(), np.moveaxis(counts, -1, 0), strict=True):
        for copy in range(min(copies.max(initial=0), VALUES // value)):
            with_card = np.where(copies > copy, sums << value, 0)
            sums |= with_card & _SUM_BITS
    return sums


def picked_values(counts: Array, wanted: Array, adds_up: Array) -> Array:
    """Tables × values: whether a card of that value lies in a group that makes ``wanted``.

    ``counts`` is tables × values, and ``wanted`` has a value for each table. ``adds_up`` is false
    for the values that stand for face cards, which only match their own rank.
    """
    taken: Array = (counts > 0) & (wanted[:, None] == _VALUES)
    is_part_of_sum = adds_up[wanted - 1][:, None] & (wanted[:, None] > _VALUES)
    tables, places = np.nonzero((counts > 0) & adds_up & is_part_of_sum)
    others = counts[tables] * adds_up - (places[:, None] + 1 == _VALUES)
    missing = wanted[tables] - _VALUES[places]
    taken[tables, places] = (_sums(others) >> missing) & 1
    return taken


def reaching_values(counts: Array, adds_up: Array) -> Array:
    """Tables × 2 × values: whether a card of that value could capture, and clear the table.

    The second is right for up to two groups, which is all but a few sweeps.
    """
    is_sum = ((_sums(counts * adds_up)[:, None] >> _VALUES) & 1) > 0
    captures = (is_sum & adds_up) | (counts > 0)
    total = (counts @ _VALUES)[:, None]
    has_no_faces = ((counts @ ~adds_up) == 0)[:, None]
    clears_by_sums = adds_up & has_no_faces & ((total == _VALUES) | (total == 2 * _VALUES))
    clears_by_rank = total == counts * _VALUES
    return np.stack([captures, captures & (clears_by_sums | clears_by_rank)], axis=1)
