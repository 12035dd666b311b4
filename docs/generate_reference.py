"""A Sphinx extension that writes the folder ``reference``: the names and the commands."""

import importlib
import inspect
from pathlib import Path

import typer
from typer.cli import get_docs_for_click

from casino_agents.cli import app

PAGES = {
    "casino_env": ["casino_env", "casino_env.envs.text", "casino_env.envs.jax"],
    "casino_agents": [
        "casino_agents",
        "casino_agents.evaluation",
        "casino_agents.search",
        "casino_agents.training",
    ],
}


def public_names(modules: list[str]) -> dict[str, dict[str, object]]:
    """The classes and functions of some modules, each under the first that offers it."""
    found: dict[str, dict[str, object]] = {}
    met = []
    for name in modules:
        module = importlib.import_module(name)
        offered = {each: getattr(module, each) for each in sorted(module.__all__, key=str.lower)}
        found[name] = {key: own for key, own in offered.items() if callable(own) and own not in met}
        met += found[name].values()
    return found


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("casino_")


def _signature(kind: type) -> str:
    """That of ``__init__`` if a class has ``__new__`` too, which Sphinx would otherwise show."""
    if not {"__new__", "__init__"} <= vars(kind).keys():
        return ""
    _, *parameters = inspect.signature(kind.__init__).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def _api(title: str, modules: list[str]) -> str:
    lines = [title, "=" * len(title)]
    for module, names in public_names(modules).items():
        lines += ["", module, "-" * len(module), "", f".. currentmodule:: {module}"]
        for name, own in names.items():
            if not inspect.isclass(own):
                lines += ["", f".. autofunction:: {name}"]
                continue
            foreign = ", ".join(base.__name__ for base in own.__mro__ if not _is_ours(base))
            lines += ["", f".. autoclass:: {name}{_signature(own)}", "   :members:"]
            lines.append(f"   :inherited-members: {foreign}")
    return "\n".join(lines) + "\n"


def _commands() -> str:
    command = typer.main.get_command(app)
    return get_docs_for_click(
        obj=command, ctx=typer.Context(command), name="casino", title="Commands"
    )


def setup(sphinx) -> dict[str, bool]:
    folder = Path(sphinx.srcdir, "reference")
    folder.mkdir(exist_ok=True)
    files = {
        f"{title}.rst": _api(f"The package {title}", modules) for title, modules in PAGES.items()
    }
    files["commands.md"] = _commands()
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return {"parallel_read_safe": True}
