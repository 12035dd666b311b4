"""A suite: tasks, algorithms and seeds, read from TOML and checked whole before anything runs."""

import contextlib
import itertools
import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from casino_agents.benchmarking import SUITES
from casino_agents.evaluation.luck import measures_luck
from casino_agents.registry import load, names_code, playing_spec
from casino_agents.search.exact_response import MAX_WHOLE_DECK, is_solvable
from casino_agents.training.config import TrainConfig, code_named, settings_model, untrusted
from casino_agents.training.networks.choice import network_defaults
from casino_agents.training.settings import NONE, SELF_PLAY, SharedSettings, validated
from casino_env import CasinoError, Rules
from casino_env.support.checks import integer, one_of, shown, unknown
from casino_env.support.reading import read_toml

FORMAT_VERSION = 1
EXPLOITABILITY = "exploitability"
MAX_SEEDS = 1000
MAX_GRID = 256

# A task's settings. The fixed ones hold for all algorithms. One may depart from the usual ones,
# which the report then says.
_FIXED = ("rules", "players", "switches", "opponent", "partner", "steps")
_OF_NETWORK = (
    "actions",
    "history",
    "layout",
    "network",
    "network_options",
    "layers",
    "menu_size",
    "lookahead",
)
_USUAL = ("episode", "reward", "encoding_version", *_OF_NETWORK)
_SAME_FOR_ALL = (*_FIXED, "evaluations", "evaluation_rounds", "seed")

Settings = dict[str, Any]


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
    rules: Rules
    """The game in which it is judged."""
    parts: tuple["Task", ...] = ()
    """If each run is judged in several games, a task for each, named ``TASK/GAME``."""

    @property
    def judged(self) -> tuple["Task", ...]:
        """The tasks on which each of its runs gets a score."""
        return self.parts or (self,)

    @property
    def is_corrected(self) -> bool:
        is_margin = self.correct_luck and self.judge != EXPLOITABILITY
        return is_margin and measures_luck(self.rules)


@dataclass(frozen=True)
class Entry:
    """An algorithm on a task."""

    task: Task
    algorithm: str
    config: TrainConfig

    def exceptions(self) -> list[str]:
        """How its settings depart from the task's."""
        own = self.config.to_dict()
        usual = self.task.config.to_dict()
        departures = [
            f"{name} = {json.dumps(own[name])}"
            for name in _USUAL
            if name in own and own[name] != usual[name]
        ]
        return departures + self.config.advantages()


@dataclass(frozen=True)
class Suite:
    """All that a benchmark is to run. ``left_out`` names the file's tasks that were not chosen."""

    name: str
    version: int
    tasks: list[Task]
    left_out: list[str]
    entries: list[Entry]
    seeds: int
    evaluations: int
    evaluation_rounds: int
    evaluation_seed: int


def _named_tables(tables: Settings, info: ValidationInfo) -> Settings:
    key = info.field_name
    if not isinstance(tables, dict) or not all(isinstance(each, dict) for each in tables.values()):
        raise CasinoError(f"{key} must hold tables, as in [{key}.NAME], not {shown(tables)}")
    for name in tables:
        if not name or name != name.strip() or not name.isprintable():
            raise CasinoError(f"a name in {key} must be one trimmed line, not {shown(name)}")
    return tables


_Tables = Annotated[Any, AfterValidator(_named_tables)]


class _Table(BaseModel):
    """A table of a suite's file. It is strict, so "3" is no number and 1 is not true."""

    model_config = ConfigDict(strict=True)


class _TopTable(_Table):
    suite_version: int = Field(1, ge=1, le=1_000_000)
    seeds: int = Field(10, ge=1, le=MAX_SEEDS)
    evaluations: int = Field(8, ge=1, le=1000)
    evaluation_rounds: int = Field(2000, ge=2, le=1_000_000)
    evaluation_seed: int = Field(0, ge=0, le=2**63 - 1)
    correct_luck: bool = False
    tasks: _Tables = {}
    algorithms: _Tables = {}

    @model_validator(mode="after")
    def _has_tasks(self) -> Self:
        if not self.tasks:
            raise CasinoError("it has no tasks: add a table such as [tasks.finnish]")
        return self


class _TaskTable(_Table):
    """What a task has beside the settings for training."""

    judge: str | None = None
    also_judged_on: Annotated[tuple[str, ...], Field(strict=False)] = ()
    bound_rounds: int = Field(0, ge=0, le=1_000_000)


class _AlgorithmTable(_Table):
    """What an algorithm has beside its settings."""

    only: Annotated[tuple[str, ...], Field(strict=False)] | None = None
    on: _Tables = {}
    grid: Settings = {}

    @field_validator("grid")
    @classmethod
    def _has_lists(cls, grid: Settings) -> Settings:
        """A list for each setting, and for each ``network_options.NAME``."""
        grid = dict(grid)
        if isinstance(grid.get("network_options"), dict):
            for name, values in grid.pop("network_options").items():
                grid[f"network_options.{name}"] = values
        for key, values in grid.items():
            if not (isinstance(values, list) and values):
                raise CasinoError(f"grid.{key} must be a list of values, not {shown(values)}")
        count = math.prod(len(values) for values in grid.values())
        integer("the number of combinations in a grid", count, 1, MAX_GRID)
        return grid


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
        _refuse_trust(settings)
        top = validated(_TopTable, settings)
        known = {
            name: _task(name, table, correct_luck or top.correct_luck, allow_pickle)
            for name, table in top.tasks.items()
        }
    seeds = top.seeds if seeds is None else integer("seeds", seeds, 1, MAX_SEEDS)
    chosen = {name: known[one_of("task", name, known)] for name in tasks or known}
    judged = [part for task in chosen.values() for part in task.judged]
    if len({task.name for task in judged}) < len(judged):
        raise CasinoError(f"{os.fspath(source)}: a task has the name of another's game")
    if correct_luck and not any(task.is_corrected for task in judged):
        raise CasinoError(
            "none of these tasks has a margin that can be corrected for luck:"
            " leave out --correct-luck (in Python, correct_luck)"
        )

    entries: list[Entry] = []
    for name in dict.fromkeys(algorithms or top.algorithms):
        with _within(f"{os.fspath(source)}: algorithm {shown(name)}"):
            entries += _entries(name, top, list(chosen.values()), device, algorithms)
    if len({(entry.task.name, entry.algorithm) for entry in entries}) < len(entries):
        raise CasinoError(f"{os.fspath(source)}: a grid gives an algorithm the name of another")
    return Suite(
        name=path.stem,
        version=top.suite_version,
        tasks=judged,
        left_out=[part.name for name in known if name not in chosen for part in known[name].judged],
        entries=entries,
        seeds=seeds,
        evaluations=top.evaluations,
        evaluation_rounds=top.evaluation_rounds,
        evaluation_seed=top.evaluation_seed,
    )


def _path_of(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise CasinoError(f"a suite is a name or a path, not {shown(source)}")
    if isinstance(source, str) and source in SUITES:
        return SUITES[source]
    if isinstance(source, str) and source.isidentifier() and not os.path.exists(source):
        raise CasinoError(f"{unknown('suite', source, SUITES)}; or give a TOML file")
    return Path(source)


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    """Begin any error's message with where in the file it arose."""
    try:
        yield
    except CasinoError as error:
        raise CasinoError(f"{place}: {error}") from error


def _refuse_trust(settings: Settings) -> None:
    if "allow_pickle" in settings:
        raise CasinoError(
            "a suite cannot set allow_pickle. Remove it, and if you trust the files that the suite"
            " names, pass --allow-pickle (in Python, allow_pickle=True)"
        )


def _refuse_code(settings: Settings, typed: Sequence[str] = ()) -> None:
    """Refuse settings that would import code, but for an algorithm that the user has ``typed``."""
    if settings.get("algo") not in typed:
        code = code_named(settings)
    else:
        others = {key: value for key, value in settings.items() if key != "algo"}
        specs = (settings.get(name) for name in settings_model(settings["algo"]).agent_settings)
        named = (spec for spec in specs if isinstance(spec, str) and names_code(spec))
        code = code_named(others) or next(named, None)
    if code:
        raise untrusted("the suite", code)


def _split(table: Settings, model: type[_Table]) -> tuple[Settings, Settings]:
    """The part of a table that a model has fields for, and the rest."""
    known = {key: value for key, value in table.items() if key in model.model_fields}
    rest = {key: value for key, value in table.items() if key not in model.model_fields}
    return known, rest


def _task(name: str, table: Settings, correct_luck: bool, allow_pickle: bool) -> Task:
    with _within(f"task {shown(name)}"):
        _refuse_trust(table)
        for key in table:
            one_of("setting", key, (*_FIXED, *_USUAL, *_TaskTable.model_fields))
        own, settings = _split(table, _TaskTable)
        judging = validated(_TaskTable, own)
        if not allow_pickle:
            _refuse_code(settings)
            if judging.judge and names_code(judging.judge):
                raise untrusted("the suite", judging.judge)
        usual = {"layers": SharedSettings.defaults()["layers"]}  # and not ppo's own
        config = TrainConfig(**usual | settings, allow_pickle=allow_pickle)
        integer("steps", config.steps, 1)
        with _within(f"opponent is {SELF_PLAY} or an agent spec"):
            config = _with_real_players(config)
        rules = config.all_rules()[0]
        judge = _judge(judging.judge, config, rules)
        task = Task(name, config, judge, correct_luck, judging.bound_rounds, rules)
        task = replace(task, parts=_parts(task, judging))
        can_bound = config.players == 2 and judge != EXPLOITABILITY and not task.parts
        if judging.bound_rounds == 1 or (judging.bound_rounds and not can_bound):
            raise CasinoError(
                "bound_rounds must be at least 2, in one game of two players with an agent as judge"
            )
    return task


def _parts(task: Task, judging: _TaskTable) -> tuple[Task, ...]:
    """A task for each game that is trained on, and for each of ``also_judged_on``."""
    config = task.config
    if isinstance(config.rules, str):
        if judging.also_judged_on:
            raise CasinoError("also_judged_on is for a task whose rules are a list")
        return ()
    names = (*config.rules, *judging.also_judged_on)
    with _within("with also_judged_on"):
        games = config.replace(rules=names).all_rules()
    return tuple(
        replace(
            task,
            name=f"{task.name}/{name}",
            rules=rules,
            judge=_judge(judging.judge, config, rules),
        )
        for name, rules in zip(names, games, strict=True)
    )


def _with_real_players(config: TrainConfig) -> TrainConfig:
    """The config of a task, with the agents that really play its rules. Each must load."""
    for spec in config.agent_specs():
        load(spec, allow_pickle=config.allow_pickle)
        if len({playing_spec(spec, rules) for rules in config.all_rules()}) > 1:
            raise CasinoError(f"{spec} hands over to another agent in some of these games")
    rules = config.all_rules()[0]
    real = config.with_specs(lambda spec: playing_spec(spec, rules))
    if len(real.opponent_weights()) < len(config.opponent_weights()):
        raise CasinoError(f"two of the opponents are one agent under {rules}: leave one out")
    return real


def _judge(given: str | None, config: TrainConfig, rules: Rules) -> str:
    default = EXPLOITABILITY if len(rules.deck) <= MAX_WHOLE_DECK else "counter"
    judge = default if given is None else given
    if judge != EXPLOITABILITY:
        with _within(f"judge is {EXPLOITABILITY} or an agent spec"):
            load(judge, allow_pickle=config.allow_pickle)
        return playing_spec(judge, rules)
    if not is_solvable(rules):
        raise CasinoError(f"judge cannot be {EXPLOITABILITY}: these rules are too large to solve")
    return judge


def _entries(
    name: str, top: _TopTable, tasks: list[Task], device: str, typed: Sequence[str]
) -> Iterator[Entry]:
    """An algorithm on each of its tasks, for each combination in its grid."""
    own, settings = _split(top.algorithms.get(name, {}), _AlgorithmTable)
    table = validated(_AlgorithmTable, own)
    only = list(top.tasks) if table.only is None else table.only
    for task_name in (*only, *table.on):
        one_of("task", task_name, top.tasks)
    for key in table.grid:
        if key in settings or any(key in on_task for on_task in table.on.values()):
            raise CasinoError(f"{key} is in the grid, so it cannot be set beside it")

    for full_name, combined in _combinations(name, {"algo": name} | settings, table.grid):
        for task in tasks:
            if task.name in only:
                with _within(f"on {shown(task.name)}"):
                    on_task = combined | table.on.get(task.name, {})
                    if not task.config.allow_pickle:
                        _refuse_code(on_task, typed)
                    config = _config(task, on_task, top, device)
                yield Entry(task, full_name, config)


def _combinations(name: str, fixed: Settings, grid: Settings) -> Iterator[tuple[str, Settings]]:
    """A name and the settings for each combination of a grid's values. An empty grid has one."""
    for values in itertools.product(*grid.values()):
        settings = dict(fixed)
        words = [name]
        for key, value in zip(grid, values, strict=True):
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            words.append(f"{key}={text}")
            outer, _, inner = key.partition(".")
            if not inner:
                settings[key] = value
            elif isinstance(settings.setdefault(outer, {}), dict):
                settings[outer] = settings[outer] | {inner: value}
            else:
                raise CasinoError(f"{outer} must be a table, not {shown(settings[outer])}")
        yield " ".join(words), settings


def _config(task: Task, own: Settings, top: _TopTable, device: str) -> TrainConfig:
    """The config of an algorithm that has some settings of its ``own``, on a task."""
    _refuse_trust(own)
    for key in _SAME_FOR_ALL:
        if key in own:
            raise CasinoError(f"{key} is the same for all algorithms, so it cannot be set here")
    model = settings_model(own["algo"])
    inherited = {key: getattr(task.config, key) for key in (*_FIXED, *_USUAL, "allow_pickle")}
    inherited["evaluations"] = top.evaluations
    inherited["evaluation_rounds"] = top.evaluation_rounds
    inherited["threads"] = 1  # since a benchmark's runs go side by side
    if not model.needs_cpu:
        inherited["device"] = device

    dropped = ["partner"] if inherited["partner"] == NONE else []
    if not model.trains_any_network:
        dropped += ["actions", "history", "layout", "network", "network_options"]
    network = own.get("network", inherited["network"])
    if "init" in own:  # which brings its network with it
        dropped += _OF_NETWORK
    elif network != inherited["network"]:
        dropped += ["network_options", "layers", *network_defaults(str(network))]
    kept = {key: value for key, value in inherited.items() if key not in dropped}
    return TrainConfig(**kept | own)
