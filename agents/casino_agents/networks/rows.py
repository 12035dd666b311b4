"""``rows``: the network that scores a menu's rows."""

import functools
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casino_agents.agent import finite
from casino_agents.networks.kernels.forward import Layers
from casino_agents.networks.storage import StoredNetwork
from casino_agents.observations import as_counts
from casino_env import CasinoError
from casino_env.support.checks import Array

_VALUE_PREFIX = "outlook."  # of the value network's arrays in a file
_FIRST_WEIGHTS = ("summary.weight", "layers.0.weight")


@dataclass(frozen=True, eq=False)
class Network(StoredNetwork):
    """Layers with ReLUs between. The first adds up a row's inputs and the summary's.

    ``weights`` holds ``summary.weight``, and ``layers.N.weight`` and ``layers.N.bias`` from 0 on.
    They apply to the observation's values as they are.
    """

    _format = "casino-policy"
    _encoding_fields = ("version", "menu_size", "lookahead")

    value_weights: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """In a shipped file, the value network, by which ``champion`` judges the end of a deal."""

    def __post_init__(self) -> None:
        layout = self.encoding.layout
        first = self.weights["layers.0.bias"].size
        shapes: dict[str, tuple[int, ...]] = {
            "summary.weight": (first, layout.parts("summary").size)
        }
        inputs = layout.parts("rows").size
        for layer in range(self._depth):
            last = layer == self._depth - 1
            outputs = 1 if last else self.weights[f"layers.{layer}.bias"].size
            shapes[f"layers.{layer}.weight"] = outputs, inputs
            shapes[f"layers.{layer}.bias"] = (outputs,)
            inputs = outputs
        for name, shape in shapes.items():
            self._check_layer(name, shape)

    @property
    def _depth(self) -> int:
        return len(self.weights) // 2

    def scores(self, summaries: Array, rows: Array, games: Array) -> Array:
        """The logit of each row, from games × a summary's values and rows × a row's values.

        ``games`` has the index of the summary that goes with each row.
        """
        summaries, rows, games = map(np.asarray, (summaries, rows, games))
        widths = [self.weights[name].shape[1] for name in _FIRST_WEIGHTS]
        if [summaries.shape[1:], rows.shape[1:]] != [(width,) for width in widths]:
            raise CasinoError(
                f"this network reads summaries of {widths[0]} values and rows of {widths[1]}, and"
                f" does not read arrays of shapes {summaries.shape} and {rows.shape}"
            )
        if games.shape != (len(rows),):
            raise CasinoError(f"{len(rows)} rows need as many games, not shape {games.shape}")
        if len(games) and (
            games.dtype.kind not in "iu" or games.min() < 0 or games.max() >= len(summaries)
        ):
            raise CasinoError(f"games must be indexes of the {len(summaries)} summaries")
        inputs = as_counts(summaries), as_counts(rows), games.astype(np.int64)
        hidden = self._all_but_the_last(*inputs)
        if self._depth == 1:
            return finite(hidden[:, 0])
        weight, bias = self._layer(self._depth - 1)
        return finite(np.maximum(hidden, 0, out=hidden) @ weight[0] + bias)

    def _layer(self, number: int) -> tuple[Array, Array]:
        return self.weights[f"layers.{number}.weight"], self.weights[f"layers.{number}.bias"]

    @functools.cached_property
    def _all_but_the_last(self) -> Layers:
        first, *others = map(self._layer, range(self._depth))
        return Layers([(self.weights["summary.weight"], first[1]), first, *others[:-1]])

    def _settings(self) -> dict[str, Any]:
        sizes = [self.weights[f"layers.{layer}.bias"].size for layer in range(self._depth - 1)]
        return {"network": "rows", "layers": tuple(sizes)}

    def _arrays(self) -> dict[str, Array]:
        return self.weights | {
            _VALUE_PREFIX + name: array for name, array in self.value_weights.items()
        }

    @classmethod
    def _of_file(cls, arrays: dict[str, Array], header: dict[str, Any], *others: Any) -> Self:
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        names = [name for name in weights if name.startswith(_VALUE_PREFIX)]
        value_weights = {name.removeprefix(_VALUE_PREFIX): weights.pop(name) for name in names}
        encoding, about, sha256 = others
        return cls(weights, encoding, about, sha256, value_weights)
