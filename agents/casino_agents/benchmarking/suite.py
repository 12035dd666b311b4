"""A suite: tasks, algorithms and seeds, read from TOML and checked whole before anything runs."""

import contextlib
import itertools
import json
import math
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casino_agents.search.luck.model import model_for
from casino_agents.search.responses.sizes import MAX_WHOLE_DECK, is_solvable
from casino_agents.specs import load
from casino_agents.training.config import (
    NETWORK_SETTINGS,
    NONE,
    SELF_PLAY,
    TrainConfig,
    learner_class,
    own_defaults,
)
from casino_agents.training.setting_types import checked
from casino_env import CasinoError
from casino_env._support.checks import flag, integer, one_of, shown, unknown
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
_FIXED = ("rules", "players", "switches", "opponent", "partner", "steps")
_OF_NETWORK = (
    "actions",
    "history",
    "network",
    "network_options",
    "layers",
    "menu_size",
    "lookahead",
)
_USUAL = ("episode", "reward", "encoding_version", *_OF_NETWORK)
MAX_GRID = 256


@dataclass(frozen=True)
class Task:
    """What to learn, within which budget, and who judges the result."""

    name: str
    config: TrainConfig
    """Only the settings that a task sets mean anything."""
    judge: str
    """An agent spec, or ``exploitability``."""
    correct_luck: bool
    """Whether its margins are to be corrected for luck, if its rules have a function for that."""
    bound_rounds: int
    """The deals on which a searched response plays each run's last policy. It may be 0."""

    @property
    def is_corrected(self) -> bool:
        is_margin = self.correct_luck and self.judge != EXPLOITABILITY
        return is_margin and model_for(self.config.game_rules()) is not None


@dataclass(frozen=True)
class Entry:
    """An algorithm on a task."""

    task: Task
    algorithm: str
    config: TrainConfig

    def exceptions(self) -> list[str]:
        """How its settings depart from the task's."""
        settings, usual = vars(self.config), vars(self.task.config)
        departing = (name for name in _USUAL if settings.get(name, usual[name]) != usual[name])
        found = [f"{name} = {json.dumps(settings[name])}" for name in departing]
        if init := self.config._spec_settings().get("init"):
            found.append(f"it starts from {init}")
        if settings["algo"] == "clone":
            found.append("it imitates recorded games")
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
    correct_luck: bool = False,
    allow_pickle: bool = False,
) -> Suite:
    """A named suite or a file, with any ``algorithms``, ``tasks`` and ``seeds`` for its own."""
    path = _path_of(source)
    settings = read_toml(path, "suite", FORMAT_VERSION)
    with _within(os.fspath(source)):
        _check_keys(settings, (*_NUMBERS, "correct_luck", "tasks", "algorithms"))
        correct_luck |= flag("correct_luck", settings.get("correct_luck", False))
        numbers = {
            name: integer(name, settings.get(name, default), least, most)
            for name, (default, least, most) in _NUMBERS.items()
        }
        known = {
            name: _task(name, table, correct_luck, allow_pickle)
            for name, table in _tables(settings, "tasks").items()
        }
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
            for own_name, table in _combinations(name, tables.get(name, {})):
                entries += _entries(own_name, table, chosen, known, shared, device)
    if len({(entry.task.name, entry.algorithm) for entry in entries}) < len(entries):
        raise CasinoError(f"{os.fspath(source)}: a grid gives an algorithm the name of another")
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


def _task(name: str, table: dict[str, Any], correct_luck: bool, allow_pickle: bool) -> Task:
    with _within(f"task {shown(name)}"):
        _check_keys(table, (*_FIXED, *_USUAL, "judge", "bound_rounds"))
        settings = {key: table[key] for key in table.keys() - {"judge", "bound_rounds"}}
        config = TrainConfig(**settings, allow_pickle=allow_pickle)
        integer("steps", config.steps, 1)
        is_tiny = len(config.game_rules().deck) <= MAX_WHOLE_DECK
        judge = table.get("judge", EXPLOITABILITY if is_tiny else "counter")
        if judge != EXPLOITABILITY:
            with _within(f"judge is {EXPLOITABILITY} or an agent spec"):
                load(judge, allow_pickle=allow_pickle)
        elif not is_solvable(config.game_rules()):
            raise CasinoError(
                f"judge cannot be {EXPLOITABILITY}: these rules are too large to solve"
            )
        for spec in config._agent_specs():
            with _within(f"opponent is {SELF_PLAY} or an agent spec"):
                load(spec, allow_pickle=allow_pickle)
        bound_rounds = integer("bound_rounds", table.get("bound_rounds", 0), 0, 1_000_000)
        if bound_rounds == 1 or (bound_rounds and (config.players > 2 or judge == EXPLOITABILITY)):
            raise CasinoError(
                "bound_rounds must be at least 2, with two players and an agent as judge"
            )
    return Task(name, config, judge, correct_luck, bound_rounds)


def _combinations(name: str, table: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """An algorithm's name and table, or one for each combination of the values in its ``grid``."""
    fixed: dict[str, Any] = {"algo": name} | {
        key: value for key, value in table.items() if key != "grid"
    }
    grid = dict(checked(dict[str, Any], "grid", table.get("grid", {}), "grid.KEY = [1, 2]"))
    if isinstance(grid.get("network_options"), dict):
        grid |= {f"network_options.{k}": v for k, v in grid.pop("network_options").items()}
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise CasinoError(f"grid.{key} must be a list of values, not {shown(values)}")
        if key in table or any(key in own for own in _tables(table, "on").values()):
            raise CasinoError(f"{key} is in the grid, so it cannot be set beside it")
    integer("the number of combinations in a grid", math.prod(map(len, grid.values())), 1, MAX_GRID)
    for values in itertools.product(*grid.values()):
        own, words = dict(fixed), [name]
        for key, value in zip(grid, values, strict=True):
            words.append(
                f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            )
            outer, _, inner = key.partition(".")
            own[outer] = own.get(outer, {}) | {inner: value} if inner else value
        yield " ".join(words), own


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
        own = common | by_task.get(task.name, {})
        if own["algo"] != "nfsp":  # which runs on nothing but a CPU
            own = {"device": device} | own
        with _within(f"on {shown(task.name)}"):
            for key in sorted(own.keys() & {*_FIXED, *shared, "seed"}):
                raise CasinoError(f"{key} is the same for all algorithms, so it cannot be set here")
            config = TrainConfig(**_from_task(task, own) | shared | own)
            entries.append(Entry(task, name, config))
    return entries


def _from_task(task: Task, own: dict[str, Any]) -> dict[str, Any]:
    """The settings that a task gives an algorithm, which has some of its ``own``."""
    given = {key: getattr(task.config, key) for key in (*_FIXED, *_USUAL, "allow_pickle")}
    known = own_defaults(own["algo"], learner_class(own["algo"]))
    dropped: set[str] = set()
    if not known.keys() >= NETWORK_SETTINGS.keys():
        dropped |= NETWORK_SETTINGS.keys()
    if given["partner"] == NONE:
        dropped.add("partner")
    if "init" in own:  # which brings its network with it
        dropped.update(_OF_NETWORK)
    elif own.get("network", given["network"]) != given["network"]:
        dropped.update(("network_options", "layers"), ["actions"] * (own["network"] == "cards"))
    return {key: value for key, value in given.items() if key not in dropped}
