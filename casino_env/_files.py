"""Writing files so that a crash leaves either the old one or the whole new one."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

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
