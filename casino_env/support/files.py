"""Writing files so that nothing is lost: whole or not at all, and never over another kind.

The content goes into a hidden *partial* file beside its target, which then takes the target's
place. A target always has the same partial, guarded by a lock. So the partial that a killed
process leaves is gone after the next write.
"""

import contextlib
import errno
import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from casino_env.errors import CasinoError
from casino_env.support.kinds import RECORDS, SAVED_MATCH, kind_of

PathLike: TypeAlias = str | os.PathLike[str]

FOREVER = -1.0
"""A ``wait`` for a lock that has no end."""

_WAIT_FOR_WRITER = 5.0  # seconds
_PAUSES_FOR_READER = (0.01, 0.05, 0.25)  # seconds
_NAME_KEPT = 40  # characters, so that a partial's name fits wherever its target's does
_TAG = "[0-9a-f]" * 8  # as a glob pattern


class Locked(CasinoError):
    """Another process holds a lock."""


@contextlib.contextmanager
def locked(path: Path, refusal: str = "", wait: float = 0) -> Iterator[None]:
    """Hold the lock file ``path``, or after ``wait`` seconds raise ``Locked(refusal)``."""
    import filelock  # here, since it is slow to import and most processes lock nothing

    lock = filelock.FileLock(path, thread_local=False)  # a server frees it in another thread
    try:
        lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise Locked(refusal) from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # network drives without locks
            raise
    try:
        yield
    finally:
        # Safe only since filelock 3.29.5, whose release no longer unlinks what may be a newer file.
        with contextlib.suppress(OSError):  # Windows refuses, and there filelock removes it
            path.unlink()
        lock.release()


class WriteFailed(OSError, CasinoError):
    """The system refused a write. The message names the file."""


@contextlib.contextmanager
def writing_to(path: PathLike) -> Iterator[None]:
    """Name ``path`` in any error of the system's within the block."""
    try:
        yield
    except CasinoError:
        raise
    except OSError as error:
        failure = WriteFailed(f"cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error


def beside(path: PathLike, suffix: str) -> Path:
    """A hidden file that belongs to ``path``, and is the same for every way to spell it."""
    target = Path(os.path.realpath(path))
    tag = hashlib.sha256(os.fsencode(os.path.normcase(target.name))).hexdigest()[:8]
    return target.with_name(f".{target.name[:_NAME_KEPT]}.{tag}{suffix}")


@contextlib.contextmanager
def _own_partial(path: PathLike) -> Iterator[Path]:
    """The name of the partial for ``path``. It does not exist before the block, nor after it."""
    with contextlib.ExitStack() as stack:
        with writing_to(path):
            target = Path(os.path.realpath(path))
            if target.exists() and not target.is_file():
                raise CasinoError(f"cannot write {path}: it is not a regular file")
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = beside(path, ".tmp")
            refusal = f"cannot write {path}: it is being written"
            stack.enter_context(locked(partial.with_suffix(".lock"), refusal, _WAIT_FOR_WRITER))
            partial.unlink(missing_ok=True)
        stack.callback(partial.unlink, missing_ok=True)
        yield partial


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Callable[[bytes], None]]:
    """Give a function that adds to a file, which replaces ``path`` if the block ends well."""

    def write(content: bytes) -> None:
        with writing_to(path):
            file.write(content)
            file.flush()

    with _own_partial(path) as partial:
        with writing_to(path):
            file = partial.open("xb")
        try:
            yield write
            with writing_to(path):
                os.fsync(file.fileno())
        finally:
            with contextlib.suppress(OSError):  # closing would repeat the error of a failed write
                file.close()
        with writing_to(path):
            _check_replaceable(path, kind_of(partial))
            _put_in_place(partial, os.path.realpath(path))


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write a whole file, making its folders. Text is UTF-8."""
    with replacing(path) as write:
        write(content.encode() if isinstance(content, str) else content)


def _put_in_place(partial: Path, target: str) -> None:
    # Windows refuses while another program has the target open, as virus scanners briefly do.
    for pause in _PAUSES_FOR_READER:
        with contextlib.suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    partial.replace(target)


def _check_replaceable(path: PathLike, kind: str | None) -> None:
    held = kind_of(path)
    if held not in (None, kind) and (held, kind) != (RECORDS, SAVED_MATCH):
        raise CasinoError(
            f"cannot write {path}: it holds {held}. Choose another file, or delete that one first"
        )


def check_outputs(
    outputs: Iterable[tuple[PathLike, str | None]], inputs: Iterable[PathLike] = ()
) -> None:
    """Fail now, rather than after long work, if some files of some kinds cannot all be written."""
    taken = [(path, "this command reads it") for path in inputs]
    for path, kind in outputs:
        for other, reason in taken:
            if same_file(path, other):
                raise CasinoError(f"cannot write {path}: {reason}. Choose another file")
        taken.append((path, "it is named for two outputs"))
        check_writable(path)
        with writing_to(path):
            _check_replaceable(path, kind)


def check_writable(path: PathLike) -> None:
    """Fail now if the system would not let a file be written."""
    with _own_partial(path) as partial, writing_to(path):
        partial.touch()


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait for any other process that is checking and writing a folder of results."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / ".results.lock", wait=FOREVER):
            yield


def remove_abandoned(folder: Path, targets: str = "*") -> None:
    """Remove the partials whose writers were killed, of the files that a glob pattern names."""
    within, slash, names = targets.rpartition("/")
    for partial in folder.glob(f"{within}{slash}.{names}.{_TAG}.tmp"):
        with contextlib.suppress(Locked, OSError), locked(partial.with_suffix(".lock")):
            partial.unlink()


def same_file(path: PathLike, other: PathLike) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    if os.path.exists(path) and os.path.exists(other):
        return os.path.samefile(path, other)
    return os.path.normcase(os.path.realpath(path)) == os.path.normcase(os.path.realpath(other))


def sha256_of(path: PathLike) -> str:
    """A file's hash."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
