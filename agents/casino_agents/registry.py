"""Agent specs: the text that names an agent on the command line and in ``load``."""

import contextlib
import inspect
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from casino_agents.extras import imported
from casino_env.errors import CasinoError
from casino_env.rules import Rules
from casino_env.rules.rules import check_rules
from casino_env.support.checks import cause, flag, listed, seed_bits, shown, unknown
from casino_env.support.files import sha256_of
from casino_env.support.reading import parse_json

POLICY_FILE = "policy.safetensors"
LEARNER_FORMAT = "casino-learner"
MODULE_FORMAT = "casino-module-policy"
EQUILIBRIUM_FORMAT = "casino-equilibrium"
UNKNOWN_RULES: Any = "unknown"
"""The ``trained_rules`` of an agent that learned several games, or cannot tell which."""
_MOST_AGENTS = 1024
_WORDS = {"true": True, "false": False, "none": None}

# Agents and loaders are imported only when asked for, so that the commands' help is quick.
AGENTS = {
    "random": "casino_env.players.agents:RandomAgent",
    "greedy": "casino_env.players.agents:GreedyAgent",
    "counter": "casino_agents.baselines:CounterAgent",
    "net": "casino_agents.networks:ShippedAgent",
    "pro": "casino_agents.networks:ProAgent",
    "search": "casino_agents.search:SearchAgent",
    "champion": "casino_agents.search:ChampionAgent",
    "master": "casino_agents.search:MasterAgent",
    "ismcts": "casino_agents.search:IsmctsAgent",
}
LADDER = tuple(name for name in reversed(AGENTS) if name != "ismcts")
"""The agents that need no extra, strongest first."""
# A file that named this could send a key to any server, so it is trusted no more than a factory.
_LLM = "llm"
_LLM_FACTORY = "casino_agents.language.server:served_model"
_SEARCH = "casino_agents.search:Search"
_EQUILIBRIUM_LOADER = "casino_agents.search.equilibrium:load_equilibrium"
_SB3_LOADER = "casino_agents.training.sb3.agent:load_sb3"
_MODULE_LOADER = "casino_agents.training.networks.modules:load_module"
_LEARNER_LOADER = "casino_agents.training.runs.checkpoint:load_learner"
# Options begin at the last colon before a key, so a value may hold one, as C:\runs does.
_OPTIONS = re.compile(r"(?P<target>.+):(?P<options>\w+=.*)")
FACTORY = re.compile(r"[^\W\d]\w*(\.\w+)*:[^\W\d]\w*(\.\w+)*")


def load(
    spec: str | os.PathLike[str], seed: int | None = None, *, allow_pickle: bool = False
) -> Any:
    """The agent that a spec names. ``seed`` begins its own random stream.

    A spec is a name, a run's folder, a policy file or checkpoint, or ``package.module:factory``,
    with any options after a colon: ``runs/a:sample=true``. The option ``search=100`` puts a
    search in so many worlds on any of them. A Stable-Baselines3 ``.zip`` holds pickles, which run
    code when read, so it needs ``allow_pickle``. So does a file that only a user's own algorithm
    or network can play.
    """
    from casino_env.players.asking import check_agent

    if not isinstance(spec, str | os.PathLike):
        raise CasinoError(f"an agent spec is a name or a path, not {shown(spec)}")
    seed_bits(seed)
    allow_pickle = flag("allow_pickle", allow_pickle)
    text = os.fspath(spec)
    target, options = split_options(text)
    if _is_built_in(spec):
        return _call(text, import_named(AGENTS[target]), options, seed)
    if target == _LLM and isinstance(spec, str):
        return _call(_LLM, import_named(_LLM_FACTORY), options, seed)
    if os.path.exists(target):
        return _from_path(text, Path(target), options, seed, allow_pickle)
    if names_code(text):
        if options.get("allow_pickle"):
            _require_trust(allow_pickle, f"{text} asks for allow_pickle, which a spec cannot grant")
        return check_agent(_call(text, import_named(target), options, seed))
    if ":" in target and target.partition(":")[0] in AGENTS:
        raise CasinoError(
            f"cannot read the options of {shown(text)}: write name:key=value,key=value"
        )
    if set(target) & set(r"/\."):
        raise CasinoError(f"there is no run folder or policy file at {shown(target)}")
    error = unknown("agent", target, AGENTS)
    raise CasinoError(f"{error}; or give a run's folder, a policy file or package.module:factory")


def _is_built_in(spec: object) -> bool:
    return isinstance(spec, str) and split_options(spec)[0] in AGENTS


def rules_for(
    agents: Iterable[Any],
    given: Rules | str | None = None,
    default: Rules | str = "finnish",
    *,
    switches: Mapping[str, Any] | None = None,
    allow_pickle: bool = False,
) -> Rules:
    """The rules to play: those ``given``, else those that ``agents`` learned, else ``default``.

    ``agents`` are agents or specs. ``switches``, such as ``players``, change whichever rules those
    are. Agents that learned different rules are refused, unless rules are given.
    """
    switches = dict(switches or {})
    if given is not None:
        return _switched(given, switches)
    learners: dict[Rules, str] = {}
    for agent in listed("agents", agents, _MOST_AGENTS):
        if _is_built_in(agent):
            continue
        if isinstance(agent, str | os.PathLike):
            name = os.fspath(agent)
            learned = trained_rules(load(agent, 0, allow_pickle=allow_pickle))
        else:
            name = str(getattr(agent, "name", type(agent).__name__))
            learned = trained_rules(agent)
        if learned == UNKNOWN_RULES:
            raise CasinoError(
                f"{name} learned several games, or does not know which it last trained on: say"
                " which to play with --rules (in Python, rules=...)"
            )
        if learned is not None:
            learners.setdefault(_switched(learned, switches), name)
    if len(learners) > 1:
        games = ", but ".join(f"{name} learned {rules}" for rules, name in learners.items())
        raise CasinoError(f"{games}: say which to play with --rules (in Python, rules=...)")
    return next(iter(learners)) if learners else _switched(default, switches)


def trained_rules(agent: Any) -> Rules | None:
    """The game that an agent learned, if it says: by ``trained_rules``, or by its ``encoding``."""
    if hasattr(agent, "trained_rules"):
        rules = agent.trained_rules
    else:
        rules = getattr(getattr(agent, "encoding", None), "rules", None)
        # An encoding must have some rules, so the default ones say nothing.
        if not isinstance(rules, Rules) or rules == Rules():
            return None
    if isinstance(rules, tuple):
        rules = UNKNOWN_RULES
    if rules is None or rules == UNKNOWN_RULES:
        return cast("Rules | None", rules)
    written = _switched(rules, {}).to_dict()
    if written.get("rounds") == 1:  # an episode of one round is not another game
        del written["rounds"]
    return Rules.from_dict(written)


def _switched(rules: Rules | str, switches: dict[str, Any]) -> Rules:
    if not isinstance(rules, Rules):
        return check_rules(rules, **switches)
    players = switches.get("players", rules.players)
    if players != rules.players:  # the preset decides whether so many form teams
        teams = Rules.preset(rules.to_dict()["preset"], players=players).teams
        switches = {"teams": teams} | switches
    return rules.replace(**switches)


def stand_in(agent: Any, rules: Rules) -> str | None:
    """The spec of the agent to which another hands over its play under some rules, if it does."""
    # A user's subclass may play its own way, so an inherited answer does not count.
    if "_stand_in" not in vars(type(agent)):
        return None
    spec: str | None = agent._stand_in(rules)
    return spec


def playing_spec(spec: str, rules: Rules) -> str:
    """The spec of the agent that really plays: under ``spade``, that of ``pro`` is ``net``."""
    if not _is_built_in(spec):
        return spec
    return stand_in(load(spec, 0), rules) or spec


def split_options(spec: str) -> tuple[str, dict[str, Any]]:
    """What a spec names, and its options."""
    parts = _OPTIONS.fullmatch(spec)
    if parts is None or os.path.exists(spec):
        return spec, {}
    return parts["target"], read_pairs(parts["options"].split(","))


def policy_file(target: str | os.PathLike[str]) -> Path | None:
    """The file that ``load`` reads for a spec without options, if it reads one."""
    if isinstance(target, str) and target in (*AGENTS, _LLM):
        return None
    path = Path(target, POLICY_FILE) if os.path.isdir(target) else Path(target)
    return path if os.path.isfile(path) else None


def named_files(spec: str | os.PathLike[str]) -> dict[str, Path]:
    """The files that a spec or its options name, each by the text that names it."""
    target, options = split_options(os.fspath(spec))
    names = (target if options else spec, *options.values())
    files = {}
    for name in names:
        file = policy_file(name) if isinstance(name, str | os.PathLike) else None
        if file is not None:
            files[os.fspath(name)] = file
    return files


def names_code(spec: str) -> bool:
    """Whether a spec is a ``package.module:factory``, or a language model on a server."""
    target = split_options(spec)[0]
    if target == _LLM:
        return True
    is_factory = FACTORY.fullmatch(target) and target.partition(":")[0] not in AGENTS
    return bool(is_factory) and not os.path.exists(target)


def files_read(spec: str | os.PathLike[str]) -> list[Path]:
    """The files that an agent is made from. For a factory, this imports its module."""
    text = os.fspath(spec)
    if names_code(text) and (target := split_options(text)[0]) != _LLM:
        import_named(target)
    files = list(named_files(spec).values())
    if source := _source_file(text):
        files.append(source)
    return files


def _source_file(spec: str) -> Path | None:
    module = sys.modules.get(spec.partition(":")[0]) if names_code(spec) else None
    file = getattr(module, "__file__", None)
    return Path(file) if file is not None and os.path.isfile(file) else None


def source_hash(spec: str | None) -> str | None:
    """For a ``package.module:factory`` that is loaded, the hash of that module's file."""
    file = _source_file(spec or "")
    return None if file is None else sha256_of(file)


def read_pairs(pairs: list[str]) -> dict[str, Any]:
    """Read ``key=value`` texts. A value is a number, true, false or none if it looks like one."""
    found: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise CasinoError(f"cannot read {shown(pair)}: write key=value")
        if key in found:
            raise CasinoError(f"{key} is given twice")
        try:
            found[key] = _WORDS[text.lower()] if text.lower() in _WORDS else parse_json(text)
        except ValueError:
            found[key] = text
    return found


def _from_path(
    spec: str, path: Path, options: dict[str, Any], seed: int | None, allow_pickle: bool
) -> Any:
    from casino_agents.networks.agents import agent_of
    from casino_agents.networks.registry import built_in_network
    from casino_agents.networks.storage import read_file

    if path.is_dir():
        path /= POLICY_FILE
        if not path.exists():
            raise CasinoError(f"{path.parent} is not a run's folder: it has no {POLICY_FILE}")
    if path.suffix.lower() == ".zip":
        _require_trust(allow_pickle, f"{path} holds pickles, which run code when read")
        return _call(spec, import_named(_SB3_LOADER), options, seed, path)
    file = read_file(path)
    if file.header.get("format") == LEARNER_FORMAT:
        return _call(spec, import_named(_LEARNER_LOADER), options, seed, file, allow_pickle)
    if file.header.get("format") == EQUILIBRIUM_FORMAT:
        return _call(spec, import_named(_EQUILIBRIUM_LOADER), options, seed, file)
    if file.header.get("format") == MODULE_FORMAT:
        _require_trust(allow_pickle, f"{path} is played by the network's class that it names")
        return _call(spec, import_named(_MODULE_LOADER), options, seed, file)
    return _call(spec, agent_of, options, seed, built_in_network(file))


def _require_trust(allow_pickle: bool, danger: str) -> None:
    if not allow_pickle:
        raise CasinoError(
            f"{danger}. If you trust it, pass --allow-pickle (in Python, allow_pickle=True;"
            " an environment takes the agent that casino_agents.load then gives)"
        )


def import_named(name: str) -> Any:
    """What ``package.module:name`` stands for."""
    module, _, attributes = name.partition(":")
    # As with `python -m`, a module in the current folder is found too, though last.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = imported(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except CasinoError:
        raise
    except Exception as error:
        raise CasinoError(f"cannot import {name}: {cause(error)}") from error
    return found


def _call(spec: str, factory: Any, options: dict[str, Any], seed: int | None, *given: Any) -> Any:
    """Call a factory with the options, and with the seed if it takes one."""
    if not callable(factory):
        raise CasinoError(f"{spec} is not a function or class that makes an agent")
    parameters = []
    with contextlib.suppress(ValueError):  # some compiled functions have no signature
        parameters = list(inspect.signature(factory).parameters.values())[len(given) :]
    names = [parameter.name for parameter in parameters]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if "search" in options and "search" not in names and not takes_any:
        own = dict(options)
        settings = {"worlds": own.pop("search"), "seed": own.get("seed", seed)}
        if "objective" in own and "objective" not in names:
            settings["objective"] = own.pop("objective")
        if "seed" not in names:
            own.pop("seed", None)
        return import_named(_SEARCH)(_call(spec, factory, own, seed, *given), **settings)
    for name in options:
        if name not in names and not takes_any:
            raise unknown(f"option of {spec}", name, [*names, "search"])
    if "seed" in names:
        options = {"seed": seed} | options
    try:
        return factory(*given, **options)
    except CasinoError:
        raise
    except Exception as error:
        raise CasinoError(f"{spec} failed to make an agent: {cause(error)}") from error
