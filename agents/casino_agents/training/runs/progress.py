"""Judging and saving a run as it goes, without holding it up."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from casino_agents.evaluation import Interval, evaluate
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Snapshot, Trainee
from casino_agents.training.runs.folder import RunFolder
from casino_agents.training.runs.metrics import BASELINES, Metrics, interval_columns
from casino_agents.training.torch_state import aside

PROGRESS_SEED = 1_000_003
"""The seed of a run's own evaluations, so that they share no deal with reported ones."""
_ROUNDS_A_MATCH = 4  # so many of an evaluation's rounds pay for one match
_DRAW_EVERY = 30.0  # seconds at the least


class Strength(NamedTuple):
    """An evaluation's figures against each baseline."""

    margins: dict[str, Interval]
    win_rates: dict[str, Interval]


def strength_of(agent: Any, config: TrainConfig) -> Strength:
    """With several games, a figure is named for its baseline and its game, as greedy/scopa."""
    strength = Strength({}, {})
    rounds = config.evaluation_rounds
    suffixes = [""] if isinstance(config.rules, str) else [f"/{game}" for game in config.rules]
    games = zip(config.all_rules(), suffixes, strict=True)
    for (rules, suffix), baseline in itertools.product(games, BASELINES):
        name = baseline + suffix
        play = functools.partial(evaluate, agent, baseline, rules, seed=PROGRESS_SEED, workers=1)
        strength.margins[name] = play(rounds=rounds).margin
        if config.episode == "match":
            strength.win_rates[name] = play(matches=max(rounds // _ROUNDS_A_MATCH, 2)).win_rate
    return strength


def judge(learner: Trainee | Snapshot, metrics: Metrics) -> Strength:
    """Play the baselines, and add the figures to the last row of the metrics."""
    # A snapshot draws no global random numbers, and training may be drawing them meanwhile.
    with contextlib.nullcontext() if isinstance(learner, Snapshot) else aside():
        strength = strength_of(learner.player(), learner.config)
    for measure, figures in (("margin", strength.margins), ("win_rate", strength.win_rates)):
        for name, interval in figures.items():
            metrics[-1] |= zip(interval_columns(measure, name), interval, strict=True)
    return strength


class Saver(ThreadPoolExecutor):
    """Judges a learner and then saves it, so that a network which cannot play is never saved."""

    def __init__(
        self, folder: RunFolder, strength: Strength, log: Callable[[dict[str, float]], None]
    ) -> None:
        super().__init__(max_workers=1)
        self._folder = folder
        self._log = log
        self._work: Future[None] | None = None
        self._drawn_at = time.monotonic()
        self.strength = strength
        self.steps = -1
        """Those of the last learner that was saved, whose ``strength`` that is."""

    def save(self, learner: Trainee | Snapshot, metrics: Metrics, strength: Strength) -> None:
        """Save one that has been judged."""
        self._folder.save(learner, metrics)
        self.steps = learner.steps
        self.strength = strength
        self._log(metrics[-1])
        if time.monotonic() > self._drawn_at + _DRAW_EVERY:
            self._folder.draw(learner.config, metrics)
            self._drawn_at = time.monotonic()

    def judge_and_save(self, learner: Trainee, metrics: Metrics, *, wait: bool) -> None:
        """Without ``wait``, another thread does it, if the learner gives a snapshot."""
        self.finish()
        if not wait and (snapshot := learner.snapshot()):
            rows = list(metrics)
            self._work = self.submit(lambda: self.save(snapshot, rows, judge(snapshot, rows)))
        else:
            self.save(learner, metrics, judge(learner, metrics))

    def finish(self, *, wait: bool = True) -> None:
        """Raise any error of that thread's."""
        if self._work and (wait or self._work.done()):
            self._work.result()
            self._work = None
