"""A trained network's file: safetensors arrays, and a JSON header that describes them."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from casino_env import ENCODING_VERSION, CasinoError, Encoding, Rules
from casino_env.errors import NeedsUpgrade
from casino_env.support.checks import Array
from casino_env.support.files import PathLike, write_file
from casino_env.support.reading import parse_json

_KEY = "casino"
_LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON index
_LONGEST_INDEX = 100_000_000  # that safetensors reads
_UNUSED = ("outlook.", "rounds")  # arrays that the first releases added to a shipped network
FORMAT_VERSION = 1
STATE = "training."
"""In a checkpoint, the names of the learner's own arrays begin with this."""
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


def encoding_header(encoding: Encoding) -> dict[str, Any]:
    """The ``rules`` and the ``encoding`` of a file's header."""
    arguments = encoding.arguments()
    rules = arguments.pop("rules")
    return {"rules": rules.to_dict(), "encoding": arguments}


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


@dataclass(frozen=True, eq=False)
class StoredNetwork(ABC):
    """A network's weights at one moment. Each kind has a format of its own."""

    name: ClassVar[str]
    """A built-in network's name in a config."""
    module: ClassVar[str]
    """Its torch module, as ``package.module:Class``."""
    made_for: ClassVar[dict[str, str]] = {}
    """The settings that choosing it implies."""
    _format: ClassVar[str]

    weights: dict[str, Array]
    encoding: Encoding
    about: dict[str, Any] = field(default_factory=dict)
    """How it was made: its training's seed and steps. With ``sample``, it draws its moves."""
    sha256: str | None = None
    """The hash of the file that it was read from."""

    @property
    def is_recurrent(self) -> bool:
        """Whether it has a memory. Then it is not asked for ``legal_scores``."""
        return False

    @property
    def trained_rules(self) -> Rules | tuple[Rules, ...]:
        """The game that it learned, or several."""
        return tuple(map(Rules.from_dict, self.about.get("games", ()))) or self.encoding.rules

    @abstractmethod
    def legal_scores(self, observations: Array, legal: Array) -> Array:
        """A logit for each true flag of ``legal`` (games × actions), game by game.

        It does not check that the observations are int8 and in its encoding. Its agent does.
        """

    def encoding_for(self, rules: Rules) -> Encoding:
        """The encoding in which it plays some rules. Those of another layout are refused."""
        encoding = self.encoding.with_rules(rules)
        if dict(encoding.layout) != dict(self.encoding.layout):
            raise CasinoError(
                f"this network was trained on {self.encoding.rules}, and cannot read the"
                f" observations of {rules}"
            )
        return encoding

    def encoding_like(self, size: int, actions: int) -> Encoding:
        """The encoding that a batch of these sizes must be in, for it to read that."""
        return self.encoding

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The settings of training, beside those of the encoding, that make such a network."""

    def _details(self) -> dict[str, Any]:
        """What its kind adds to the header."""
        return {}

    @classmethod
    def _of_file(cls, arrays: dict[str, Array], header: dict[str, Any], *others: Any) -> Self:
        """From a file's content. ``others`` are the encoding, ``about`` and the hash."""
        names = (name for name in arrays if not name.startswith(_UNUSED))
        return cls({name: arrays[name].astype(np.float32) for name in names}, *others)

    def save(self, path: str | os.PathLike[str], training: dict[str, Array] | None = None) -> None:
        """Write the file, atomically. A checkpoint adds the learner's state as ``training``."""
        if name := self._array_with_nan():
            raise CasinoError(f"cannot save {path}: the network's {name} holds NaN")
        state = {STATE + name: array for name, array in (training or {}).items()}
        header = {
            "format": self._format,
            "version": FORMAT_VERSION,
            **encoding_header(self.encoding),
            "about": self.about,
        }
        write_file(path, with_header(self.weights | state, header | self._details()))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file. It holds only numbers and JSON, so nothing in it runs."""
        file = read_file(path)
        header = file.header
        try:
            cls._check_versions(header)
            arrays = {
                name: array for name, array in file.arrays.items() if not name.startswith(STATE)
            }
            rules = Rules.from_dict(header["rules"])
            encoding = Encoding(rules, **{"actions": "menu"} | header["encoding"])
            network = cls._of_file(arrays, header, encoding, dict(header["about"]), file.sha256)
        except NeedsUpgrade as error:
            raise error.in_file(path) from None
        except CasinoError as error:
            raise CasinoError(f"cannot load {path}: {error}") from error
        except DAMAGE as error:
            raise not_whole(path, error) from error
        if name := network._array_with_nan():
            raise CasinoError(f"cannot load {path}: the network's {name} holds NaN")
        return network

    def _array_with_nan(self) -> str | None:
        """Infinities are allowed, since a user's network may keep a mask of them."""
        return next((name for name, array in self.weights.items() if np.isnan(array).any()), None)

    def _check_layer(self, name: str, shape: tuple[int, ...]) -> None:
        """Refuse an array of a built-in network that is misshapen or not finite."""
        array = self.weights[name]
        if array.shape != shape:
            raise CasinoError(f"{name} must have shape {shape}, not {array.shape}")
        if not np.isfinite(array).all():
            raise CasinoError(f"{name} must be finite numbers, but holds NaN or an infinity")

    @classmethod
    def _check_versions(cls, header: dict[str, Any]) -> None:
        if header["format"] != cls._format:
            raise CasinoError(f"it is a {header['format']} file, not a {cls._format} file")
        for name, found, newest in (
            ("format", header["version"], FORMAT_VERSION),
            ("encoding", header["encoding"]["version"], ENCODING_VERSION),
        ):
            if found > newest:
                raise NeedsUpgrade(
                    f"it has {name} version {found}, but this release reads up to {newest}"
                )
