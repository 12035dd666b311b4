"""A training run: updates, evaluations and checkpoints, until done or interrupted."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from casino_agents.evaluation import Interval, evaluate
from casino_agents.specs import files_read, load
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Trainee, aside
from casino_agents.training.runs.curve import BASELINES, margin_columns
from casino_agents.training.runs.folder import RunFolder
from casino_agents.training.runs.metrics import Metrics, read_metrics
from casino_env._support.checks import integer
from casino_env._support.clock import working_clock
from casino_env._support.files import writing_to

__all__: list[str] = []

PROGRESS_SEED = 1_000_003
"""The seed of a run's own evaluations, so that they share no deal with reported ones."""
_SAVE_EVERY = 600.0  # seconds at the most


@dataclass(frozen=True)
class RunSummary:
    """Where a run stands."""

    folder: Path
    steps: int
    seconds: float
    """Spent playing and learning: without compiling, evaluating and saving."""
    margins: dict[str, Interval]
    """Against each baseline, at the last evaluation."""
    interrupted: bool

    def to_dict(self) -> dict[str, Any]:
        """What ``casino train --json`` prints."""
        margins = {name: margin._asdict() for name, margin in self.margins.items()}
        header = {"format": "casino-run", "version": 1}
        return header | vars(self) | {"folder": str(self.folder), "margins": margins}


def train(
    config: TrainConfig | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: bool = False,
) -> RunSummary:
    """Train into ``out``, by default a new folder in ``runs/``. Ctrl-C saves and returns."""
    config = config or TrainConfig()
    if out is not None:  # now, since making the learner may take long
        RunFolder(Path(out)).check_free(overwrite=overwrite)
    learner = Trainee(config)
    # A faulty algorithm should fail now, before an earlier run is cleared.
    learner.agent()
    learner.state()
    default = f"runs/{config.rules}-{time.strftime('%Y%m%d-%H%M%S')}-seed{config.seed}"
    folder = RunFolder.new(default) if out is None else RunFolder(Path(out))
    with folder.locked():
        folder.check_free(overwrite=overwrite)
        specs = config._agent_specs().values()
        folder.check_spares(file for spec in specs for file in files_read(spec))
        folder.clear()
        folder.write_config(config, 0)
        return _run(folder, learner, [{"steps": 0, "seconds": 0.0}], progress)


def resume(
    out: str | os.PathLike[str],
    *,
    steps: int | None = None,
    device: str | None = None,
    progress: bool = False,
) -> RunSummary:
    """Go on from a run's last checkpoint: to its planned steps, or to ``steps`` in all."""
    folder = RunFolder(Path(out))
    folder.read_config()  # before the lock would make a folder that is not there
    with folder.locked():
        planned = folder.read_config()
        changes = {"steps": steps, "device": device}
        config = planned.replace(**{k: v for k, v in changes.items() if v is not None})
        learner = folder.restore(config)
        if config.steps != planned.steps:
            integer("steps, in all,", config.steps, learner.steps)
        metrics = read_metrics(folder.path, learner.steps)
        is_behind = learner.steps < folder.kept_steps
        folder.write_config(config, learner.steps)
        run = _run(folder, learner, metrics, progress)
        if is_behind and run.steps <= folder.kept_steps:  # report the policy that the folder has
            kept = load(folder.policy, allow_pickle=True)
            return replace(run, margins=_margins(kept, config))
        return run


@contextlib.contextmanager
def _stopping_gently() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C or SIGTERM sets. A second one stops at once."""
    stop = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()

    def ask_to_stop(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    signals = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    handlers = {number: signal.signal(number, ask_to_stop) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _margins(agent: Any, config: TrainConfig) -> dict[str, Interval]:
    with aside():
        return {
            name: evaluate(
                agent, name, config.game_rules(),
                rounds=config.evaluation_rounds, seed=PROGRESS_SEED, workers=1,
            ).margin
            for name in BASELINES
        }  # fmt: skip


@contextlib.contextmanager
def _tensorboard(folder: Path, steps: int) -> Iterator[Callable[[dict[str, float]], None]]:
    """Give a function that logs a row of metrics. Older rows beyond ``steps`` are hidden."""

    def log(row: dict[str, float]) -> None:
        with writing_to(folder):
            for name in row.keys() - {"steps"}:
                group = "evaluation" if name.startswith("margin") else "training"
                board.add_scalar(f"{group}/{name}", row[name], row["steps"])

    with writing_to(folder):
        board = SummaryWriter(str(folder), purge_step=steps)
    try:
        yield log
    finally:
        with writing_to(folder):
            board.close()


def _run(folder: RunFolder, learner: Trainee, metrics: Metrics, progress: bool) -> RunSummary:
    config = learner.config
    shown = progress and sys.stderr.isatty()
    with (
        _stopping_gently() as stop,
        _tensorboard(folder.tensorboard, learner.steps) as log,
        tqdm(
            total=config.steps,
            initial=learner.steps,
            unit="step",
            unit_scale=True,
            disable=not shown,
        ) as bar,
    ):
        saved_stage, saved_at = -1, time.monotonic()
        while True:
            row, done = metrics[-1], learner.steps >= config.steps or stop.is_set()
            if done or learner.stage > saved_stage or time.monotonic() > saved_at + _SAVE_EVERY:
                margins = _margins(learner.player(), config)
                for name, margin in margins.items():
                    row |= zip(margin_columns(name), margin, strict=True)
                folder.save(learner, metrics)
                saved_stage, saved_at = learner.stage, time.monotonic()
                bar.set_postfix({name: f"{each.mean:+.2f}" for name, each in margins.items()})
            log(row)
            if done:
                break
            started = working_clock()
            learned = learner.update()
            seconds = round(row["seconds"] + working_clock() - started, 3)
            metrics.append({"steps": learner.steps, "seconds": seconds, **learned})
            bar.update(min(learner.steps, config.steps) - bar.n)
    return RunSummary(
        folder.path, learner.steps, row["seconds"], margins, learner.steps < config.steps
    )
