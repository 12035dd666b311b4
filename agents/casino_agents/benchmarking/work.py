"""A benchmark's jobs, as a worker does them. Each gives the files of a folder."""

import hashlib
import json
import os
import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casino_agents.benchmarking.code import code_hash
from casino_agents.benchmarking.suite import EXPLOITABILITY, Entry, Suite, Task
from casino_agents.evaluation import PROTOCOL, evaluate, exploitability
from casino_agents.jobs import local_spec
from casino_agents.reports.text import slug
from casino_agents.specs import POLICY_FILE, load, source_hash
from casino_agents.training.config import LEAGUE_SETTINGS, NETWORK_SETTINGS, TrainConfig
from casino_agents.training.learner import Trainee
from casino_agents.training.runs.checkpoint import save_learner
from casino_agents.training.runs.folder import versions
from casino_agents.training.runs.metrics import Metrics, tensorboard, write_metrics
from casino_agents.training.starts import settings_of
from casino_agents.training.torch_state import aside
from casino_env._support.clock import working_clock
from casino_env._support.files import sha256_of

__all__: list[str] = []

FORMAT, FORMAT_VERSION = "casino-benchmark-run", 1
RESULT_FILE = "result.json"
_OWN_NETWORK = "another network than the task's"
_POINTS_CHECKED = 2  # the untrained score, and the first after it
_SAME_SCORE = 1e-6


@dataclass(frozen=True)
class Job(ABC):
    """Work on a task, which ends in scores."""

    task: Task
    name: str
    rounds: int
    evaluation_seed: int
    earlier: dict[str, Any] | None = field(default=None, kw_only=True)
    """Its result under other code. That stands if this code gives the same first scores."""

    def score(self, agent: Any) -> float:
        """Its exploitability, or its margin against the task's judge."""
        config = self.task.config
        with aside():
            if self.task.judge == EXPLOITABILITY:
                return exploitability(agent, config.game_rules()).exploitability
            played = evaluate(
                agent, local_spec(self.task.judge), config.game_rules(), rounds=self.rounds,
                seed=self.evaluation_seed, workers=1, correct_luck=self.task.is_corrected,
                allow_pickle=config.allow_pickle,
            )  # fmt: skip
            return played.advantage.mean

    def _confirmed(self, curve: list[dict[str, float]]) -> dict[str, bytes] | None:
        """The earlier result under this code's hash, if it begins with these points."""
        if self.earlier is None:
            return None
        for new, old in zip(curve, self.earlier["curve"], strict=False):
            if new["steps"] != old["steps"] or abs(new["score"] - old["score"]) > _SAME_SCORE:
                return None
        return _result_file(self.earlier)

    def confirms(self, files: dict[str, bytes]) -> bool:
        """Whether what ``perform`` gave is the earlier result."""
        return bool(json.loads(files[RESULT_FILE])["curve"] == (self.earlier or {}).get("curve"))

    def specs(self) -> list[str]:
        """The agents that it loads."""
        return [] if self.task.judge == EXPLOITABILITY else [self.task.judge]

    def folder_name(self, hashes: dict[str, Any]) -> str:
        """It ends in a hash of all that decides the scores, so other work gets another folder."""
        judged = [self.task.judge, PROTOCOL, self.rounds, self.evaluation_seed]
        judged += ["correct_luck"] * self.task.is_corrected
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
        """Do the work. If that confirms an earlier result, the only file is that result."""


@dataclass(frozen=True)
class Reference(Job):
    """The score of the baseline ``name``."""

    def _settings(self) -> Any:
        return self.task.config.game_rules().to_dict()

    def perform(self) -> dict[str, bytes]:
        curve = [{"steps": 0, "score": self.score(self.name), "cpu_seconds": 0.0}]
        return self._confirmed(curve) or _result_file(_result(curve, []))


@dataclass(frozen=True)
class Run(Job):
    """One seed of an algorithm on a task. It learns just what ``casino train`` would."""

    config: TrainConfig

    @classmethod
    def of(cls, suite: Suite, entry: Entry, seed: int) -> "Run":
        judged = suite.evaluation_rounds, suite.evaluation_seed
        return cls(entry.task, entry.algorithm, *judged, entry.config.replace(seed=seed))

    def specs(self) -> list[str]:
        return [*super().specs(), *self.config._agent_specs()]

    def _label(self) -> str:
        return f"{super()._label()}-seed{self.config.seed}"

    def _settings(self) -> Any:
        settings, hashes = dict(vars(self.config)), [source_hash(self.config.algo)]
        if settings.keys() >= NETWORK_SETTINGS.keys():
            hashes += filter(None, [source_hash(self.config.network)])
            # Left out at their defaults, so that folders from before them keep their names.
            settings["allow_pickle"] = False
            settings = {k: v for k, v in settings.items() if (k, v) not in LEAGUE_SETTINGS.items()}
        if self.config.algo == "clone":
            hashes.append(sha256_of(self.config.records))
        if self.task.bound_rounds:
            hashes += str(self.task.bound_rounds), code_hash("search")
        return [settings, *hashes]

    def perform(self) -> dict[str, bytes]:
        trainee = Trainee(self.config._with_specs(lambda spec: os.fspath(local_spec(spec))))
        trainee.config = self.config  # so that its files name no worker's copies
        # Exploitability is that of the mixed strategy, if the algorithm learns one.
        judged = trainee.agent if self.task.judge == EXPLOITABILITY else trainee.player
        curve: list[dict[str, float]] = []
        metrics: Metrics = [{"steps": 0, "seconds": 0.0}]
        seconds = 0.0
        while True:
            score, stage = self.score(judged()), trainee.stage
            curve.append({"steps": trainee.steps, "score": score, "cpu_seconds": round(seconds, 3)})
            metrics[-1]["score"] = score
            if len(curve) == _POINTS_CHECKED and (confirmed := self._confirmed(curve)):
                return confirmed
            if trainee.steps >= self.config.steps:
                break
            while trainee.stage == stage:
                learned, spent = _timed_update(trainee)
                seconds += spent
                metrics.append({"steps": trainee.steps, "seconds": round(seconds, 3), **learned})
        result = _result(curve, [] if self._has_set_network(trainee) else [_OWN_NETWORK])
        return _run_files(trainee, metrics) | _result_file(result | self._bound(trainee))

    def _bound(self, trainee: Trainee) -> dict[str, float]:
        """What a searched response wins from the policy that was scored, if the task asks."""
        if not self.task.bound_rounds:
            return {}
        with aside():
            found: Any = exploitability(
                trainee.player(), self.config.game_rules(), method="search",
                rounds=self.task.bound_rounds, seed=self.evaluation_seed, workers=1,
            )  # fmt: skip
        return {"bound": found.evaluation.advantage.mean}

    def _has_set_network(self, trainee: Trainee) -> bool:
        """Whether the agent has the network and the encoding that it or its task sets."""
        if (network := trainee.network()) is None:
            return False
        wanted, found = vars(self.task.config) | vars(self.config), settings_of(network)
        return all(wanted[name] == found[name] for name in found.keys() - {"network_options"})


def agent_hash(spec: str, allow_pickle: bool) -> list[str | None]:
    """What tells whether an agent's file or module has changed."""
    return [getattr(load(spec, allow_pickle=allow_pickle), "sha256", None), source_hash(spec)]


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


def _result(curve: list[dict[str, float]], exceptions: list[str]) -> dict[str, Any]:
    header = {"format": FORMAT, "version": FORMAT_VERSION}
    return header | {"curve": curve, "exceptions": exceptions, "versions": versions()}


def _result_file(result: dict[str, Any]) -> dict[str, bytes]:
    text = json.dumps(result | {"code": code_hash()}, indent=2, allow_nan=False)
    return {RESULT_FILE: f"{text}\n".encode()}
