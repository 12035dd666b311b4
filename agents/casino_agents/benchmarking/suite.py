"""A suite: tasks, algorithms and seeds, read from TOML and checked whole before anything runs."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casino_agents.evaluation.exploit import is_solvable
from casino_agents.specs import load
from casino_agents.training.config import SELF_PLAY, TrainConfig
from casino_agents.training.setting_types import checked
from casino_env import CasinoError
from casino_env._support.checks import integer, one_of, shown, unknown
from casino_env._support.reading import read_toml

__all__: list[str] = []

FORMAT_VERSION = 1
EXPLOITABILITY = "exploitability"
MAX_SEEDS = 1000
_SUITES = Path(__file__).parent / "suites"
_NUMBERS = {  # the default, the least and the most
    "seeds": (10, 1, MAX_SEEDS),
    "evaluations": (8, 1, 1000),
    "evaluation_rounds": (2000, 2, 1_000_000),
    "evaluation_seed": (0, 0, 2**63 - 1),
}
# A task sets both kinds. An algorithm may depart from the second, which the report then says.
_FIXED = ("rules", "players", "switches", "opponent", "steps")
_USUAL = ("episode", "reward", "menu_size", "lookahead", "encoding_version", "layers")


@dataclass(frozen=True)
class Task:
    """What to learn, within which budget, and who judges the result."""

    name: str
    config: TrainConfig
    """Only the settings that a task sets mean anything."""
    judge: str
    """An agent spec, or ``exploitability``."""


@dataclass(frozen=True)
class Entry:
    """An algorithm on a task."""

    task: Task
    algorithm: str
    config: TrainConfig

    def exceptions(self) -> list[str]:
        """How its settings depart from the task's."""
        settings, usual = vars(self.config), vars(self.task.config)
        departing = (name for name in _USUAL if settings[name] != usual[name])
        found = [f"{name} = {json.dumps(settings[name])}" for name in departing]
        if settings["algo"] == "ppo" and settings["hidden_critic"]:
            found.append("its critic sees hidden cards")
        if settings["algo"] == "ppo" and settings["teacher_share"]:
            found.append("it also learns from a teacher's search")
        return found


@dataclass(frozen=True)
class Suite:
    """All that a benchmark is to run. ``left_out`` names the file's tasks that were not chosen."""

    name: str
    tasks: list[Task]
    left_out: list[str]
    entries: list[Entry]
    seeds: int
    evaluations: int
    evaluation_rounds: int
    evaluation_seed: int


def read_suite(
    source: str | os.PathLike[str],
    *,
    algorithms: Sequence[str] = (),
    tasks: Sequence[str] = (),
    seeds: int | None = None,
    device: str = "cpu",
) -> Suite:
    """A named suite or a file, with any ``algorithms``, ``tasks`` and ``seeds`` for its own."""
    path = _path_of(source)
    settings = read_toml(path, "suite", FORMAT_VERSION)
    with _within(os.fspath(source)):
        _check_keys(settings, (*_NUMBERS, "tasks", "algorithms"))
        numbers = {
            name: integer(name, settings.get(name, default), least, most)
            for name, (default, least, most) in _NUMBERS.items()
        }
        known = {name: _task(name, table) for name, table in _tables(settings, "tasks").items()}
        if not known:
            raise CasinoError("it has no tasks: add a table such as [tasks.finnish]")
        tables = _tables(settings, "algorithms")
    if seeds is not None:
        numbers["seeds"] = integer("seeds", seeds, 1, MAX_SEEDS)
    chosen = [known[one_of("task", name, known)] for name in dict.fromkeys(tasks or known)]
    shared = {name: numbers[name] for name in ("evaluations", "evaluation_rounds")}
    entries = []
    for name in dict.fromkeys(algorithms or tables):
        with _within(f"{os.fspath(source)}: algorithm {shown(name)}"):
            entries += _entries(name, tables.get(name, {}), chosen, known, shared, device)
    left_out = [name for name, task in known.items() if task not in chosen]
    return Suite(path.stem, chosen, left_out, entries, **numbers)


def _path_of(source: object) -> Path:
    named = {path.stem: path for path in sorted(_SUITES.glob("*.toml"))}
    if not isinstance(source, str | os.PathLike):
        raise CasinoError(f"a suite is a name or a path, not {shown(source)}")
    if isinstance(source, str) and source in named:
        return named[source]
    if isinstance(source, str) and source.isidentifier() and not os.path.exists(source):
        raise CasinoError(f"{unknown('suite', source, named)}; or give a TOML file")
    return Path(source)


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except CasinoError as error:
        raise CasinoError(f"{place}: {error}") from error


def _check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for name in table:
        one_of("setting", name, known)


def _tables(settings: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = checked(
        dict[str, dict[str, Any]], key, settings.get(key, {}), f"[{key}.NAME]"
    )
    for name in tables:
        if not name or name != name.strip() or not name.isprintable():
            raise CasinoError(f"a name in {key} must be one trimmed line, not {shown(name)}")
    return tables


def _task(name: str, table: dict[str, Any]) -> Task:
    with _within(f"task {shown(name)}"):
        _check_keys(table, (*_FIXED, *_USUAL, "judge"))
        config = TrainConfig(**{key: value for key, value in table.items() if key != "judge"})
        integer("steps", config.steps, 1)
        solvable = is_solvable(config.game_rules())
        judge = table.get("judge", EXPLOITABILITY if solvable else "counter")
        if judge != EXPLOITABILITY:
            with _within(f"judge is {EXPLOITABILITY} or an agent spec"):
                load(judge)
        elif not solvable:
            raise CasinoError(f"judge cannot be {EXPLOITABILITY}: only mini is small enough")
        if config.opponent != SELF_PLAY:
            with _within(f"opponent is {SELF_PLAY} or an agent spec"):
                load(config.opponent)
    return Task(name, config, judge)


def _entries(
    name: str,
    table: dict[str, Any],
    tasks: list[Task],
    known: Collection[str],
    shared: dict[str, Any],
    device: str,
) -> list[Entry]:
    only, by_task = checked(list[str], "only", table.get("only", list(known))), _tables(table, "on")
    for task_name in (*only, *by_task):
        one_of("task", task_name, known)
    common = {key: value for key, value in table.items() if key not in ("only", "on")}
    entries = []
    for task in (task for task in tasks if task.name in only):
        own = {"algo": name} | common | by_task.get(task.name, {})
        if own["algo"] != "nfsp":  # which runs on nothing but a CPU
            own = {"device": device} | own
        with _within(f"on {shown(task.name)}"):
            for key in sorted(own.keys() & {*_FIXED, *shared, "seed"}):
                raise CasinoError(f"{key} is the same for all algorithms, so it cannot be set here")
            from_task = {key: getattr(task.config, key) for key in (*_FIXED, *_USUAL)}
            entries.append(Entry(task, name, TrainConfig(**from_task | shared | own)))
    return entries
