"""Agent specs: the text that names an agent on the command line and in ``load``."""

import contextlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from casino_agents._lazy import imported
from casino_agents.baselines import CounterAgent, GreedyAgent, RandomAgent
from casino_agents.neural import Network, ProAgent, ShippedAgent
from casino_agents.neural.agent import agent_of
from casino_agents.neural.cards import CardNetwork
from casino_agents.neural.deals import DealNetwork
from casino_agents.neural.header import file_format
from casino_agents.neural.stored import StoredNetwork
from casino_env import CasinoError
from casino_env._batch.choosing import check_agent
from casino_env._support.checks import cause, seed_bits, shown, unknown
from casino_env._support.files import sha256_of
from casino_env._support.reading import parse_json

__all__: list[str] = []

POLICY_FILE = "policy.safetensors"
LEARNER_FORMAT = "casino-learner"
MODULE_FORMAT = "casino-module-policy"

# Those given as text are imported only when asked for.
_NAMED: dict[str, Callable[..., Any] | str] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "counter": CounterAgent,
    "net": ShippedAgent,
    "search": "casino_agents.search:SearchAgent",
    "champion": "casino_agents.search:ChampionAgent",
    "pro": ProAgent,
    "master": "casino_agents.search:MasterAgent",
    "ismcts": "casino_agents.search:IsmctsAgent",
}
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
    with any options after a colon: ``runs/a:sample=true``. A Stable-Baselines3 ``.zip`` holds
    pickles, which run code when read, so it needs ``allow_pickle``. So does a file that only a
    user's own algorithm or network can play.
    """
    if not isinstance(spec, str | os.PathLike):
        raise CasinoError(f"an agent spec is a name or a path, not {shown(spec)}")
    seed_bits(seed)
    text = os.fspath(spec)
    target, options = split_options(text)
    if target in _NAMED and isinstance(spec, str):
        factory = _NAMED[target]
        return _call(
            text, import_named(factory) if isinstance(factory, str) else factory, options, seed
        )
    if os.path.exists(target):
        return _from_path(text, Path(target), options, seed, allow_pickle)
    if names_code(text):
        return check_agent(_call(text, import_named(target), options, seed))
    if ":" in target and target.partition(":")[0] in _NAMED:
        raise CasinoError(
            f"cannot read the options of {shown(text)}: write name:key=value,key=value"
        )
    if set(target) & set(r"/\."):
        raise CasinoError(f"there is no run folder or policy file at {shown(target)}")
    error = unknown("agent", target, _NAMED)
    raise CasinoError(f"{error}; or give a run's folder, a policy file or package.module:factory")


def split_options(spec: str) -> tuple[str, dict[str, Any]]:
    """What a spec names, and its options."""
    parts = _OPTIONS.fullmatch(spec)
    if parts is None or os.path.exists(spec):
        return spec, {}
    return parts["target"], read_pairs(parts["options"].split(","))


def policy_file(target: str | os.PathLike[str]) -> Path | None:
    """The file that ``load`` reads for a spec without options, if it reads one."""
    if isinstance(target, str) and target in _NAMED:
        return None
    path = Path(target, POLICY_FILE) if os.path.isdir(target) else Path(target)
    return path if os.path.isfile(path) else None


def named_files(spec: str | os.PathLike[str]) -> dict[str, Path]:
    """The files that a spec or its options name, each by the text that names it."""
    target, options = split_options(os.fspath(spec))
    names = (target if options else spec, *options.values())
    return {
        os.fspath(name): file
        for name in names
        if isinstance(name, str | os.PathLike) and (file := policy_file(name))
    }


def names_code(spec: str) -> bool:
    """Whether a spec is a ``package.module:factory``."""
    target = split_options(spec)[0]
    is_factory = FACTORY.fullmatch(target) and target.partition(":")[0] not in _NAMED
    return bool(is_factory) and not os.path.exists(target)


def files_read(spec: str | os.PathLike[str]) -> list[Path]:
    """The files that an agent is made from. For a factory, this imports its module."""
    if names_code(text := os.fspath(spec)):
        import_named(split_options(text)[0])
    return [*named_files(spec).values(), *filter(None, [_source_file(text)])]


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
        words = {"true": True, "false": False, "none": None}
        try:
            found[key] = words[text.lower()] if text.lower() in words else parse_json(text)
        except ValueError:
            found[key] = text
    return found


def _from_path(
    spec: str, path: Path, options: dict[str, Any], seed: int | None, allow_pickle: bool
) -> Any:
    if path.is_dir():
        path /= POLICY_FILE
        if not path.exists():
            raise CasinoError(f"{path.parent} is not a run's folder: it has no {POLICY_FILE}")
    if file_format(path) == LEARNER_FORMAT:
        return _call(spec, import_named(_LEARNER_LOADER), options, seed, path, allow_pickle)
    if file_format(path) == MODULE_FORMAT:
        loader, danger = _MODULE_LOADER, "is played by the network's class that it names"
    elif path.suffix.lower() == ".zip":
        loader, danger = _SB3_LOADER, "holds pickles, which run code when read"
    else:
        return _call(spec, agent_of, options, seed, built_in_network(path))
    if not allow_pickle:
        raise CasinoError(
            f"{path} {danger}. If you trust it, pass --allow-pickle (in Python, allow_pickle=True;"
            " an environment takes the agent that casino_agents.load then gives)"
        )
    return _call(spec, import_named(loader), options, seed, path)


def built_in_network(path: Path) -> StoredNetwork:
    """The network in a policy file of ``rows``, ``cards`` or ``deals``."""
    found = file_format(path)
    return next((k for k in (CardNetwork, DealNetwork) if k._format == found), Network).load(path)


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
    for name in options:
        if name not in names and not takes_any:
            raise unknown(f"option of {spec}", name, names or ["(it has none)"])
    try:
        return factory(*given, **({"seed": seed} if "seed" in names else {}) | options)
    except CasinoError:
        raise
    except Exception as error:
        raise CasinoError(f"{spec} failed to make an agent: {cause(error)}") from error
