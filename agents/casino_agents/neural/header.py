"""Our safetensors files: arrays, and a JSON header that says what they are and checks them."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from casino_env import CasinoError
from casino_env._support.arrays import Array
from casino_env._support.files import PathLike
from casino_env._support.reading import parse_json

_KEY = "casino"
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON index
_LONGEST_INDEX = 100_000_000  # that safetensors reads
CHECKSUM = "checksum"
"""The header's key for the hash of the arrays. Files of the first release have none."""
DAMAGE = (SafetensorError, KeyError, TypeError, ValueError)
"""What reading a file that is not a whole one of ours raises."""


@dataclass(frozen=True, eq=False)
class StoredFile:
    """A file as it was at one moment, though a live run may have replaced it since."""

    path: Path
    header: dict[str, Any]
    arrays: dict[str, Array]
    sha256: str

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def read_file(path: PathLike) -> StoredFile:
    """A whole file of ours, from a single opening. One that has been read is returned as it is."""
    if isinstance(path, StoredFile):
        return path
    try:
        with open(path, "rb") as file:
            content = file.read(_LENGTH_BYTES)
            length = int.from_bytes(content, "little")
            if length > _LONGEST_INDEX:
                raise ValueError("it is no safetensors file")
            content += file.read(length)
            index = parse_json(content[_LENGTH_BYTES:].decode())
            header = dict(parse_json(index["__metadata__"][_KEY]))
            content += file.read()
        arrays = load(content)
    except OSError as error:
        raise CasinoError(f"cannot load {path}: {error.strerror or error}") from error
    except DAMAGE as error:
        raise not_whole(path, error) from error
    if CHECKSUM in header and header[CHECKSUM] != _checksum(arrays):
        raise CasinoError(
            f"cannot load {path}: it is damaged, since its arrays do not match their checksum"
            f" (after changing them on purpose, drop {CHECKSUM!r} from its metadata)"
        )
    return StoredFile(Path(path), header, arrays, hashlib.sha256(content).hexdigest())


def not_whole(path: PathLike, error: Exception) -> CasinoError:
    """The refusal of a file that gave one of the errors in ``DAMAGE``."""
    reason = f"{type(error).__name__}: {error}"
    return CasinoError(f"{path} is not a whole policy file of ours ({reason})")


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
