"""Where compiled code is kept between processes."""

import contextlib
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache

_KERNELS = next(folder for folder in Path(__file__).parents if folder.name == "_kernels")


@functools.cache
def cache_folder(entry_file: Path) -> Path | None:
    """The folder for the code compiled from a file, or ``None`` if nowhere is writable.

    numba notices a change only in an entry's own file, so the name hashes all that it may use.
    """
    sources = next((up for up in entry_file.parents if up.name == "_kernels"), entry_file.parent)
    digest = hashlib.sha256(f"{numba.__version__} {vars(config)['BOUNDSCHECK']}".encode())
    files = {*_KERNELS.rglob("*.py"), *sources.rglob("*.py"), _KERNELS.parent / "rules.py"}
    for path in sorted(files):
        digest.update(path.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in (os.environ.get("NUMBA_CACHE_DIR"), sources / "__pycache__", user_cache):
        if root:
            folder = Path(root).absolute() / "casino-env" / digest.hexdigest()[:16]
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


class KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, in a given folder and quick to load."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        settings = vars(config)
        users_folder, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
        try:
            super().__init__(function)
        finally:
            settings["CACHE_DIR"] = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler and runtime, which kernels never call.
        try:
            return self._load_overload(signature, context)
        except Exception:  # a damaged cache is only a miss
            self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process a compile
            super().save_overload(signature, data)
