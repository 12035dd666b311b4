"""A benchmark's jobs, as a worker does them. Each gives the files of a folder."""

import hashlib
import json
import os
import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casino_agents.benchmarking.suite import EXPLOITABILITY, Entry, Suite, Task
from casino_agents.evaluation import PROTOCOL, evaluate, exploitability
from casino_agents.jobs import local_spec
from casino_agents.reports.text import slug
from casino_agents.specs import POLICY_FILE, load, source_hash
from casino_agents.training.config import TrainConfig
from casino_agents.training.learner import Trainee, aside
from casino_agents.training.runs.checkpoint import save_learner
from casino_agents.training.runs.folder import versions
from casino_env._support.clock import working_clock

__all__: list[str] = []

FORMAT, FORMAT_VERSION = "casino-benchmark-run", 1
RESULT_FILE = "result.json"
_OWN_NETWORK = "another network than the task's"


@dataclass(frozen=True)
class Job(ABC):
    """Work on a task, which ends in scores."""

    task: Task
    name: str
    rounds: int
    evaluation_seed: int

    def score(self, agent: Any) -> float:
        """Its exploitability, or its margin against the task's judge."""
        rules = self.task.config.game_rules()
        with aside():
            if self.task.judge == EXPLOITABILITY:
                return exploitability(agent, rules).exploitability
            judge, seed = local_spec(self.task.judge), self.evaluation_seed
            return evaluate(
                agent, judge, rules, rounds=self.rounds, seed=seed, workers=1
            ).margin.mean

    def specs(self) -> list[str]:
        """The agents that it loads."""
        return [] if self.task.judge == EXPLOITABILITY else [self.task.judge]

    def folder_name(self, hashes: dict[str, Any]) -> str:
        """It ends in a hash of all that decides the scores, so other work gets another folder."""
        judged = [self.task.judge, PROTOCOL, self.rounds, self.evaluation_seed]
        agents = [hashes[spec] for spec in self.specs()]
        deciding = [self.task.name, self.name, self._settings(), judged, agents]
        digest = hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()
        return f"{self._label()}-{digest[:10]}"

    def _label(self) -> str:
        return f"{slug(self.task.name)}-{slug(self.name)}"

    @abstractmethod
    def _settings(self) -> Any:
        """What else decides the scores, ready for JSON."""

    @abstractmethod
    def perform(self) -> dict[str, bytes]:
        """Do the work."""


@dataclass(frozen=True)
class Reference(Job):
    """The score of the baseline ``name``."""

    def _settings(self) -> Any:
        return self.task.config.game_rules().to_dict()

    def perform(self) -> dict[str, bytes]:
        return _result([{"steps": 0, "score": self.score(self.name), "cpu_seconds": 0.0}], [])


@dataclass(frozen=True)
class Run(Job):
    """One seed of an algorithm on a task. It learns just what ``casino train`` would."""

    config: TrainConfig

    @classmethod
    def of(cls, suite: Suite, entry: Entry, seed: int) -> "Run":
        judged = suite.evaluation_rounds, suite.evaluation_seed
        return cls(entry.task, entry.algorithm, *judged, entry.config.replace(seed=seed))

    def specs(self) -> list[str]:
        return [*super().specs(), *self.config._agent_specs().values()]

    def _label(self) -> str:
        return f"{super()._label()}-seed{self.config.seed}"

    def _settings(self) -> Any:
        return [vars(self.config), source_hash(self.config.algo)]

    def perform(self) -> dict[str, bytes]:
        local = {
            name: os.fspath(local_spec(spec)) for name, spec in self.config._agent_specs().items()
        }
        trainee = Trainee(self.config.replace(**local))
        trainee.config = self.config  # so that its files name no worker's copies
        # Exploitability is that of the mixed strategy, if the algorithm learns one.
        judged = trainee.agent if self.task.judge == EXPLOITABILITY else trainee.player
        curve, seconds = [], 0.0
        while True:
            score, stage = self.score(judged()), trainee.stage
            curve.append({"steps": trainee.steps, "score": score, "cpu_seconds": round(seconds, 3)})
            if trainee.steps >= self.config.steps:
                break
            while trainee.stage == stage:
                seconds += _timed_update(trainee)
        with tempfile.TemporaryDirectory(prefix="casino-run-") as folder:
            save_learner(trainee, policy := Path(folder, POLICY_FILE))
            files = {
                "config.toml": self.config.to_toml().encode(),
                policy.name: policy.read_bytes(),
            }
        return files | _result(curve, [] if _has_set_network(trainee) else [_OWN_NETWORK])


def agent_hash(spec: str) -> list[str | None]:
    """What tells whether an agent's file or module has changed."""
    return [getattr(load(spec), "sha256", None), source_hash(spec)]


def _timed_update(trainee: Trainee) -> float:
    """An update's CPU seconds on all threads, less the share of its time that went on compiling."""
    clocks = (time.process_time, working_clock, time.perf_counter)
    started = [clock() for clock in clocks]
    trainee.update()
    cpu, working, wall = (clock() - start for clock, start in zip(clocks, started, strict=True))
    return cpu * min(working / wall, 1) if wall else 0.0


def _has_set_network(trainee: Trainee) -> bool:
    """Whether the agent scores moves with the layers and the encoding of its settings."""
    if (network := trainee.network()) is None:
        return False
    config, encoding = trainee.config, network.encoding
    sizes = [network.weights[f"layers.{n}.bias"].size for n in range(network._depth)]
    found = sizes, encoding.menu_size, encoding.lookahead
    return found == ([*config.layers, 1], config.menu_size, config.lookahead)


def _result(curve: list[dict[str, float]], exceptions: list[str]) -> dict[str, bytes]:
    header = {"format": FORMAT, "version": FORMAT_VERSION}
    result = header | {"curve": curve, "exceptions": exceptions, "versions": versions()}
    return {RESULT_FILE: (json.dumps(result, indent=2, allow_nan=False) + "\n").encode()}
