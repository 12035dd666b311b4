"""Importing a package's public names on first use."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

_EXTRAS = {
    **dict.fromkeys(("torch", "stable_baselines3", "sb3_contrib"), "train"),
    **dict.fromkeys(("pydantic", "tensorboard", "tqdm"), "train"),
    **dict.fromkeys(("flask", "werkzeug"), "web"),
}


def imported(module: str) -> Any:
    """A module of ours. If it needs an extra, the error says so."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        from casino_env import CasinoError

        raise CasinoError(
            f"this needs {error.name}: install casino-env with its {extra} extra,"
            f" as in pip install '.[{extra}]'"
        ) from error


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's ``__getattr__``, which finds each name in its home within the package."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(imported(f"{package}.{homes[name]}"), name)

    return find
