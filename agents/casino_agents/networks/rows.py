"""``rows``: one small network that scores each row of the menu, beside the summary."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from casino_agents.networks.kernels.sparse import SparseMatrix, sparse_layer
from casino_agents.networks.operations import NUMPY, Operations
from casino_agents.networks.storage import StoredNetwork
from casino_agents.observations.menus import (
    GAME,
    game_shown,
    legal_rows,
    menu_layout,
    summaries_and_rows,
    with_room_for,
)
from casino_env import CasinoError, Encoding, Rules
from casino_env.support.checks import Array


def input_sizes(encoding: Encoding) -> tuple[int, int]:
    """How many values it reads of a position, and of a row. The family layout adds the game's."""
    layout = encoding.layout
    game_size = GAME.size if encoding.is_family else 0
    return layout.parts("summary").size + game_size, layout.parts("rows").size


def with_game(encoding: Encoding, summaries: Any, observations: Any, do: Operations) -> Any:
    """The summaries, followed in the family layout by the field ``game``, which tells the rules."""
    if not encoding.is_family:
        return summaries
    return do.join([summaries, observations[:, : GAME.size]])


def score_rows(
    weights: Mapping[str, Any], summaries: Any, rows: Any, games: Any, do: Operations
) -> Any:
    """Rows × outputs, of which the first is the logit. ``games`` picks each row's summary."""
    context = do.linear(summaries, weights["summary.weight"], weights["layers.0.bias"])
    sums = do.select(context, games)
    last = len(weights) // 2 - 1
    hidden = do.linear(rows, weights["layers.0.weight"], sums, relu=last > 0)
    for layer in range(1, last + 1):
        weight, bias = weights[f"layers.{layer}.weight"], weights[f"layers.{layer}.bias"]
        inputs = do.floats(hidden) if layer == last else hidden
        hidden = do.linear(inputs, weight, bias, relu=layer < last)
    return hidden


@functools.lru_cache(maxsize=256)
def _menu_like(encoding: Encoding, size: int, actions: int) -> Encoding:
    with contextlib.suppress(CasinoError):  # no menu has so many actions
        for history in (None, "deal", "round"):
            variant = encoding.replace(menu_size=actions, history=history)
            if variant.layout.size == size:
                return variant
    return encoding


@dataclass(frozen=True, eq=False)
class Network(StoredNetwork):
    """The weights of ``rows``: layers with ReLUs between. It plays any rules.

    ``weights`` holds ``summary.weight``, and ``layers.N.weight`` and ``layers.N.bias`` from 0 on.
    The first layer adds up a row's inputs and the summary's, as the observation has them.
    """

    name = "rows"
    module = "casino_agents.training.networks.rows:Rows"
    made_for: ClassVar = {"actions": "menu", "history": "none"}
    _format = "casino-policy"

    def __post_init__(self) -> None:
        summary_size, inputs = input_sizes(self.encoding)
        sizes = [*self._hidden_sizes, 1]
        self._check_layer("summary.weight", (sizes[0], summary_size))
        for layer, outputs in enumerate(sizes):
            self._check_layer(f"layers.{layer}.weight", (outputs, inputs))
            self._check_layer(f"layers.{layer}.bias", (outputs,))
            inputs = outputs

    @property
    def _hidden_sizes(self) -> tuple[int, ...]:
        depth = len(self.weights) // 2
        return tuple(self.weights[f"layers.{layer}.bias"].size for layer in range(depth - 1))

    @functools.cached_property
    def _sparse_weights(self) -> dict[str, Any]:
        """Most inputs and units are 0. Only a last layer after others stays a plain array."""
        weights = {name: array.astype(np.float32) for name, array in self.weights.items()}
        found: dict[str, Any] = {"summary.weight": SparseMatrix(weights["summary.weight"])}
        for layer in range(len(weights) // 2):
            weight, bias = f"layers.{layer}.weight", f"layers.{layer}.bias"
            is_last = 0 < layer == len(self._hidden_sizes)
            found[weight], found[bias] = sparse_layer(weights[weight], weights[bias], is_last)
        return found

    def encoding_for(self, rules: Rules) -> Encoding:
        return with_room_for(rules, self.encoding)

    def encoding_like(self, size: int, actions: int) -> Encoding:
        """It scores each row alone and reads no history, so any menu and any history will do."""
        return _menu_like(self.encoding, size, actions)

    def legal_scores(self, observations: Array, legal: Array) -> Array:
        is_family = self.encoding.is_family
        has_primiera = is_family or bool(game_shown(observations).get("primiera_points"))
        layout = menu_layout(self.encoding.lookahead, has_primiera)
        summaries, rows = summaries_and_rows(observations, legal.shape[1], layout)
        summaries = with_game(self.encoding, summaries, observations, NUMPY)
        games = np.flatnonzero(legal) // legal.shape[1]
        # The primiera's part comes last, so a network that never saw one can leave it out.
        summary_size, row_size = input_sizes(self.encoding)
        inputs = summaries[:, :summary_size], legal_rows(rows[:, :, :row_size], legal != 0)
        return np.asarray(score_rows(self._sparse_weights, *inputs, games, NUMPY)[:, 0])

    def _settings(self) -> dict[str, Any]:
        return {"network": self.name, "layers": self._hidden_sizes}
