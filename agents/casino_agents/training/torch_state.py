"""Torch's state: a network and its optimiser as a checkpoint's arrays, and the random streams."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from casino_env import CasinoError
from casino_env._support.arrays import Array

__all__: list[str] = []


def state_of(module: torch.nn.Module, optimiser: Any) -> dict[str, Array]:
    """The weights as ``policy.NAME``, and the optimiser's moments as ``MOMENT.NAME``."""
    tensors = {f"policy.{name}": tensor for name, tensor in module.state_dict().items()}
    for name, parameter in module.named_parameters():
        for moment, tensor in optimiser.state.get(parameter, {}).items():
            tensors[f"{moment}.{name}"] = tensor
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def restore_into(module: torch.nn.Module, optimiser: Any, state: dict[str, Array]) -> None:
    """Take up what :func:`state_of` gave. Other arrays are passed over."""
    parameters, weights = dict(module.named_parameters()), {}
    for key, array in state.items():
        kind, _, name = key.partition(".")
        if kind == "policy":
            weights[name] = torch.tensor(array)
        elif name in parameters:
            device = "cpu" if kind == "step" else parameters[name].device  # as Adam keeps them
            optimiser.state[parameters[name]][kind] = torch.tensor(array, device=device)
    moments = [set(optimiser.state.get(parameter, ())) for parameter in parameters.values()]
    if any(own and own != set().union(*moments) for own in moments):
        raise CasinoError("the checkpoint lacks some of the optimiser's state")
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise CasinoError("the checkpoint does not fit the network in the config") from error


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Put the global random generators back afterwards, so that no training is disturbed."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        gpus = torch.cuda.device_count() * torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
        with torch.random.fork_rng(devices=range(gpus)):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
