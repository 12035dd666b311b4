"""Keeping compiled code between processes.

numba's own cache does not suit kernels. It misses a change in any file but the entry's own, ignores
a folder that it may not write to, and can be voided by a change of file times alone. Here a file's
name depends only on what was compiled and for which processor, so that a cache can be copied, moved
or built into a read-only image.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from casino_env.engine.compiler.pipeline import require, unsupported
from casino_env.support.checks import cause
from casino_env.support.files import FOREVER, locked

_PACKAGE = Path(__file__).parents[2]

SHARED_SOURCES = (
    _PACKAGE / "engine",
    _PACKAGE / "cards.py",
    _PACKAGE / "rules" / "fields.py",
    _PACKAGE / "rules" / "refusals.py",
    _PACKAGE / "rules" / "scoring.py",
)
"""All that a kernel may take code or constants from, besides the folder of its own file."""

require(CompileResult, "_reduce", "_rebuild")


class KernelCache(NullCache):  # type: ignore[misc]
    """The cache of one signature of an entry, as numba's dispatcher uses it.

    On a miss it takes a lock, which ``turn`` holds until the code is compiled and saved. So of the
    processes that start together, one compiles and the rest wait for its result.
    """

    def __init__(self, function: Callable[..., Any], turn: contextlib.ExitStack) -> None:
        self._function = function
        self._turn = turn
        self._file_to_write: Path | None = None
        self._was_damaged = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        target = f"{self._function.__module__} {signature} {context.codegen().magic_tuple()}"
        name = f"{self._function.__name__}-{hashlib.sha256(target.encode()).hexdigest()[:12]}.nbc"
        for folder in cache_folders(Path(inspect.getfile(self._function))):
            file = folder / name
            if (compiled := self._load(file, context)) is not None:
                return compiled
            if _is_writable(folder):
                with contextlib.suppress(OSError):
                    self._turn.enter_context(locked(file.with_suffix(".lock"), wait=FOREVER))
                if (compiled := self._load(file, context)) is not None:
                    return compiled
                self._file_to_write = file
                _announce("Later runs load it from a cache.")
                return None
        _announce("No cache folder is writable: set NUMBA_CACHE_DIR to do this only once.")
        return None

    def _load(self, file: Path, context: Any) -> Any:
        try:
            return _read_compiled(file, context)
        except OSError:  # it is missing, or on Windows another process has it open
            return None
        except Exception:  # unpickling a damaged file can raise anything
            self._was_damaged = True
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        file = self._file_to_write
        if file is None or compiled.library.has_dynamic_globals:  # such code holds addresses
            return
        try:
            partial = file.with_suffix(".tmp")
            partial.write_bytes(serialize.dumps(compiled._reduce()))
            partial.replace(file)
            if self._was_damaged:
                _read_compiled(file, compiled.target_context)
        except OSError:  # a full disk only costs the next process a compile
            pass
        except Exception as error:
            raise unsupported(f"its compiled code cannot be read back ({cause(error)})") from error


def _read_compiled(file: Path, context: Any) -> Any:
    return CompileResult._rebuild(context, *pickle.loads(file.read_bytes()))


def cache_folders(entry_file: Path) -> list[Path]:
    """Where the code compiled from a file is looked for, up to the first writable folder."""
    beside_package = _PACKAGE / "engine" / "__pycache__"
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = (os.environ.get("NUMBA_CACHE_DIR"), beside_package, user_cache)
    name = _hash_of_sources(entry_file.parent)
    return [
        Path(_of_any_length(os.path.abspath(root)), "casino-env", name) for root in roots if root
    ]


@functools.cache
def _hash_of_sources(own_folder: Path) -> str:
    compiler = f"{sys.implementation.cache_tag} {numba.__version__} {vars(config)['BOUNDSCHECK']}"
    digest = hashlib.sha256(compiler.encode())
    for source in (*SHARED_SOURCES, own_folder):
        for module in sorted(_modules_in(source)):
            digest.update(module.read_bytes())
    return digest.hexdigest()[:16]


def _modules_in(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
    # Not with rglob, which would search all the compiled code too, and slow every start.
    for parent, folders, names in os.walk(source):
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


@functools.cache
def _announce(note: str) -> None:
    """Explain the wait, once in a process."""
    print(f"casino-env: compiling the engine on first use. {note}", file=sys.stderr, flush=True)
