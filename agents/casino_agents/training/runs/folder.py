"""A run's folder. Every file is replaced atomically, so a kill leaves each whole."""

import contextlib
import csv
import io
import json
import platform
import re
import shutil
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from casino_agents.specs import POLICY_FILE
from casino_agents.training.config import TrainConfig, read_config
from casino_agents.training.learner import Trainee
from casino_agents.training.runs.checkpoint import read_checkpoint, save_learner
from casino_agents.training.runs.curve import draw_curve
from casino_env import CasinoError
from casino_env._kernels.game.state import Array
from casino_env._support.files import lock, write_file
from casino_env._support.reading import MAX_STORED, parse_json, read_text

__all__: list[str] = []

Metrics = list[dict[str, float]]

# In the order of their removal, which leaves a run that resumes wherever it stops.
_MADE = (POLICY_FILE, "checkpoints", "metrics.csv", "learning_curve.png", "tensorboard")
# All that a run leaves if it is killed before its config is written.
_BEGINNINGS = re.compile(r"\.lock|\.config\.toml\.\w+\.tmp")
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
    """The version in ``config.toml`` is that of the whole folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tensorboard = path / "tensorboard"
        self._config, self._checkpoints = path / "config.toml", path / "checkpoints"

    def check_free(self, *, overwrite: bool) -> None:
        """Refuse a folder that holds anything, unless it is a run and may be overwritten."""
        if self.path.exists() and not self.path.is_dir():
            raise CasinoError(f"{self.path} is a file, not a folder")
        if not self.path.exists() or all(
            _BEGINNINGS.fullmatch(f.name) for f in self.path.iterdir()
        ):
            return
        if not (self._config.exists() and (self.path / "versions.json").exists()):
            raise CasinoError(f"{self.path} holds other files: choose a new or empty folder")
        if not overwrite:
            raise CasinoError(
                f"{self.path} already holds a run: go on with --resume, replace it with"
                " --overwrite, or choose another --out"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second trainer out."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a") as file:
            try:
                lock(file, wait=False)
            except BlockingIOError:
                raise CasinoError(f"another process is training in {self.path}") from None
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
        path, stored = self.path / "versions.json", {}
        if steps:
            with contextlib.suppress(TypeError, ValueError):
                stored = dict(parse_json(read_text(path, "versions", MAX_STORED)))
        if (now := versions()) not in stored.values():
            stored[f"from step {steps}"] = now
        write_file(path, json.dumps(stored, indent=2) + "\n")

    def read_config(self) -> TrainConfig:
        if not self._config.is_file():
            raise CasinoError(f"{self.path} is not a run's folder: it has no config.toml")
        if "switches" not in (settings := read_config(self._config)):  # it is written last
            raise CasinoError(f"{self._config} is cut off: it lacks its [switches]")
        return TrainConfig.from_dict(settings)

    def save(self, learner: Trainee, metrics: Metrics) -> None:
        """Store the metrics, a checkpoint and the policy, in the order that resuming relies on."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in metrics for name in row}))
        writer.writeheader()
        writer.writerows(metrics)
        write_file(self.path / "metrics.csv", text.getvalue())
        checkpoint = self._checkpoints / f"step-{learner.steps:012}.safetensors"
        save_learner(learner, self.path / POLICY_FILE, checkpoint)
        title = f"{learner.config.algo} on {learner.config.game_rules()}"
        write_file(self.path / "learning_curve.png", draw_curve(metrics, title))

    def last_checkpoint(self) -> tuple[int, dict[str, Array]]:
        """The steps and the learner's state in the newest checkpoint that can be read."""
        paths = sorted(self._checkpoints.glob("step-*.safetensors"), reverse=True)
        for path in paths:
            try:
                return read_checkpoint(path)
            except CasinoError as error:
                if path == paths[-1] or "upgrade casino-env" in str(error):
                    raise
                warnings.warn(f"going on from an earlier checkpoint: {error}", stacklevel=1)
        if (self.path / POLICY_FILE).exists():
            raise CasinoError(f"{self.path} has a policy, but no checkpoint to go on from")
        return 0, {}

    def read_metrics(self, steps: int) -> Metrics:
        """The rows up to a checkpoint's steps."""
        path = self.path / "metrics.csv"
        stored = read_text(path, "metrics", MAX_STORED) if path.exists() else ""
        try:
            rows = csv.DictReader(io.StringIO(stored, newline=""))
            metrics = [
                {name: parse_json(text) for name, text in row.items() if text and text != "nan"}
                for row in rows
            ]
            return [row for row in metrics if row["steps"] <= steps]
        except (ValueError, KeyError, TypeError, csv.Error) as error:
            raise CasinoError(f"cannot read {path}: restore it, or move it away") from error
