"""Saying which extra to install, when an import fails for the lack of it."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from casino_env.errors import CasinoError

_EXTRA_OF_MODULE = {
    "flask": "web",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "openai": "llm",
    "ray": "ray",
    "sb3_contrib": "train",
    "stable_baselines3": "train",
    "tensorboard": "train",
    "torch": "train",
    "werkzeug": "web",
}


@contextlib.contextmanager
def naming_missing_extra() -> Iterator[None]:
    """Around an import, or as a decorator: if the import needs an extra, the error says so."""
    try:
        yield
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        raise CasinoError(
            f"this needs {error.name}: install casino-env with its {extra} extra,"
            f" as in pip install '.[{extra}]'"
        ) from error


def imported(module: str) -> Any:
    """A module, by its name. If it needs an extra, the error says so."""
    with naming_missing_extra():
        return importlib.import_module(module)
