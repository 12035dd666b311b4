"""A learner in a file: as a policy file if its agent is our network, and else as its state."""

import contextlib
from pathlib import Path
from typing import Any

import torch
from safetensors.numpy import load_file

from casino_agents.neural import Network
from casino_agents.neural.header import DAMAGE, file_format, read_header, with_header
from casino_agents.specs import LEARNER_FORMAT
from casino_agents.training.config import FORMAT_VERSION as CONFIG_VERSION
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Trainee, aside
from casino_env import CasinoError
from casino_env._kernels.game.state import Array
from casino_env._support.checks import integer, shown
from casino_env._support.files import sha256_of, write_file
from casino_env._support.reading import parse_toml

__all__: list[str] = []

FORMAT_VERSION = 1
_STATE = "training."
# The one algorithm of ours that is stored as its state. The others take agent specs among their
# settings, through which a forged file could name any code.
_HARMLESS = "nfsp"


def save_learner(trainee: Trainee, policy: Path, checkpoint: Path | None = None) -> None:
    """Write any checkpoint, then the policy."""
    if network := trainee.network():
        if checkpoint:
            network.save(checkpoint, training=trainee.state())
        network.save(policy)
        return
    header = {
        "format": LEARNER_FORMAT,
        "version": FORMAT_VERSION,
        "config": trainee.config.to_toml(),
        "about": trainee.about,
    }
    state = {_STATE + name: array for name, array in trainee.state().items()}
    content = with_header(state, header)
    for path in filter(None, (checkpoint, policy)):
        write_file(path, content)


def read_checkpoint(path: Path) -> tuple[int, dict[str, Array]]:
    """The steps and the learner's state."""
    is_state = file_format(path) == LEARNER_FORMAT
    steps = _steps_and_settings(path)[0] if is_state else _steps(path, Network.load(path).about)
    tensors = load_file(path).items()
    return steps, {k.removeprefix(_STATE): v for k, v in tensors if k.startswith(_STATE)}


def _steps(path: Path, about: object) -> int:
    steps = about.get("steps") if isinstance(about, dict) else None
    return integer(f"the steps in {path}", steps, 0)


def _steps_and_settings(path: Path) -> tuple[int, dict[str, Any]]:
    """Those in a file of a learner's state."""
    try:
        header = read_header(path)
        if header["version"] > FORMAT_VERSION:
            raise CasinoError(f"its version is newer than {FORMAT_VERSION}: upgrade casino-env")
        settings = parse_toml(header["config"], CONFIG_VERSION)
        return _steps(path, header["about"]), settings
    except DAMAGE as error:
        raise CasinoError(f"cannot load {path}: {error}") from error


def load_learner(path: Path, trusted: bool, *, seed: int | None = None) -> Any:
    """The agent of the learner whose state a file holds. It reseeds nothing global."""
    settings = _steps_and_settings(path)[1]
    if not trusted and settings.get("algo") != _HARMLESS:
        raise CasinoError(
            f"{path} is played by the code that it names, {shown(settings.get('algo'))}."
            " If you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
        )
    with aside():
        config = TrainConfig(
            **settings | {"device": "cpu", "threads": min(torch.get_num_threads(), 256)}
        )
        agent = Trainee(config, *read_checkpoint(path)).agent()
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    with contextlib.suppress(AttributeError):  # a user's agent may take no new attributes
        agent.sha256 = sha256_of(path)
    return agent
