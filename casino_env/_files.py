"""Writing files so that a crash leaves the old one or the whole new one, and reading ours back."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from casino_env._checks import shown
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


def read_json(file: Path, kind: str, version: int, remedy: str) -> dict[str, Any]:
    """A stored object whose ``format`` is ``kind``. ``remedy`` says what to do if it is not."""
    try:
        stored = json.loads(file.read_bytes())
    except OSError as error:
        raise CasinoError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != kind:
        raise CasinoError(f"{file} is damaged, or is not a {kind} file: {remedy}")
    if stored.get("version") != version:
        raise CasinoError(
            f"{file} has format version {shown(stored.get('version'))}, but this release reads"
            f" version {version}: upgrade casino-env"
        )
    return stored
