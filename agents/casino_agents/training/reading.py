"""Users' text files, however their editor saved them."""

import os
import tomllib
from typing import Any

from casino_env import CasinoError
from casino_env._checks import integer

__all__: list[str] = []

_MAX_TOML = 1 << 20


def read_text(path: str | os.PathLike[str], kind: str, most_bytes: int) -> str:
    """A file in UTF-8, or in UTF-16 as PowerShell writes it, without its byte-order mark."""
    try:
        with open(path, "rb") as file:
            raw = file.read(most_bytes + 1)
        if len(raw) > most_bytes:
            raise CasinoError(f"it is larger than {most_bytes:,} bytes")
        return raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeError as error:
        raise CasinoError(f"cannot read the {kind} {path}: save it as UTF-8 text") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise CasinoError(f"cannot read the {kind} {path}: {cause}") from error


def read_toml(path: str | os.PathLike[str], kind: str, newest: int) -> dict[str, Any]:
    """The settings in a file whose ``version``, if it has one, is at most ``newest``."""
    text = read_text(path, kind, _MAX_TOML)
    try:
        settings = tomllib.loads(text)
        if not settings:
            raise CasinoError("it holds no settings")
        if integer("version", settings.pop("version", newest), 1) > newest:
            raise CasinoError(f"its version is newer than {newest}: upgrade casino-env")
    except (ValueError, RecursionError) as error:
        raise CasinoError(f"cannot read the {kind} {path}: {error}") from error
    return settings
