"""A learner in a file: as a policy file if its agent is our network, and else as its state."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casino_agents.networks.registry import built_in_network
from casino_agents.networks.storage import (
    CHECKSUM,
    DAMAGE,
    STATE,
    StoredFile,
    StoredNetwork,
    read_file,
    with_header,
)
from casino_agents.registry import LEARNER_FORMAT, MODULE_FORMAT
from casino_agents.training.config import FORMAT_VERSION as CONFIG_VERSION
from casino_agents.training.config import (
    TrainConfig,
    code_named,
    settings_model,
    stored_config,
    untrusted,
)
from casino_agents.training.learner import Snapshot, Trainee
from casino_agents.training.networks.base import Diverged
from casino_agents.training.networks.modules import ModuleNetwork
from casino_agents.training.registry import ALGORITHMS
from casino_agents.training.settings import NONE
from casino_agents.training.torch_state import aside, threads_restored
from casino_env import CasinoError
from casino_env.errors import NeedsUpgrade
from casino_env.support.checks import Array, cause, integer
from casino_env.support.files import PathLike, write_file
from casino_env.support.reading import parse_toml

FORMAT_VERSION = 1


class Unsound(CasinoError):
    """A checkpoint is damaged or incomplete."""


def save_learner(
    trainee: Trainee | Snapshot, policy: Path | None, checkpoint: Path | None = None
) -> None:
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
    for path in (checkpoint, policy):
        if path is not None:
            write_file(path, content)


class Stored(NamedTuple):
    """What a policy file or a checkpoint holds."""

    steps: int | None
    """``None`` if it does not say."""
    state: dict[str, Array]
    network: StoredNetwork | None
    has_checksum: bool


def read_stored(path: PathLike) -> Stored:
    """A whole file of either format, or else ``Unsound``. This imports nothing that it names."""
    try:
        file = read_file(path)
        network = _network_in(file)
    except NeedsUpgrade:
        raise
    except CasinoError as error:
        raise Unsound(str(error)) from error
    with _reading(file):
        if network is None:
            _check_version(file)
        about = file.header["about"]
        steps = integer("its steps", about["steps"], 0) if "steps" in about else None
    state = {
        name.removeprefix(STATE): array
        for name, array in file.arrays.items()
        if name.startswith(STATE)
    }
    return Stored(steps, state, network, CHECKSUM in file.header)


def _network_in(file: StoredFile) -> StoredNetwork | None:
    if file.header.get("format") == LEARNER_FORMAT:
        return None
    if file.header.get("format") == MODULE_FORMAT:
        return ModuleNetwork.load(file)
    return built_in_network(file)


@contextlib.contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except NeedsUpgrade as error:
        raise error.in_file(path) from None
    except DAMAGE as error:
        raise Unsound(f"cannot load {path}: {error}") from error


def _check_version(file: StoredFile) -> None:
    if file.header["version"] > FORMAT_VERSION:
        raise NeedsUpgrade(f"its version is newer than {FORMAT_VERSION}")


def restored(path: PathLike, config: TrainConfig) -> Trainee:
    """The learner that a checkpoint holds, or else ``Unsound``."""
    stored = read_stored(path)
    if stored.steps is None:
        raise Unsound(f"cannot load {path}: it does not say how many steps it has made")
    # The checkpoint replaces any `init`, which may be gone by now.
    if "init" in settings_model(config.algo).agents_in_use(config):
        config = config.replace(init=NONE)
    trainee = Trainee(config, stored.steps)
    if not stored.state:
        if trainee.state():
            raise Unsound(f"cannot load {path}: it lacks the learner's state")
        return trainee
    try:
        trainee.restore(stored.state)
        if not stored.has_checksum and config.algo in ALGORITHMS:
            _check_agrees_with_itself(stored, trainee)
    except Exception as error:
        if stored.has_checksum and not isinstance(error, Diverged):
            raise  # it is no fault of the file's, so an earlier one would do no better
        reason = error if isinstance(error, CasinoError) else cause(error)
        raise Unsound(f"cannot load {path}: {reason}") from error
    return trainee


def _check_agrees_with_itself(stored: Stored, trainee: Trainee) -> None:
    """Find damage without a checksum: a checkpoint holds its network twice, in two forms."""
    if stored.network and (network := trainee.network()):
        for name, weights in stored.network.weights.items():
            if not np.allclose(network.weights[name], weights, rtol=1e-3, atol=1e-4):
                raise CasinoError("it is damaged, since its state does not give its policy")


def load_learner(path: PathLike, trusted: bool, *, seed: int | None = None) -> Any:
    """The agent of the learner whose state a file holds. It reseeds nothing global."""
    file = read_file(path)
    with _reading(file):
        _check_version(file)
        settings = parse_toml(file.header["config"], CONFIG_VERSION)
    if not trusted:
        if code := code_named(settings):
            raise untrusted(file, code)
        # Any other algorithm writes no such file, and could be made to open other files.
        if not settings_model(settings.get("algo", "")).is_stored_as_state:
            raise untrusted(file, settings["algo"])
    here = {"device": "cpu", "threads": 1, "allow_pickle": trusted}
    with aside(), threads_restored():
        config = stored_config(settings | here)
        agent = restored(file, config).agent()
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    with contextlib.suppress(AttributeError):  # a user's agent may take no new attributes
        agent.sha256 = file.sha256
        games = config.all_rules()
        agent.trained_rules = games[0] if len(games) == 1 else tuple(games)
    return agent
