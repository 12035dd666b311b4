"""What the built-in torch modules share: their operations, and checks of their batches."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.networks.operations import Operations
from casino_agents.observations import as_counts, mismatch
from casino_agents.training.torch_state import array_of
from casino_env import BatchEnv, CasinoError, Encoding
from casino_env.engine.compiler.jit import processor_has
from casino_env.support.checks import Array

MASKED = -1e8
"""The score of an illegal action."""
_LEAST_SPREAD = 0.5
_LEAST_ROWS = 128
_HAS_BFLOAT16 = processor_has("avx512bf16")


class Diverged(CasinoError):
    """A network's weights or answers have turned to NaN or infinity."""


def check_finite(network: str, answers: torch.Tensor) -> None:
    """Refuse NaN or infinity, which would otherwise pass for the choice of the first action."""
    if not torch.jit.is_tracing() and not math.isfinite(answers.detach().sum()):  # type: ignore[attr-defined, no-untyped-call]
        raise Diverged(f"network {network} gives numbers that are not finite (NaN or infinity)")


def _linear(
    inputs: torch.Tensor, weight: torch.Tensor, added: torch.Tensor, relu: bool = False
) -> torch.Tensor:
    weight = weight.to(inputs.dtype)
    if added.ndim == 2:
        sums = added.addmm_(inputs, weight.T)
    else:
        sums = nn.functional.linear(inputs, weight, added.to(inputs.dtype))
    return sums.relu_() if relu else sums


def _shares(logits: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    return (logits.float() + (counts.float() + 1e-30).log()).softmax(dim=1).to(logits.dtype)


TORCH = Operations(
    linear=_linear,
    relu=torch.relu_,
    sigmoid=torch.sigmoid,
    shares=_shares,
    join=lambda parts: torch.cat(parts, dim=1),
    select=lambda rows, indexes: rows.index_select(0, indexes),
    floats=lambda tensor: tensor.float(),
    integers=lambda tensor: tensor.long(),
    where=torch.where,
    greatest=lambda tensor: tensor.amax(dim=1),
    sums_by=lambda rows, groups, count: rows.new_zeros(count, rows.shape[1]).scatter_add(
        0, groups[:, None].expand_as(rows), rows
    ),
)


def sums_by_game(values: torch.Tensor, games: torch.Tensor, count: Any) -> torch.Tensor:
    """For each of ``count`` games, the sum of the ``values`` of its legal actions."""
    return values.new_zeros(count).scatter_add(0, games, values)


def log_chances(scores: torch.Tensor, games: torch.Tensor, count: Any) -> torch.Tensor:
    """The log-softmax of legal actions' scores, within each of ``count`` games."""
    best = scores.new_full((count,), -math.inf).scatter_reduce(0, games, scores.detach(), "amax")
    gaps = scores - best.index_select(0, games)
    return gaps - sums_by_game(gaps.exp(), games, count).log().index_select(0, games)


def random_turns(encoding: Encoding) -> tuple[Array, Array]:
    """Observations and masks from random play, to standardise a network's inputs by."""
    batch = BatchEnv(32, copy=True, **encoding.arguments())
    batch.reset(seed=0)
    steps = [batch.step(batch.sample_actions())[:2] for _ in range(150)]
    observations, masks = map(np.concatenate, zip(*steps, strict=True))
    return observations, masks


def standardising(sample: Array, module: nn.Module) -> nn.Module:
    """Give a module the ``mean`` and the ``scale`` that standardise a sample's columns."""
    scale = 1 / np.maximum(sample.std(axis=0), _LEAST_SPREAD)
    module.register_buffer("mean", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
    module.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))
    return module


class ReadsBatches:
    """A network that refuses observations which are not of its ``encoding``."""

    encoding: Encoding
    checks_batches = True
    """It is turned off where the network is known to get its own encoding, to save time."""
    may_round = False
    """Whether its hidden layers may use bfloat16. The trainer allows that."""

    def _check_batch(self, observations: Any, masks: Any) -> None:
        if not self.checks_batches or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            return
        if reason := _fault(self.encoding, observations, masks):
            raise CasinoError(
                f"a network made for {self.encoding.rules} cannot read these observations:"
                f" {reason}. Make it with the encoding of the environment that it is to play"
            )

    def _layer_input(self, tensor: torch.Tensor) -> torch.Tensor:
        """Counts as floats, and indexes as they are.

        Where the processor has bfloat16, which is twice as quick, they may get that type. Rows of
        zeros then fill them up to one of a few sizes, since torch compiles its products for each.
        """
        in_bfloat16 = self.may_round and tensor.is_cpu and _HAS_BFLOAT16
        if in_bfloat16:
            step = max(2 ** tensor.shape[0].bit_length() // 16, _LEAST_ROWS)
            other_axes = (0, 0) * (tensor.ndim - 1)
            tensor = nn.functional.pad(tensor, (*other_axes, 0, -tensor.shape[0] % step))
        if tensor.dtype == torch.int64:
            return tensor
        return tensor.bfloat16() if in_bfloat16 else tensor.float()


def trust_batches(module: nn.Module, *, may_round: bool = False) -> None:
    """Ready all parts of a module for batches that are known to be of its own encoding."""
    for part in module.modules():
        if isinstance(part, ReadsBatches):
            part.checks_batches = False
            part.may_round = may_round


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
