"""A benchmark's jobs, as a worker does them. Each gives a result, and the files beside it."""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from casino_agents.benchmarking.scores import Curve, Point
from casino_agents.benchmarking.suite import EXPLOITABILITY, Suite, Task
from casino_agents.evaluation import PROTOCOL, evaluate, exploitability
from casino_agents.evaluation.store import Origin, Result
from casino_agents.fingerprints import json_hash
from casino_agents.registry import POLICY_FILE, names_code, source_hash
from casino_agents.reports.text import slug
from casino_agents.shipping import local_spec
from casino_agents.training.config import TrainConfig, settings_model
from casino_agents.training.learner import Trainee
from casino_agents.training.runs.checkpoint import save_learner
from casino_agents.training.runs.folder import versions
from casino_agents.training.runs.metrics import BASELINES, Metrics, tensorboard, write_metrics
from casino_agents.training.settings import NONE
from casino_agents.training.starts import settings_of
from casino_agents.training.torch_state import aside
from casino_env import CasinoError
from casino_env.support.clock import working_clock
from casino_env.support.files import sha256_of

# At these values, settings are left out of a folder's name, so that stored folders keep theirs.
_UNNAMED = {
    "actions": "menu",
    "history": NONE,
    "layout": "own",
    "network": "rows",
    "network_options": {},
    "init": NONE,
    "partner": NONE,
    "overlap": False,
}


class _Measurement(BaseModel):
    steps: NonNegativeInt
    score: FiniteFloat
    cpu_seconds: FiniteFloat


class JobResult(Result):
    """What a job's ``result.json`` holds."""

    curve: list[_Measurement] = Field(min_length=1)
    other_curves: list[list[_Measurement]] = Field(default_factory=list)
    """If it is judged in several games, those of all but the first."""
    exceptions: list[str]
    bound: float | None = None
    """What a searched response wins from the last policy."""
    versions: dict[str, str] = Field(default_factory=dict)
    """Those of the libraries."""

    def to_curves(self) -> list[Curve]:
        """One for each game in which it is judged."""
        return [
            Curve(
                [Point(each.steps, each.score, each.cpu_seconds) for each in curve],
                self.exceptions,
                self.bound,
            )
            for curve in (self.curve, *self.other_curves)
        ]


@dataclass(frozen=True)
class Job(ABC):
    """Work on a task, which ends in scores."""

    task: Task
    name: str
    rounds: int
    evaluation_seed: int

    @abstractmethod
    def perform(self) -> tuple[JobResult, dict[str, bytes]]:
        """Do the work. Give its result, and the other files of its folder by their paths."""

    @abstractmethod
    def place(self, hashes: Mapping[str, Any]) -> Path:
        """Its folder within the benchmark's, given the hashes of each agent by its spec."""

    def specs(self) -> list[str]:
        """The agents that it loads."""
        return list(
            dict.fromkeys(task.judge for task in self.task.judged if task.judge != EXPLOITABILITY)
        )

    def origin(self, origins: Mapping[str, Origin]) -> Origin:
        """What its result comes from, given the origin of each agent by its spec."""
        agents = Origin.joined(origins[spec] for spec in self.specs())
        return Origin(agents.files, agents.unchecked)  # a score is never fixed across releases

    def _folder_name(self, label: str, settings: Any, hashes: Mapping[str, Any]) -> str:
        """It ends in a hash of what a user chose, so that other work gets another folder."""
        judging = [self.task.judge, PROTOCOL, self.rounds, self.evaluation_seed]
        if self.task.is_corrected:
            judging.append("correct_luck")
        judging += [[part.name, part.judge] for part in self.task.parts]
        agents = [hashes[spec] for spec in self.specs()]
        digest = json_hash([self.task.name, self.name, settings, judging, agents])
        return f"{slug(self.task.name)}-{label}-{digest[:10]}"

    def _score(self, agent: Any, task: Task) -> float:
        """An agent's exploitability, or its margin against a task's judge."""
        with aside():
            if task.judge == EXPLOITABILITY:
                return exploitability(agent, task.rules).exploitability
            played = evaluate(
                agent,
                local_spec(task.judge),
                task.rules,
                rounds=self.rounds,
                seed=self.evaluation_seed,
                workers=1,
                correct_luck=task.is_corrected,
                allow_pickle=task.config.allow_pickle,
            )
            return played.advantage.mean


@dataclass(frozen=True)
class Reference(Job):
    """The score of the baseline ``name``."""

    def place(self, hashes: Mapping[str, Any]) -> Path:
        rules = self.task.rules.to_dict()
        return Path("references", self._folder_name(slug(self.name), rules, hashes))

    def perform(self) -> tuple[JobResult, dict[str, bytes]]:
        point = _Measurement(steps=0, score=self._score(self.name, self.task), cpu_seconds=0)
        return JobResult(curve=[point], exceptions=[], versions=versions()), {}


@dataclass(frozen=True)
class Run(Job):
    """One seed of an algorithm on a task. It learns just what ``casino train`` would."""

    config: TrainConfig
    data: Mapping[str, str]
    """The hash of each file that it learns from, by its path."""

    def specs(self) -> list[str]:
        return [*super().specs(), *self.config.agent_specs()]

    def origin(self, origins: Mapping[str, Origin]) -> Origin:
        classes = (self.config.algo, self._network)
        own = Origin(self.data, tuple(name for name in classes if name and names_code(name)))
        return Origin.joined([super().origin(origins), own])

    @property
    def _network(self) -> str | None:
        """The setting ``network``, if the algorithm trains any."""
        return self.config.network if settings_model(self.config.algo).trains_any_network else None

    def place(self, hashes: Mapping[str, Any]) -> Path:
        settings = self.config.to_dict()
        if self._network:
            settings = {
                key: value
                for key, value in settings.items()
                if (key, value) not in _UNNAMED.items()
            }
        chosen = [settings, source_hash(self.config.algo)]
        if network_hash := source_hash(self._network):
            chosen.append(network_hash)
        chosen += self.data.values()
        if self.task.bound_rounds:
            chosen.append(str(self.task.bound_rounds))
        label = f"{slug(self.name)}-seed{self.config.seed}"
        return Path("runs", self._folder_name(label, chosen, hashes))

    def perform(self) -> tuple[JobResult, dict[str, bytes]]:
        for path, sha256 in self.data.items():
            if sha256_of(path) != sha256:
                raise CasinoError(f"{path} has changed, or differs on this node of the cluster")
        trainee = Trainee(self.config.with_specs(lambda spec: os.fspath(local_spec(spec))))
        trainee.config = self.config  # so that its files name no worker's copies
        curves, metrics = self._train(trainee)
        result = JobResult(
            curve=curves[0],
            other_curves=curves[1:],
            exceptions=[]
            if self._has_set_network(trainee)
            else ["another network than the task's"],
            bound=self._bound(trainee),
            versions=versions(),
        )
        return result, _run_files(trainee, metrics)

    def _train(self, trainee: Trainee) -> tuple[list[list[_Measurement]], Metrics]:
        """Score it at the start and after each stage. Give each game's curve, and all metrics."""
        curves: list[list[_Measurement]] = [[] for _ in self.task.judged]
        metrics: Metrics = [{"steps": 0, "seconds": 0.0}]
        seconds = 0.0
        while True:
            for task, curve in zip(self.task.judged, curves, strict=True):
                # Exploitability is that of the mixed strategy, if the algorithm learns one.
                agent = trainee.agent() if task.judge == EXPLOITABILITY else trainee.player()
                score = self._score(agent, task)
                curve.append(
                    _Measurement(steps=trainee.steps, score=score, cpu_seconds=round(seconds, 3))
                )
                metrics[-1]["score" + task.name.removeprefix(self.task.name)] = score
            if trainee.steps >= self.config.steps:
                return curves, metrics
            stage = trainee.stage
            while trainee.stage == stage:
                learned, spent = _timed_update(trainee)
                seconds += spent
                metrics.append({"steps": trainee.steps, "seconds": round(seconds, 3), **learned})

    def _bound(self, trainee: Trainee) -> float | None:
        """What a searched response wins from the policy that was scored, if the task asks."""
        if not self.task.bound_rounds:
            return None
        with aside():
            found: Any = exploitability(
                trainee.player(),
                self.task.rules,
                method="search",
                rounds=self.task.bound_rounds,
                seed=self.evaluation_seed,
                workers=1,
            )
        return float(found.evaluation.advantage.mean)

    def _has_set_network(self, trainee: Trainee) -> bool:
        """Whether the agent has the network and the encoding that it or its task sets."""
        network = trainee.network()
        if network is None:
            return False
        wanted = self.task.config.to_dict() | self.config.to_dict()
        found = settings_of(network)
        return all(wanted[name] == found[name] for name in found.keys() - {"network_options"})


def jobs_of(suite: Suite) -> list[Job]:
    """The baselines, and then the runs seed by seed, so that a stopped benchmark is balanced."""
    judging = (suite.evaluation_rounds, suite.evaluation_seed)
    jobs: list[Job] = [
        Reference(task, name, *judging) for task in suite.tasks for name in BASELINES
    ]
    data = [
        {str(file): sha256_of(file) for file in entry.config.input_files()}
        for entry in suite.entries
    ]
    for seed in range(suite.seeds):
        for entry, hashes in zip(suite.entries, data, strict=True):
            config = entry.config.replace(seed=seed)
            jobs.append(Run(entry.task, entry.algorithm, *judging, config, hashes))
    return jobs


def _run_files(trainee: Trainee, metrics: Metrics) -> dict[str, bytes]:
    """Its config, its policy, its metrics and their TensorBoard log, by their paths."""
    with tempfile.TemporaryDirectory(prefix="casino-run-") as name:
        folder = Path(name)
        save_learner(trainee, folder / POLICY_FILE)
        write_metrics(folder, metrics)
        with tensorboard(folder / "tensorboard", 0) as log:
            for row in metrics:
                log(row)
        made = (file for file in folder.rglob("[!.]*") if file.is_file())
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in made}
    return files | {"config.toml": trainee.config.to_toml().encode()}


def _timed_update(trainee: Trainee) -> tuple[dict[str, float], float]:
    """An update's metrics, and its CPU seconds on all threads but for the share spent compiling."""
    clocks = (time.process_time, working_clock, time.perf_counter)
    started = [clock() for clock in clocks]
    metrics = trainee.update()
    cpu, working, wall = (clock() - start for clock, start in zip(clocks, started, strict=True))
    return metrics, cpu * min(working / wall, 1) if wall else 0.0
