"""Reading users' text, JSON and TOML files, within limits on their size and nesting."""

import json
import os
from collections.abc import Callable
from typing import Any

import tomli  # unlike tomllib, it refuses a dotted key so long that parsing would take hours

from casino_env.errors import CasinoError, NeedsUpgrade
from casino_env.support.checks import integer, shown

MAX_NESTING = 16
"""How deep lists and objects may nest. No format needs more than six levels."""
MAX_TOML = 1 << 20
MAX_STORED = 1 << 28
"""The most bytes in a JSON or CSV file that a run, a tournament or a benchmark wrote."""
_CONTAINERS = frozenset({dict, list})


def read_text(path: str | os.PathLike[str], kind: str, most_bytes: int) -> str:
    """A whole file of UTF-8 or UTF-16, without any byte-order mark. ``kind`` names it in errors."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            raw = file.read(most_bytes + 1) if size <= most_bytes else b""
        if max(size, len(raw)) > most_bytes:  # a pipe or a device has no size until it is read
            raise CasinoError(f"it is larger than {most_bytes:,} bytes")
        return raw.decode(json.detect_encoding(raw))
    except UnicodeError as error:
        raise CasinoError(f"cannot read the {kind} {path}: save it as UTF-8 text") from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise CasinoError(f"cannot read the {kind} {path}: {reason}") from error


def parse_shallow(parse: Callable[[str], Any], text: str, levels: int = MAX_NESTING) -> Any:
    """What a parser makes of a text, unless that has more than so many levels of containers."""
    too_deep = f"lists and objects are nested more than {MAX_NESTING} deep"
    try:
        parsed = parse(text)
    except RecursionError:
        raise CasinoError(too_deep) from None
    containers: list[Any] = [[parsed]]
    for _ in range(levels + 1):
        contents = (each.values() if isinstance(each, dict) else each for each in containers)
        containers = [
            item
            for items in contents
            if not _CONTAINERS.isdisjoint(map(type, items))  # which is quick for a list of moves
            for item in items
            if type(item) in _CONTAINERS
        ]
        if not containers:
            return parsed
    raise CasinoError(too_deep)


def parse_json(text: str) -> Any:
    """A JSON value, or ``ValueError``."""
    return parse_shallow(json.loads, text)


def read_json(path: str | os.PathLike[str], kind: str, version: int, remedy: str) -> dict[str, Any]:
    """A stored object whose ``format`` is ``kind``. ``remedy`` says what to do if it is not."""
    text = read_text(path, "file", MAX_STORED)
    try:
        stored = parse_json(text)
    except ValueError:
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != kind:
        raise CasinoError(f"{path} is damaged, or is not a {kind} file: {remedy}")
    if stored.get("version") != version:
        raise NeedsUpgrade(
            f"{path} has format version {shown(stored.get('version'))}, but this release reads"
            f" version {version}"
        )
    return stored


def parse_toml(text: str, newest: int) -> dict[str, Any]:
    """The settings in a text whose ``version``, if it has one, is at most ``newest``."""
    if len(text) > MAX_TOML:
        raise CasinoError(f"its settings are longer than {MAX_TOML:,} characters")
    try:
        # The document itself is one level.
        settings: dict[str, Any] = parse_shallow(tomli.loads, text, MAX_NESTING + 1)
    except ValueError as error:
        raise CasinoError(str(error)) from error
    if not settings:
        raise CasinoError("it holds no settings")
    if integer("version", settings.pop("version", newest), 1) > newest:
        raise NeedsUpgrade(f"its version is newer than {newest}")
    return settings


def read_toml(path: str | os.PathLike[str], kind: str, newest: int) -> dict[str, Any]:
    """The settings in a file. ``kind`` names it in errors."""
    text = read_text(path, kind, MAX_TOML)
    try:
        return parse_toml(text, newest)
    except CasinoError as error:
        raise CasinoError(f"cannot read the {kind} {path}: {error}") from error
