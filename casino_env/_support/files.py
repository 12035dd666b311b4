"""Files: writing them so that a crash leaves the old or the whole new one, locks, and hashes."""

import contextlib
import hashlib
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from casino_env.errors import CasinoError


def _open_draft(path: str | os.PathLike[str]) -> tuple[Path, Path, BinaryIO]:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise CasinoError(f"cannot write {path}: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target, draft, draft.open("xb")
    except OSError as error:
        raise CasinoError(f"cannot write {path}: {error.strerror}") from error


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, rather than after long work, if a file could not be written."""
    _, draft, file = _open_draft(path)
    file.close()
    draft.unlink()


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` if the block ends well. Folders are made."""
    target, draft, file = _open_draft(path)
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a whole file atomically. Text is UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def lock(file: IO[str], *, wait: bool) -> None:
    """Lock a file until it is closed, waiting for it or else raising ``BlockingIOError``."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise
        except OSError:  # some network file systems have no locks
            pass


def sha256_of(path: str | os.PathLike[str]) -> str:
    """A file's hash."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
