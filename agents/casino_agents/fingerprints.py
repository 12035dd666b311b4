"""Hashes that tell whether two results come from the same code and settings."""

import functools
import hashlib
import json
import time
from pathlib import Path

import casino_env
from casino_env.support.clock import IMPORTED_AT


@functools.cache
def _own_files() -> dict[str, Path]:
    """The modules and the shipped weights of both packages, by their paths within the install."""
    found = {}
    for package in (Path(casino_env.__file__).parent, Path(__file__).parent):
        for file in package.rglob("*"):
            name = file.relative_to(package.parent).as_posix()
            # Editors and notebooks leave files such as .#rules.py, which nothing can import.
            parts = name.removesuffix(".py").split("/")
            is_module = file.suffix == ".py" and all(part.isidentifier() for part in parts)
            if is_module or file.suffix == ".safetensors":
                found[name] = file
    return found


@functools.cache
def code_hash() -> str:
    """A hash of our modules and shipped weights.

    Installs from different commits share a version number, but not this. It depends neither on
    where they are installed nor on their line endings.
    """
    digest = hashlib.sha256()
    for name, file in sorted(_own_files().items()):
        content = file.read_text("utf-8").encode() if file.suffix == ".py" else file.read_bytes()
        digest.update(name.encode() + content)
    return digest.hexdigest()


def code_changed_since_import() -> bool:
    """Whether an edit or an upgrade may have made the code that runs differ from its hash."""
    now = time.time()
    try:
        return any(IMPORTED_AT < file.stat().st_mtime <= now for file in _own_files().values())
    except FileNotFoundError:
        return True


def json_hash(value: object) -> str:
    """A hash of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
