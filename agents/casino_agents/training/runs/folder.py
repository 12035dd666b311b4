"""A run's folder. Every file is replaced atomically, so a kill leaves each whole."""

import contextlib
import itertools
import json
import os
import platform
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from casino_agents.registry import POLICY_FILE
from casino_agents.training.config import TrainConfig, read_config, stored_config
from casino_agents.training.learner import Snapshot, Trainee
from casino_agents.training.runs.checkpoint import Unsound, read_stored, restored, save_learner
from casino_agents.training.runs.metrics import (
    METRICS_FILE,
    SPARE_METRICS_FILE,
    Metrics,
    draw_curve,
    write_metrics,
)
from casino_env import CasinoError
from casino_env.support.files import WriteFailed, locked, remove_abandoned, write_file, writing_to
from casino_env.support.reading import MAX_STORED, parse_json, read_text

_CURVE_FILE = "learning_curve.png"
# In the order of their removal, which leaves a run that resumes wherever it stops.
_MADE = (POLICY_FILE, "checkpoints", SPARE_METRICS_FILE, METRICS_FILE, _CURVE_FILE, "tensorboard")
# All that a run leaves if it is killed before its config is written.
_BEGINNINGS = re.compile(r"\.lock|\.config\.toml\.\w+\.(tmp|lock)")
_LIBRARIES = (
    "casino-env",
    "numpy",
    "numba",
    "gymnasium",
    "torch",
    "stable-baselines3",
    "sb3-contrib",
    "open-spiel",
)


def versions() -> dict[str, str]:
    """The libraries that train here, and what they run on."""
    found = {}
    for name in _LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    system = f"{platform.system()} {platform.machine()}"
    return found | {"python": platform.python_version(), "platform": system}


class RunFolder:
    """A run's files. The version in ``config.toml`` is that of the whole folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tensorboard = path / "tensorboard"
        self.policy = path / POLICY_FILE
        self._config = path / "config.toml"
        self._checkpoints = path / "checkpoints"
        self.kept_steps = -1
        """The steps of a sound policy that a resumed run found. Only a later one replaces it."""

    @classmethod
    def new(cls, name: str) -> "RunFolder":
        """A folder that no other process has made: ``name``, or else that with a number."""
        for number in itertools.count(1):
            path = Path(name if number == 1 else f"{name}-{number}")
            with writing_to(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with contextlib.suppress(FileExistsError):
                    path.mkdir()
                    break
        return cls(path)

    def check_free(self, *, overwrite: bool) -> None:
        """Refuse a folder that holds anything, unless it is a run and may be overwritten."""
        if self.path.exists() and not self.path.is_dir():
            raise CasinoError(f"{self.path} is a file, not a folder")
        files = self.path.iterdir() if self.path.exists() else ()
        if all(_BEGINNINGS.fullmatch(file.name) for file in files):
            return
        if not (self._config.exists() and (self.path / "versions.json").exists()):
            raise CasinoError(f"{self.path} holds other files: choose a new or empty folder")
        if not overwrite:
            raise CasinoError(
                f"{self.path} already holds a run: go on with --resume, replace it with"
                " --overwrite, or choose another --out"
            )

    def holds_run(self) -> bool:
        return self._config.is_file()

    def check_keeps_inputs(self, inputs: Iterable[Path]) -> None:
        """Refuse to clear the folder of a file that the new run reads."""
        made = [os.path.realpath(self.path / name) for name in _MADE]
        for file in inputs:
            if any(Path(os.path.realpath(file)).is_relative_to(path) for path in made):
                raise CasinoError(
                    f"this run reads {file}, so it cannot replace it: choose another --out"
                )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second trainer out, and remove what a killed one left half written."""
        with contextlib.ExitStack() as stack:
            lock = self.path / ".lock"
            with writing_to(lock):
                self.path.mkdir(parents=True, exist_ok=True)
                refusal = f"another process is training in {self.path}"
                stack.enter_context(locked(lock, refusal))
            remove_abandoned(self.path, "**/*")
            yield

    def clear(self) -> None:
        """Remove an earlier run's files, and no others."""
        for path in (self.path / name for name in _MADE):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def write_config(self, config: TrainConfig, steps: int) -> None:
        """Store the settings, and the libraries that train from ``steps`` on."""
        write_file(self._config, config.to_toml())
        path = self.path / "versions.json"
        stored = {}
        if steps:
            with contextlib.suppress(TypeError, ValueError):
                stored = dict(parse_json(read_text(path, "versions", MAX_STORED)))
        now = versions()
        if now not in stored.values():
            stored[f"from step {steps}"] = now
        write_file(path, json.dumps(stored, indent=2) + "\n")

    def read_config(self, *, allow_pickle: bool) -> TrainConfig:
        """The run's settings. Without ``allow_pickle``, it refuses any that name code."""
        if not self.holds_run():
            raise CasinoError(f"{self.path} is not a run's folder: it has no config.toml")
        settings = read_config(self._config, allow_pickle=allow_pickle)
        if "switches" not in settings:  # it is written last
            raise CasinoError(f"{self._config} is cut off: it lacks its [switches]")
        return stored_config(settings | {"allow_pickle": allow_pickle})

    def save(self, learner: Trainee | Snapshot, metrics: Metrics) -> None:
        """Store the metrics, a checkpoint and the policy, in the order that resuming relies on."""
        write_metrics(self.path, metrics)
        checkpoint = self._checkpoints / f"step-{learner.steps:012}.safetensors"
        save_learner(learner, self.policy if learner.steps > self.kept_steps else None, checkpoint)

    def draw(self, config: TrainConfig, metrics: Metrics) -> None:
        """Store the learning curve."""
        title = f"{config.algo} on {', '.join(map(str, config.all_rules()))}"
        try:
            write_file(self.path / _CURVE_FILE, draw_curve(metrics, title))
        except WriteFailed as error:  # a viewer may have it open, and it is drawn anew later
            warnings.warn(str(error), stacklevel=1)

    def restore(self, config: TrainConfig) -> Trainee:
        """The learner in the newest sound checkpoint. This sets ``kept_steps``."""
        learner = self._newest_sound(config)
        with contextlib.suppress(Unsound):  # a policy that is missing or damaged may be replaced
            steps = read_stored(self.policy).steps
            self.kept_steps = learner.steps if steps is None else steps
        if self.kept_steps > learner.steps:
            warnings.warn(
                f"{self.policy} has made more steps than the checkpoint, so it is kept until"
                f" training passes {self.kept_steps:,} steps",
                stacklevel=1,
            )
        return learner

    def _newest_sound(self, config: TrainConfig) -> Trainee:
        paths = sorted(self._checkpoints.glob("step-*.safetensors"), reverse=True)
        for path in paths:
            try:
                return restored(path, config)
            except Unsound as error:
                if path == paths[-1]:
                    raise
                warnings.warn(f"going on from an earlier checkpoint: {error}", stacklevel=1)
        if self.policy.exists():
            raise CasinoError(f"{self.path} has a policy, but no checkpoint to go on from")
        return Trainee(config)
