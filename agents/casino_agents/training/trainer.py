"""A training run: updates, evaluations and checkpoints, until done or interrupted."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from casino_agents.evaluation import Interval, evaluate
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Trainee, aside
from casino_agents.training.runs.curve import BASELINES, margin_columns
from casino_agents.training.runs.folder import Metrics, RunFolder
from casino_env._kernels.compiler.jit import working_clock
from casino_env._support.checks import integer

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
    default = f"runs/{config.rules}-{time.strftime('%Y%m%d-%H%M%S')}-seed{config.seed}"
    folder = RunFolder(Path(default if out is None else out))
    folder.check_free(overwrite=overwrite)
    learner = Trainee(config)
    # A faulty algorithm should fail now, before an earlier run is cleared.
    learner.agent()
    learner.state()
    with folder.locked():
        folder.clear()
        folder.write_config(config, 0)
        return _run(folder, learner, [], progress)


def resume(
    out: str | os.PathLike[str],
    *,
    steps: int | None = None,
    device: str | None = None,
    progress: bool = False,
) -> RunSummary:
    """Go on from a run's last checkpoint: to its planned steps, or to ``steps`` in all."""
    folder = RunFolder(Path(out))
    config = folder.read_config()
    with folder.locked():
        done, state = folder.last_checkpoint()
        if steps is not None and steps != config.steps:
            config = config.replace(steps=integer("steps, in all,", steps, done))
        if device is not None:
            config = config.replace(device=device)
        metrics = folder.read_metrics(done)
        learner = Trainee(config, done, state)
        folder.write_config(config, done)
        return _run(folder, learner, metrics, progress)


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


def _margins(learner: Trainee) -> dict[str, float]:
    agent, config = learner.player(), learner.config
    found: dict[str, float] = {}
    for name in BASELINES:
        with aside():
            margin = evaluate(
                agent, name, config.game_rules(),
                rounds=config.evaluation_rounds, seed=PROGRESS_SEED, workers=1,
            ).margin  # fmt: skip
        found |= dict(zip(margin_columns(name), margin, strict=True))
    return found


def _run(folder: RunFolder, learner: Trainee, metrics: Metrics, progress: bool) -> RunSummary:
    config = learner.config
    metrics = metrics or [{"steps": learner.steps, "seconds": 0.0}]
    shown = progress and sys.stderr.isatty()
    with (
        _stopping_gently() as stop,
        SummaryWriter(str(folder.tensorboard), purge_step=learner.steps) as board,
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
                row |= _margins(learner)
                folder.save(learner, metrics)
                saved_stage, saved_at = learner.stage, time.monotonic()
                bar.set_postfix({name: f"{row[f'margin_{name}']:+.2f}" for name in BASELINES})
            for name in row.keys() - {"steps"}:
                group = "evaluation" if name.startswith("margin") else "training"
                board.add_scalar(f"{group}/{name}", row[name], learner.steps)
            if done:
                break
            started = working_clock()
            learned = learner.update()
            seconds = round(row["seconds"] + working_clock() - started, 3)
            metrics.append({"steps": learner.steps, "seconds": seconds, **learned})
            bar.update(min(learner.steps, config.steps) - bar.n)
    margins = {name: Interval(*map(row.__getitem__, margin_columns(name))) for name in BASELINES}
    return RunSummary(
        folder.path, learner.steps, row["seconds"], margins, learner.steps < config.steps
    )
