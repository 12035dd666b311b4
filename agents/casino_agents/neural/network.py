"""The network that scores a menu's rows, and the safetensors file that holds it."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.neural.header import DAMAGE, read_arrays, read_header, with_header
from casino_env import ENCODING_VERSION, CasinoError, Encoding, Rules
from casino_env._support.arrays import Array
from casino_env._support.files import sha256_of, write_file
from casino_env.errors import NeedsUpgrade

__all__: list[str] = []

FORMAT, FORMAT_VERSION = "casino-policy", 1


@dataclass(frozen=True, eq=False)
class Network:
    """Layers with ReLUs between. The first adds up a row's inputs and the summary's.

    ``weights`` holds ``summary.weight``, and ``layers.N.weight`` and ``layers.N.bias`` from 0 on.
    They apply to the observation's values as they are.
    """

    weights: dict[str, NDArray[np.float32]]
    encoding: Encoding
    about: dict[str, Any] = field(default_factory=dict)
    """How it was made: its training's seed and steps."""
    sha256: str | None = None
    """The hash of the file that it was read from."""
    outlook: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """In a shipped file, the small network by which ``champion`` judges the end of a deal."""

    def __post_init__(self) -> None:
        layout, first = self.encoding.layout, self.weights["layers.0.bias"].size
        shapes: dict[str, tuple[int, ...]] = {
            "summary.weight": (first, layout.parts("summary").size)
        }
        inputs = layout.parts("rows").size
        for layer in range(self._depth):
            last = layer == self._depth - 1
            outputs = 1 if last else self.weights[f"layers.{layer}.bias"].size
            shapes[f"layers.{layer}.weight"] = outputs, inputs
            shapes[f"layers.{layer}.bias"], inputs = (outputs,), outputs
        for name, shape in shapes.items():
            if self.weights[name].shape != shape or not np.isfinite(self.weights[name]).all():
                raise CasinoError(f"{name} must be finite numbers of shape {shape}")

    @property
    def _depth(self) -> int:
        return len(self.weights) // 2

    def scores(self, summaries: Array, rows: Array, games: Array) -> Array:
        """The logit of each row. ``games`` says which summary goes with each."""
        weights = self.weights
        hidden = rows.astype(np.float32) @ weights["layers.0.weight"].T
        context = summaries.astype(np.float32) @ weights["summary.weight"].T
        hidden += (context + weights["layers.0.bias"])[games]
        for layer in range(1, self._depth):
            hidden = np.maximum(hidden, 0, out=hidden) @ weights[f"layers.{layer}.weight"].T
            hidden += weights[f"layers.{layer}.bias"]
        return hidden[:, 0]

    def save(self, path: str | os.PathLike[str], training: dict[str, Array] | None = None) -> None:
        """Write the file, atomically. A checkpoint adds the learner's state as ``training``."""
        state = {f"training.{name}": array for name, array in (training or {}).items()}
        state |= {f"outlook.{name}": array for name, array in self.outlook.items()}
        encoding = self.encoding
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "rules": encoding.rules.to_dict(),
            "encoding": {
                "version": encoding.version,
                "menu_size": encoding.menu_size,
                "lookahead": encoding.lookahead,
            },
            "about": self.about,
        }
        write_file(path, with_header(self.weights | state, header))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Network":
        """Read a file. It holds only numbers and JSON, so nothing in it runs."""
        try:
            _check_versions(header := read_header(path))
            arrays = read_arrays(path, header)
            names = [name for name in arrays if not name.startswith("training.")]
            weights = {name: arrays[name].astype(np.float32) for name in names}
            encoding = Encoding(Rules.from_dict(header["rules"]), "menu", **header["encoding"])
            digest = sha256_of(path)
            outlook = {
                name.removeprefix("outlook."): weights.pop(name)
                for name in names
                if name.startswith("outlook.")
            }
            return cls(weights, encoding, header["about"], digest, outlook)
        except NeedsUpgrade as error:
            raise error.in_file(path) from None
        except (CasinoError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise CasinoError(f"cannot load {path}: {reason}") from error
        except DAMAGE as error:
            raise CasinoError(f"{path} is not a whole policy file of ours ({error!r})") from error


def _check_versions(header: dict[str, Any]) -> None:
    if header["format"] != FORMAT:
        raise CasinoError(f"it is a {header['format']} file, not a policy")
    for name, found, newest in (
        ("format", header["version"], FORMAT_VERSION),
        ("encoding", header["encoding"]["version"], ENCODING_VERSION),
    ):
        if found > newest:
            raise NeedsUpgrade(
                f"it has {name} version {found}, but this release reads up to {newest}"
            )
