"""Where compiled code is kept between processes."""

import contextlib
import functools
import hashlib
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache

from casino_env._kernels.compiler.internals import require, unsupported
from casino_env._support.checks import cause
from casino_env._support.locks import FOREVER, locked

_KERNELS = Path(__file__).parents[1]

require(FunctionCache, "load_overload", "_load_overload", "save_overload", "flush")


@functools.cache
def cache_folder(entry_file: Path) -> Path | None:
    """The folder for the code compiled from a file, or ``None`` if nowhere is writable.

    numba notices a change only in an entry's own file, so the name hashes all that it may use.
    """
    sources = next((up for up in entry_file.parents if up.name == "_kernels"), entry_file.parent)
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in (os.environ.get("NUMBA_CACHE_DIR"), sources / "__pycache__", user_cache):
        if root:
            folder = Path(_of_any_length(os.path.abspath(root)), "casino-env", _hash_of(sources))
            if _is_writable(folder):
                return folder
    return None


@functools.cache
def _hash_of(sources: Path) -> str:
    digest = hashlib.sha256(f"{numba.__version__} {vars(config)['BOUNDSCHECK']}".encode())
    folders = _KERNELS, _KERNELS.parent / "_definition", sources
    files = {path for folder in folders for path in _modules_in(folder)}
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _modules_in(folder: Path) -> Iterator[Path]:
    # Not with rglob, which would search all the compiled code too, and slow every start.
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {"__pycache__"}
        yield from (Path(parent, name) for name in names if name.endswith(".py"))


def _of_any_length(path: str) -> str:
    """An absolute path in the form that lifts Windows' limit of 260 characters."""
    if sys.platform != "win32" or path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path


def _is_writable(folder: Path) -> bool:
    # Not with tempfile, which on Windows goes on trying almost for ever in a read-only folder.
    probe = folder / f"probe-{secrets.token_hex(4)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError:
        return False
    return True


class KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache for one signature of an entry, in a folder of its own, and quick to load.

    On a miss it takes a lock, which ``turn`` holds until the code is compiled and saved. So of the
    processes that start together, one compiles and the rest wait for its result.
    """

    def __init__(
        self, function: Callable[..., Any], folder: Path, turn: contextlib.ExitStack
    ) -> None:
        settings = vars(config)
        users_folder, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
        try:
            super().__init__(function)
        finally:
            settings["CACHE_DIR"] = users_folder
        self._lock_file, self._turn = folder / "lock", turn
        self._was_damaged = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method would first import its whole compiler, which loading does not need.
        with contextlib.suppress(Exception):  # the second try deals with it
            if (compiled := self._load_overload(signature, context)) is not None:
                return compiled
        with contextlib.suppress(OSError):
            self._turn.enter_context(locked(self._lock_file, wait=FOREVER))
        try:
            if (compiled := self._load_overload(signature, context)) is not None:
                return compiled
        except OSError:  # on Windows, while another process has the file open
            pass
        except Exception:  # unpickling a damaged file can raise anything
            self._was_damaged = True
            with contextlib.suppress(OSError):
                self.flush()
        announce("Later runs load it from a cache.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
            if self._was_damaged:
                self._check_loads(signature, compiled.target_context)
        except OSError:  # a full disk only costs the next process a compile
            pass

    def _check_loads(self, signature: Any, context: Any) -> None:
        """If what was just saved does not load either, the cause was never a damaged file."""
        try:
            self._load_overload(signature, context)
        except OSError:
            raise
        except Exception as error:
            raise unsupported(f"its cache cannot be read back ({cause(error)})") from error


@functools.cache
def announce(note: str) -> None:
    """Explain the wait, once in a process."""
    print(f"casino-env: compiling the engine on first use. {note}", file=sys.stderr, flush=True)
