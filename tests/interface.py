"""The public interface as lines of text. Run as a module, it adds what is new to the stored one."""

import importlib
import inspect
import pkgutil

import gymnasium
import typer

from casino_agents.cli import app
from tests.helpers import ROOT

STORED = ROOT / "tests/samples/interface.txt"
PACKAGES = ("casino_env", "casino_agents")
# Users are given these, or implement them, and never call them.
NOT_CALLED = {
    "Agent", "CasinoState", "Evaluation", "Exploitability", "ExploitabilityBound", "Learner",
    "OfflineData", "Pairing", "Ratings", "RunSummary", "Tournament", "View",
    "CrossPlay", "LastMoves", "Moves", "Options", "States",
}  # fmt: skip


def modules():
    """Every module whose name does not mark it as private."""
    for package in map(importlib.import_module, PACKAGES):
        yield package
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "._" not in found.name:
                yield importlib.import_module(found.name)


def parameters(function):
    """As in a signature, but ``*`` marks each keyword-only one, and long defaults are ``...``."""
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    for each in inspect.signature(function).parameters.values():
        is_plain = isinstance(each.default, str | int | float | None)
        default = f"={each.default!r}" if is_plain else "=..."
        if each.name != "self":
            yield marks.get(each.kind.name, "") + each.name + default * (each.default != each.empty)


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith(PACKAGES)]
    fields = {field for base in ours for field in inspect.get_annotations(base)}
    for member in fields.union(*map(vars, ours)):
        if not member.startswith("_") or (member == "__init__" and kind.__name__ not in NOT_CALLED):
            value = getattr(kind, member, None)
            is_method = inspect.isfunction(value) or inspect.ismethod(value)
            yield f"{name}.{member}", list(parameters(value)) if is_method else []


def current():
    """Each name, flag and environment id, with any parameters."""
    found, described = {}, set()
    for module in modules():
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            found[name] = list(parameters(value)) if inspect.isfunction(value) else []
            if inspect.isclass(value) and value not in described:
                described.add(value)
                found |= dict(members(name, value))
    for name, command in typer.main.get_command(app).commands.items():
        found |= {f"casino {name} {flag}": [] for each in command.params for flag in each.opts}
    return found | {name: [] for name in gymnasium.registry if name.startswith("casino_env/")}


def lines(interface):
    return {f"{name}: {', '.join(each)}".removesuffix(": ") for name, each in interface.items()}


def stored():
    """A signature that has grown has a line for each of its forms."""
    return set(STORED.read_text().splitlines())


def keeps(old, new):
    """Whether every call that suited the old parameters means the same with the new ones."""
    by_place = [each for each in old if not each.startswith("*")]
    added = (each for each in new if each not in old)
    return (
        new[: len(by_place)] == by_place
        and set(old) <= set(new)
        and all("=" in each or each.startswith(("**", "...")) for each in added)
    )


def broken(old_lines, new):
    parts = (line.partition(": ") for line in sorted(old_lines))
    old = [(name, listed.split(", ") if listed else []) for name, _, listed in parts]
    return [name for name, listed in old if name not in new or not keeps(listed, new[name])]


if __name__ == "__main__":
    now = current()
    if lost := broken(stored(), now):
        raise SystemExit(f"programs that use these would break: {', '.join(lost)}")
    in_order = sorted(stored() | lines(now), key=lambda line: (line.partition(": ")[0], len(line)))
    STORED.write_text("\n".join(in_order) + "\n")
