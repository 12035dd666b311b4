"""A learner in a file: as a policy file if its agent is our network, and else as its state."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from casino_agents.neural.header import (
    CHECKSUM,
    DAMAGE,
    file_format,
    read_arrays,
    read_header,
    with_header,
)
from casino_agents.neural.stored import STATE, StoredNetwork
from casino_agents.specs import LEARNER_FORMAT, MODULE_FORMAT, built_in_network
from casino_agents.training.config import ALGORITHMS, NONE, TrainConfig
from casino_agents.training.config import FORMAT_VERSION as CONFIG_VERSION
from casino_agents.training.learner import Trainee
from casino_agents.training.networks.modules import ModuleNetwork
from casino_agents.training.torch_state import aside
from casino_env import CasinoError
from casino_env._support.arrays import Array
from casino_env._support.checks import cause, integer, shown
from casino_env._support.files import sha256_of, write_file
from casino_env._support.reading import parse_toml
from casino_env.errors import NeedsUpgrade

__all__: list[str] = []

FORMAT_VERSION = 1
# The one algorithm of ours that is stored as its state. The others take agent specs among their
# settings, through which a forged file could name any code.
_HARMLESS = "nfsp"


class Unsound(CasinoError):
    """A checkpoint is damaged or incomplete."""


def save_learner(trainee: Trainee, policy: Path | None, checkpoint: Path | None = None) -> None:
    """Write any checkpoint, then any policy."""
    if network := trainee.network():
        if checkpoint:
            network.save(checkpoint, training=trainee.state())
        if policy:
            network.save(policy)
        return
    header = {
        "format": LEARNER_FORMAT,
        "version": FORMAT_VERSION,
        "config": trainee.config.to_toml(),
        "about": trainee.about,
    }
    state = {STATE + name: array for name, array in trainee.state().items()}
    content = with_header(state, header)
    for path in filter(None, (checkpoint, policy)):
        write_file(path, content)


class Stored(NamedTuple):
    """What a policy file or a checkpoint holds."""

    steps: int | None
    """``None`` if it does not say."""
    state: dict[str, Array]
    network: StoredNetwork | None
    has_checksum: bool


def read_stored(path: Path) -> Stored:
    """A whole file of either format, or else ``Unsound``."""
    try:
        kind = file_format(path)
        network = (
            None
            if kind == LEARNER_FORMAT
            else (ModuleNetwork.load if kind == MODULE_FORMAT else built_in_network)(path)
        )
    except NeedsUpgrade:
        raise
    except CasinoError as error:
        raise Unsound(str(error)) from error
    with _reading(path):
        header = read_header(path) if network else _learners_header(path)
        arrays, about = read_arrays(path, header).items(), header["about"]
        return Stored(
            integer("its steps", about["steps"], 0) if "steps" in about else None,
            {name.removeprefix(STATE): array for name, array in arrays if name.startswith(STATE)},
            network,
            CHECKSUM in header,
        )


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except NeedsUpgrade as error:
        raise error.in_file(path) from None
    except (OSError, *DAMAGE) as error:
        raise Unsound(f"cannot load {path}: {error}") from error


def _learners_header(path: Path) -> Any:
    header = read_header(path)
    if header["version"] > FORMAT_VERSION:
        raise NeedsUpgrade(f"its version is newer than {FORMAT_VERSION}")
    return header


def restored(path: Path, config: TrainConfig) -> Trainee:
    """The learner that a checkpoint holds, or else ``Unsound``."""
    stored = read_stored(path)
    if stored.steps is None:
        raise Unsound(f"cannot load {path}: it does not say how many steps it has made")
    if "init" in config._spec_settings():  # the checkpoint replaces it, and it may be gone by now
        config = config.replace(init=NONE)
    trainee = Trainee(config, stored.steps)
    if not stored.state:
        if trainee.state():
            raise Unsound(f"cannot load {path}: it lacks the learner's state")
    elif stored.has_checksum:  # so whatever goes wrong now is no fault of the file's
        trainee.restore(stored.state)
    else:
        try:
            trainee.restore(stored.state)
            if config.algo in ALGORITHMS:
                _check_agrees_with_itself(stored, trainee)
        except Exception as error:
            reason = error if isinstance(error, CasinoError) else cause(error)
            raise Unsound(f"cannot load {path}: {reason}") from error
    return trainee


def _check_agrees_with_itself(stored: Stored, trainee: Trainee) -> None:
    """Find damage without a checksum: a checkpoint holds its network twice, in two forms."""
    if not all(np.isfinite(array).all() for array in stored.state.values()):
        raise CasinoError("it is damaged, since some of its numbers are not finite")
    if stored.network and (network := trainee.network()):
        for name, weights in stored.network.weights.items():
            if not np.allclose(network.weights[name], weights, rtol=1e-3, atol=1e-4):
                raise CasinoError("it is damaged, since its state does not give its policy")


def load_learner(path: Path, trusted: bool, *, seed: int | None = None) -> Any:
    """The agent of the learner whose state a file holds. It reseeds nothing global."""
    with _reading(path):
        settings = parse_toml(_learners_header(path)["config"], CONFIG_VERSION)
    if not trusted and settings.get("algo") != _HARMLESS:
        raise CasinoError(
            f"{path} is played by the code that it names, {shown(settings.get('algo'))}."
            " If you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
        )
    with aside():
        config = TrainConfig(
            **settings | {"device": "cpu", "threads": min(torch.get_num_threads(), 256)}
        )
        agent = restored(path, config).agent()
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    with contextlib.suppress(AttributeError):  # a user's agent may take no new attributes
        agent.sha256 = sha256_of(path)
    return agent
