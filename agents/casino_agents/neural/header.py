"""Our safetensors files: arrays, and a JSON header that says what they are and checks them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from casino_env import CasinoError
from casino_env._support.arrays import Array
from casino_env._support.files import PathLike
from casino_env._support.reading import parse_json

__all__: list[str] = []

_KEY = "casino"
CHECKSUM = "checksum"
"""The header's key for the hash of the arrays. Files of the first release have none."""
DAMAGE = (SafetensorError, KeyError, TypeError, ValueError)
"""What reading a file that is not a whole one of ours raises."""


def with_header(arrays: Mapping[str, Array], header: dict[str, Any]) -> bytes:
    """A file's content."""
    plain = {name: _row_by_row(array) for name, array in arrays.items()}
    return save(plain, {_KEY: json.dumps(header | {CHECKSUM: _checksum(plain)})})


def _row_by_row(array: Array) -> Array:
    """safetensors copies an array's memory as it lies, which would scramble a transposed one."""
    array = np.asarray(array)
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _checksum(arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def read_header(path: PathLike) -> Any:
    """A file's header, without reading its arrays."""
    # safetensors alone would call any file that it cannot open missing.
    with open(path, "rb"), safe_open(path, "numpy") as file:
        return parse_json((file.metadata() or {})[_KEY])


def read_arrays(path: PathLike, header: Mapping[str, Any]) -> dict[str, Array]:
    """A file's arrays, checked against the checksum in its header if that has one."""
    arrays = load_file(path)
    if CHECKSUM in header and header[CHECKSUM] != _checksum(arrays):
        raise CasinoError(
            "it is damaged, since its arrays do not match their checksum"
            f" (after changing them on purpose, drop {CHECKSUM!r} from its metadata)"
        )
    return arrays


def file_format(path: PathLike) -> object:
    """What a file says that it is. ``None`` for any but ours."""
    try:
        return read_header(path)["format"]
    except (OSError, *DAMAGE):
        return None
