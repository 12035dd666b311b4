"""What all trained networks share: their weights, their encoding, and the form of their file."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from casino_agents.agent import finite
from casino_agents.neural.header import DAMAGE, not_whole, read_file, with_header
from casino_agents.observations import checked_batch
from casino_env import ENCODING_VERSION, CasinoError, Encoding, Rules
from casino_env._support.arrays import Array
from casino_env._support.files import write_file
from casino_env.errors import NeedsUpgrade

FORMAT_VERSION = 1
STATE = "training."
"""In a checkpoint, the names of the learner's own arrays begin with this."""


@dataclass(frozen=True, eq=False)
class StoredNetwork(ABC):
    """A network's weights at one moment. Each kind has a format of its own."""

    _format: ClassVar[str]
    _encoding_fields: ClassVar[tuple[str, ...]] = (
        *("version", "menu_size", "lookahead"),
        *("actions", "history"),
    )

    weights: dict[str, Array]
    encoding: Encoding
    about: dict[str, Any] = field(default_factory=dict)
    """How it was made: its training's seed and steps. With ``sample``, it draws its moves."""
    sha256: str | None = None
    """The hash of the file that it was read from."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The settings of training, beside those of the encoding, that make such a network."""

    def _arrays(self) -> dict[str, Array]:
        return self.weights

    def _details(self) -> dict[str, Any]:
        """What its kind adds to the header."""
        return {}

    @classmethod
    def _of_file(cls, arrays: dict[str, Array], header: dict[str, Any], *others: Any) -> Self:
        """From a file's content. ``others`` are the encoding, ``about`` and the hash."""
        return cls(arrays, *others)

    def save(self, path: str | os.PathLike[str], training: dict[str, Array] | None = None) -> None:
        """Write the file, atomically. A checkpoint adds the learner's state as ``training``."""
        if name := self._array_with_nan():
            raise CasinoError(f"cannot save {path}: the network's {name} holds NaN")
        state = {STATE + name: array for name, array in (training or {}).items()}
        header = {
            "format": self._format,
            "version": FORMAT_VERSION,
            "rules": self.encoding.rules.to_dict(),
            "encoding": {name: getattr(self.encoding, name) for name in self._encoding_fields},
            "about": self.about,
        }
        write_file(path, with_header(self._arrays() | state, header | self._details()))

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
        return next((name for name, array in self._arrays().items() if np.isnan(array).any()), None)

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


class WholeNetwork(StoredNetwork):
    """A network that reads whole observations, so plays only rules that give them its layout."""

    def action_scores(self, observations: Any, masks: Any) -> Array:
        """Games × actions, for a batch in its ``encoding``. Masked actions' scores mean nothing."""
        observations, masks = checked_batch(self.encoding, observations, masks)
        legal = masks != 0
        scores = self._action_scores(observations, legal.astype(np.int8))
        finite(scores[legal])
        return scores

    @abstractmethod
    def _action_scores(self, observations: Array, masks: Array) -> Array:
        """The same, for ``int8`` arrays that are known to have its layout."""
