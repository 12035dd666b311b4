"""Reading text files, however an editor saved them, within limits on their size and nesting."""

import codecs
import json
import os
import re
import tomllib
from typing import Any

import numpy as np

from casino_env._support.checks import integer, shown
from casino_env.errors import CasinoError, NeedsUpgrade

MAX_NESTING = 16
"""How deep lists and objects may nest. No format needs more than six levels."""
MAX_TOML = 1 << 20
MAX_STORED = 1 << 28
"""The most bytes in a JSON or CSV file that a run, a tournament or a benchmark wrote."""

# Each may end with the text, so that an unclosed one is passed over once.
_TOML_STRINGS_AND_COMMENTS = re.compile(
    r'''"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.?|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*""",
    re.DOTALL,
)


def encoding_of(beginning: bytes) -> str:
    """UTF-8, or UTF-16 as Windows PowerShell writes it. Either drops a byte-order mark."""
    is_wide = beginning.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_wide else "utf-8-sig"


def _read_bytes(path: str | os.PathLike[str], kind: str, most_bytes: int) -> bytes:
    try:
        with open(path, "rb") as file:
            # A pipe or a device has no size until it is read.
            too_large = os.fstat(file.fileno()).st_size > most_bytes
            if too_large or len(raw := file.read(most_bytes + 1)) > most_bytes:
                raise CasinoError(f"it is larger than {most_bytes:,} bytes")
        return raw
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise CasinoError(f"cannot read the {kind} {path}: {reason}") from error


def read_text(path: str | os.PathLike[str], kind: str, most_bytes: int) -> str:
    """A whole file. ``kind`` names it in errors."""
    raw = _read_bytes(path, kind, most_bytes)
    try:
        return raw.decode(encoding_of(raw))
    except UnicodeError as error:
        raise CasinoError(f"cannot read the {kind} {path}: save it as UTF-8 text") from error


def _check_brackets(unquoted: str) -> None:
    marks = np.frombuffer(unquoted.encode(errors="replace"), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    if steps.cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise CasinoError(f"lists and objects are nested more than {MAX_NESTING} deep")


def check_json_nesting(text: str) -> None:
    """Refuse deep nesting before a parser recurses into it."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        _check_brackets("".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2]))


def parse_json(text: str) -> Any:
    """A JSON value, or ``ValueError``."""
    check_json_nesting(text)
    return json.loads(text)


def read_json(path: str | os.PathLike[str], kind: str, version: int, remedy: str) -> dict[str, Any]:
    """A stored object whose ``format`` is ``kind``. ``remedy`` says what to do if it is not."""
    raw = _read_bytes(path, "file", MAX_STORED)
    try:
        stored = parse_json(raw.decode(encoding_of(raw)))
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
    _check_brackets(unquoted := _TOML_STRINGS_AND_COMMENTS.sub("", text))
    # tomllib's time and memory grow with the square of a key's parts.
    if any(key.count(".") >= MAX_NESTING for key in re.split(r"[\n=,]", unquoted)):
        raise CasinoError(f"a dotted key is nested more than {MAX_NESTING} deep")
    try:
        settings = tomllib.loads(text)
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
