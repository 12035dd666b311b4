"""The JSON by which a safetensors file of ours says what it holds."""

import json
import os
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from casino_env._kernels.game.state import Array
from casino_env._support.reading import parse_json

__all__: list[str] = []

_KEY = "casino"
DAMAGE = (SafetensorError, KeyError, TypeError, ValueError)
"""What reading a file that is not a whole one of ours raises."""


def with_header(arrays: dict[str, Array], header: dict[str, Any]) -> bytes:
    """A file's content."""
    return save(arrays, {_KEY: json.dumps(header)})


def read_header(path: str | os.PathLike[str]) -> Any:
    """A file's header, without reading its arrays."""
    # safetensors alone would call any file that it cannot open missing.
    with open(path, "rb"), safe_open(path, "numpy") as file:
        return parse_json((file.metadata() or {})[_KEY])


def file_format(path: str | os.PathLike[str]) -> object:
    """What a file says that it is. ``None`` for any but ours."""
    try:
        return read_header(path)["format"]
    except (OSError, *DAMAGE):
        return None
