"""Torch's state: a network and its optimiser as arrays, random streams, threads."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from casino_env import CasinoError
from casino_env.support.checks import Array


def array_of(name: str, tensor: Any) -> Array:
    """A tensor as files hold it. numpy has no bfloat16, but float32 holds that exactly."""
    if isinstance(tensor, torch.Tensor) and not tensor.is_complex():
        with contextlib.suppress(TypeError):  # numpy lacks its type or its layout
            exact = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
            return exact.detach().cpu().numpy()
    raise CasinoError(
        f"the network's {name} cannot be stored: keep only dense tensors of integers or of"
        " floats with 16 to 64 bits in its state_dict"
    )


def state_of(module: torch.nn.Module, optimiser: Any) -> dict[str, Array]:
    """The weights as ``policy.NAME``, and the optimiser's moments as ``MOMENT.NAME``."""
    tensors = {f"policy.{name}": tensor for name, tensor in module.state_dict().items()}
    for name, parameter in module.named_parameters():
        for moment, tensor in optimiser.state.get(parameter, {}).items():
            tensors[f"{moment}.{name}"] = tensor
    return {name: array_of(name, tensor) for name, tensor in tensors.items()}


def _without_wrapper(name: str) -> str:
    """A weight's name as the checkpoint of ``rows`` in tests/samples/run-v1 has it."""
    return name.replace("module.network.", "", 1)


def restore_into(module: torch.nn.Module, optimiser: Any, state: dict[str, Array]) -> None:
    """Take up what :func:`state_of` gave. Other arrays are passed over."""
    parameters = dict(module.named_parameters())
    full_names = {_without_wrapper(name): name for name in module.state_dict()}
    weights = {}
    for key, array in state.items():
        kind, _, name = key.partition(".")
        name = full_names.get(name, name)
        if kind == "policy":
            weights[name] = torch.tensor(array)
        elif name in parameters:
            parameter = parameters[name]
            moment = torch.tensor(array)
            # Adam counts its steps on the CPU, and keeps all else as it does the parameter.
            optimiser.state[parameter][kind] = moment if kind == "step" else moment.to(parameter)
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
    python = random.getstate()
    numpy = np.random.get_state()  # noqa: NPY002
    try:
        gpus = torch.cuda.device_count() if torch.cuda.is_initialized() else 0  # type: ignore[no-untyped-call]
        with torch.random.fork_rng(devices=range(gpus)):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def use_threads(count: int) -> None:
    """Give torch so many. numpy's BLAS gets one, since two pools fight over the cores."""
    torch.set_num_threads(count)
    threadpool_limits(1, user_api="blas")


@contextlib.contextmanager
def threads_restored() -> Iterator[None]:
    """Give both pools their sizes back afterwards."""
    count = torch.get_num_threads()
    try:
        with threadpool_limits(None, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(count)
