"""Hashes that tell whether two results come from the same code and settings."""

import functools
import hashlib
import json
from pathlib import Path

import casino_env


@functools.cache
def code_hash() -> str:
    """A hash of the modules and the shipped weights of both packages.

    Installs from different commits share a version number, but not this. It depends neither on
    where they are installed nor on their line endings.
    """
    digest = hashlib.sha256()
    for package in (Path(casino_env.__file__).parent, Path(__file__).parent):
        files = {file.relative_to(package).as_posix(): file for file in package.rglob("*")}
        for name, file in sorted(files.items()):
            # Editors and notebooks leave files such as .#rules.py, which nothing can import.
            parts = name.removesuffix(".py").split("/")
            if file.suffix == ".py" and all(part.isidentifier() for part in parts):
                digest.update(name.encode() + file.read_text("utf-8").encode())
            elif file.suffix == ".safetensors":
                digest.update(name.encode() + file.read_bytes())
    return digest.hexdigest()


def json_hash(value: object) -> str:
    """A hash of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
