"""A training run: updates, evaluations and checkpoints, until done or interrupted."""

import contextlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from casino_agents.evaluation import Interval
from casino_agents.registry import POLICY_FILE, files_read, load
from casino_agents.training.config import TrainConfig, settings_model
from casino_agents.training.games import try_out_players
from casino_agents.training.league import LeagueSettings
from casino_agents.training.learner import Trainee
from casino_agents.training.networks.base import Diverged
from casino_agents.training.runs.checkpoint import save_learner
from casino_agents.training.runs.folder import RunFolder
from casino_agents.training.runs.metrics import (
    Metrics,
    read_metrics,
    tensorboard,
)
from casino_agents.training.runs.progress import Saver, Strength, judge, strength_of
from casino_agents.training.torch_state import aside, threads_restored
from casino_env import CasinoError
from casino_env.support.checks import flag, integer, shown
from casino_env.support.clock import working_clock

_SAVE_EVERY = 600.0  # seconds at the most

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


@threads_restored()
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
    saved and ends. With ``overwrite``, an earlier run stays until this one is seen to work.

    ``config`` has the settings, and ``progress`` shows a bar in a terminal.
    """
    config = config or TrainConfig()
    _check_callback(callback)
    overwrite = flag("overwrite", overwrite)
    replaces_a_run = False
    if out is not None:  # now, since making the learner may take long
        folder = RunFolder(Path(out))
        folder.check_free(overwrite=overwrite)
        folder.check_keeps_inputs(_files_read(config))
        replaces_a_run = folder.holds_run()
    metrics: Metrics = [{"steps": 0, "seconds": 0.0}]
    with _naming_divergence(lambda: "Nothing was saved or replaced"):
        if issubclass(settings_model(config.algo), LeagueSettings):
            try_out_players(config)
        if replaces_a_run:
            _trial_update(config)
        learner = Trainee(config)
        strength = judge(learner, metrics)
    if out is None:
        now = time.strftime("%Y%m%d-%H%M%S")
        games = config.rules if isinstance(config.rules, str) else "+".join(config.rules)
        folder = RunFolder.new(f"runs/{games}-{now}-seed{config.seed}")
    with folder.locked():
        folder.check_free(overwrite=overwrite)
        folder.clear()
        folder.write_config(config, 0)
        return _run(folder, learner, metrics, strength, progress, callback)


@threads_restored()
def resume(
    out: str | os.PathLike[str],
    *,
    steps: int | None = None,
    device: str | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    allow_pickle: bool = False,
) -> RunSummary:
    """Go on from the last checkpoint in ``out``: to its planned steps, or to ``steps`` in all.

    A run that names code, such as a user's algorithm, network or opponent, or a file that runs
    code, needs ``allow_pickle``.

    ``device`` replaces the run's. ``progress`` and ``callback`` are as in ``train``.
    """
    _check_callback(callback)
    allow_pickle = flag("allow_pickle", allow_pickle)
    folder = RunFolder(Path(out))
    folder.read_config(allow_pickle=allow_pickle)  # before the lock would make a missing folder
    with folder.locked():
        planned = folder.read_config(allow_pickle=allow_pickle)
        changes = {"steps": steps, "device": device}
        config = planned.replace(**{name: new for name, new in changes.items() if new is not None})
        learner = folder.restore(config)
        if config.steps != planned.steps:
            integer("steps, in all,", config.steps, learner.steps)
        metrics = read_metrics(folder.path, learner.steps)
        with _naming_divergence(lambda: "Nothing was saved or replaced"):
            strength = judge(learner, metrics)
        is_behind = learner.steps < folder.kept_steps
        folder.write_config(config, learner.steps)
        run = _run(folder, learner, metrics, strength, progress, callback)
        if is_behind and run.steps <= folder.kept_steps:  # report the policy that the folder has
            kept = strength_of(load(folder.policy, allow_pickle=allow_pickle), config)
            return replace(run, margins=kept.margins, win_rates=kept.win_rates)
        return run


def _files_read(config: TrainConfig) -> list[Path]:
    agents_files = [file for spec in config.agent_specs() for file in files_read(spec)]
    return config.input_files() + agents_files


def _trial_update(config: TrainConfig) -> None:
    """Update and save a learner that is then thrown away, to find what only training shows."""
    learner = Trainee(config)
    if config.steps:
        learner.update()
    with tempfile.TemporaryDirectory(prefix="casino-trial-") as spare:
        save_learner(learner, Path(spare, POLICY_FILE), Path(spare, "checkpoint"))


@contextlib.contextmanager
def _naming_divergence(kept: Callable[[], str]) -> Iterator[None]:
    """Turn a failure that comes from NaN or infinity into one line, which says what is ``kept``."""
    try:
        yield
    except CasinoError as error:
        source: BaseException | None = error
        while source is not None and not isinstance(source, Diverged):
            source = source.__cause__  # an evaluation wraps its agents' errors
        if source is None:
            raise
        raise Diverged(
            f"training stopped: {source}. {kept()}. Lower learning_rate, or look for a division by"
            " zero or the like in your network"
        ) from error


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


def _check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise CasinoError(f"callback must be a function of (steps, metrics), not {shown(callback)}")


@contextlib.contextmanager
def _progress_bar(
    learner: Trainee, is_wanted: bool
) -> Iterator[Callable[[dict[str, Interval]], None]]:
    """Give a function that shows the learner's steps and some margins, if there is a terminal."""
    console = Console(stderr=True)
    # The margins give way on a narrow terminal, and an ellipsis may not be in its character set.
    cropped = Column(no_wrap=True, overflow="crop", max_width=max(console.width - 24, 1))
    bar = Progress(
        BarColumn(bar_width=None),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", table_column=cropped),
        console=console,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not (is_wanted and sys.stderr.isatty()),
    )
    task = bar.add_task("", total=learner.config.steps, completed=learner.steps)

    def show(margins: dict[str, Interval]) -> None:
        text = "  ".join(f"{name} {margin.mean:+.2f}" for name, margin in margins.items())
        bar.update(task, completed=learner.steps, description=text)

    with contextlib.nullcontext() if bar.disable else bar:
        yield show


def _run(
    folder: RunFolder,
    learner: Trainee,
    metrics: Metrics,
    strength: Strength,
    progress: bool,
    callback: Callback | None,
) -> RunSummary:
    """Save the learner as it stands, with its ``strength``, and train it to the end."""
    config = learner.config

    def kept() -> str:
        steps = max(saver.steps, folder.kept_steps)
        return f"The last sound policy, of step {steps:,}, is kept in {folder.path}"

    with (
        _stopping_gently() as stop,
        tensorboard(folder.tensorboard, learner.steps) as log,
        _progress_bar(learner, progress) as show,
        _naming_divergence(kept),
        Saver(folder, strength, log) as saver,
    ):
        saver.save(learner, metrics, strength)
        saved_stage = learner.stage
        saved_at = time.monotonic()
        goes_on = True
        while goes_on and learner.steps < config.steps and not stop.is_set():
            show(saver.strength.margins)
            started = working_clock()
            learned = learner.update()
            seconds = round(metrics[-1]["seconds"] + working_clock() - started, 3)
            metrics.append({"steps": learner.steps, "seconds": seconds, **learned})
            if learner.stage > saved_stage or time.monotonic() > saved_at + _SAVE_EVERY:
                saver.judge_and_save(learner, metrics, wait=callback is not None)
                saved_stage = learner.stage
                saved_at = time.monotonic()
            else:
                saver.finish(wait=False)
                log(metrics[-1])
            goes_on = callback is None or _goes_on(callback, saver, learner, metrics)
        saver.finish()
        if saver.steps < learner.steps:
            saver.judge_and_save(learner, metrics, wait=True)
        folder.draw(config, metrics)
        show(saver.strength.margins)
    is_early = learner.steps < config.steps
    return RunSummary(
        folder.path,
        learner.steps,
        metrics[-1]["seconds"],
        saver.strength.margins,
        interrupted=is_early and goes_on,
        win_rates=saver.strength.win_rates,
        stopped=is_early and not goes_on,
    )


def _goes_on(callback: Callback, saver: Saver, learner: Trainee, metrics: Metrics) -> bool:
    """Ask a callback. If it raises, as one that prunes a trial may, the run is saved first."""
    try:
        with aside():
            answer = callback(learner.steps, dict(metrics[-1]))
    except Exception:
        saver.judge_and_save(learner, metrics, wait=True)
        raise
    return answer is None or bool(answer)
