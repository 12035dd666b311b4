"""A training run: updates, evaluations and checkpoints, until done or interrupted."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from casino_agents.evaluation import Interval, evaluate
from casino_agents.specs import files_read, load
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Trainee
from casino_agents.training.runs.curve import BASELINES, interval_columns
from casino_agents.training.runs.folder import RunFolder
from casino_agents.training.runs.metrics import Metrics, read_metrics, tensorboard
from casino_agents.training.torch_state import aside
from casino_env import CasinoError
from casino_env._support.checks import integer, shown
from casino_env._support.clock import working_clock

__all__: list[str] = []

PROGRESS_SEED = 1_000_003
"""The seed of a run's own evaluations, so that they share no deal with reported ones."""
_SAVE_EVERY = 600.0  # seconds at the most
_ROUNDS_A_MATCH = 4  # so many of an evaluation's rounds pay for one match

Callback = Callable[[int, dict[str, float]], bool | None]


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
    win_rates: dict[str, Interval] = field(default_factory=dict)
    """The same for whole matches, in a run on those."""
    stopped: bool = False
    """Whether its callback ended it early."""

    def to_dict(self) -> dict[str, Any]:
        """What ``casino train --json`` prints."""
        margins = {name: margin._asdict() for name, margin in self.margins.items()}
        header = {"format": "casino-run", "version": 1}
        rates = {name: rate._asdict() for name, rate in self.win_rates.items()}
        figures = {"folder": str(self.folder), "margins": margins, "win_rates": rates}
        return header | vars(self) | figures


def train(
    config: TrainConfig | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    progress: bool = False,
    callback: Callback | None = None,
) -> RunSummary:
    """Train into ``out``, by default a new folder in ``runs/``. Ctrl-C saves and returns.

    ``callback(steps, metrics)`` is called after each update. If it gives ``False``, the run is
    saved and ends.
    """
    config = config or TrainConfig()
    _check_callback(callback)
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
        specs = config._agent_specs()
        records = [Path(config.records)] if config.algo == "clone" else []
        folder.check_spares([*records, *(file for spec in specs for file in files_read(spec))])
        folder.clear()
        folder.write_config(config, 0)
        return _run(folder, learner, [{"steps": 0, "seconds": 0.0}], progress, callback)


def resume(
    out: str | os.PathLike[str],
    *,
    steps: int | None = None,
    device: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> RunSummary:
    """Go on from a run's last checkpoint: to its planned steps, or to ``steps`` in all."""
    _check_callback(callback)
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
        run = _run(folder, learner, metrics, progress, callback)
        if is_behind and run.steps <= folder.kept_steps:  # report the policy that the folder has
            kept = load(folder.policy, allow_pickle=True)
            return replace(run, margins=_margins(kept, config), win_rates=_win_rates(kept, config))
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


def _win_rates(agent: Any, config: TrainConfig) -> dict[str, Interval]:
    matches = max(config.evaluation_rounds // _ROUNDS_A_MATCH, 2)
    with aside():
        return {
            name: evaluate(
                agent, name, config.game_rules(), matches=matches, seed=PROGRESS_SEED, workers=1
            ).win_rate
            for name in (BASELINES if config.episode == "match" else ())
        }


def _check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise CasinoError(f"callback must be a function of (steps, metrics), not {shown(callback)}")


def _evaluate_and_save(folder: RunFolder, learner: Trainee, metrics: Metrics) -> RunSummary:
    """Add an evaluation to the last row of the metrics, and store all."""
    config, row, player = learner.config, metrics[-1], learner.player()
    margins, win_rates = _margins(player, config), _win_rates(player, config)
    for measure, figures in ("margin", margins), ("win_rate", win_rates):
        for name, interval in figures.items():
            row |= zip(interval_columns(measure, name), interval, strict=True)
    folder.save(learner, metrics)
    return RunSummary(folder.path, learner.steps, row["seconds"], margins, False, win_rates)


def _run(
    folder: RunFolder, learner: Trainee, metrics: Metrics, progress: bool, callback: Callback | None
) -> RunSummary:
    config, is_shown = learner.config, progress and sys.stderr.isatty()
    with (
        _stopping_gently() as stop,
        tensorboard(folder.tensorboard, learner.steps) as log,
        tqdm(
            total=config.steps,
            initial=learner.steps,
            unit="step",
            unit_scale=True,
            disable=not is_shown,
        ) as bar,
    ):
        saved, goes_on = _evaluate_and_save(folder, learner, metrics), True
        saved_stage, saved_at = learner.stage, time.monotonic()
        log(metrics[-1])
        while goes_on and learner.steps < config.steps and not stop.is_set():
            bar.set_postfix({name: f"{each.mean:+.2f}" for name, each in saved.margins.items()})
            started = working_clock()
            learned = learner.update()
            seconds = round(metrics[-1]["seconds"] + working_clock() - started, 3)
            metrics.append({"steps": learner.steps, "seconds": seconds, **learned})
            bar.update(min(learner.steps, config.steps) - bar.n)
            if learner.stage > saved_stage or time.monotonic() > saved_at + _SAVE_EVERY:
                saved = _evaluate_and_save(folder, learner, metrics)
                saved_stage, saved_at = learner.stage, time.monotonic()
            log(metrics[-1])
            goes_on = callback is None or _goes_on(callback, folder, learner, metrics)
        if saved.steps < learner.steps:
            saved = _evaluate_and_save(folder, learner, metrics)
            log(metrics[-1])
    is_early = learner.steps < config.steps
    return replace(saved, interrupted=is_early and goes_on, stopped=is_early and not goes_on)


def _goes_on(callback: Callback, folder: RunFolder, learner: Trainee, metrics: Metrics) -> bool:
    """Ask a callback. If it raises, as one that prunes a trial may, the run is saved first."""
    try:
        with aside():
            answer = callback(learner.steps, dict(metrics[-1]))
    except Exception:
        _evaluate_and_save(folder, learner, metrics)
        raise
    return answer is None or bool(answer)
