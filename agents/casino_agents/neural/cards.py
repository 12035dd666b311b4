"""``cards``: a network that learns from the cards themselves, in the ``steps`` encoding.

It scores each legal action by the table that the action would leave:

1. The *taker* guesses which values a capture or a build will go on to pick.
2. The *reacher* looks at the table that is left, and says some things about each value, such as
   whether a card of it could capture there.
3. Those are weighed by the cards of each value that may be played next, and added up. So what is
   learned about one value holds for all.
4. The *scorer* reads the sums together with the position.

The layers are written once, for numpy and for torch.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from casino_agents.neural.card_inputs import HOLDERS, TALLY, VALUES, CardInputs, CardReader
from casino_agents.neural.stored import WholeNetwork
from casino_env import CasinoError, Encoding
from casino_env._support.arrays import Array

REACHES = 4  # the things said about each value


class Operations(NamedTuple):
    """Those that numpy and torch spell differently."""

    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    join: Callable[[list[Any]], Any]
    select: Callable[[Any, Any], Any]


_NUMPY = Operations(
    lambda inputs, weight, bias: inputs @ weight.T + bias,
    lambda inputs: np.maximum(inputs, 0),
    lambda inputs: 0.5 + 0.5 * np.tanh(0.5 * inputs),
    lambda parts: np.concatenate(parts, axis=1),
    lambda rows, indexes: rows[indexes],
)


class Outputs(NamedTuple):
    """By legal action, but for the positions' values."""

    scores: Any
    action_values: Any
    position_values: Any
    taking: Any
    """Logits by value."""
    reaching: Any
    """Logits by ``REACHES`` and value."""


def layer_sizes(reader: CardReader, width: int) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs."""
    position, move = reader.sizes
    summed = 2 * TALLY + VALUES + REACHES * HOLDERS
    return {
        "position_in": (position, 2 * width),
        "position_out": (2 * width, width),
        "position_value": (2 * width, 1),
        "taker_in": (2 * VALUES, width),
        "taker_out": (width, VALUES),
        "reacher_in": (TALLY * VALUES, 2 * width),
        "reacher_out": (2 * width, REACHES * VALUES),
        "scorer_in": (move + summed, width),
        "scorer_middle": (width, width),
        "scorer_out": (width, 2),
    }


def run(weights: Mapping[str, Any], inputs: CardInputs, do: Operations) -> Outputs:
    def layer(name: str, given: Any) -> Any:
        return do.linear(given, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def hidden(name: str, *given: Any) -> Any:
        return do.relu(layer(name, do.join(list(given)) if len(given) > 1 else given[0]))

    count = len(inputs.games)
    table = inputs.table
    taking = layer("taker_out", hidden("taker_in", table[:, 0], inputs.wanted))
    taken = table * (do.sigmoid(taking) * inputs.wanted.sum(1)[:, None])[:, None]
    left = table - taken
    reaching = layer("reacher_out", hidden("reacher_in", left.reshape(count, -1)))
    reaching = reaching.reshape(count, REACHES, VALUES)
    sums = (do.sigmoid(reaching) @ inputs.holders.swapaxes(1, 2)).reshape(count, -1)
    position = hidden("position_in", inputs.position)
    move = layer(
        "scorer_in", do.join([inputs.move, taken.sum(2), left.sum(2) / 2, left[:, 0], sums])
    )
    both = do.relu(move + do.select(layer("position_out", position), inputs.games))
    scored = layer("scorer_out", hidden("scorer_middle", both))
    values = layer("position_value", position)[:, 0]
    return Outputs(scored[:, 0], scored[:, 1], values, taking, reaching)


@functools.lru_cache(maxsize=16)
def reader_of(encoding: Encoding) -> CardReader:
    if encoding.actions != "steps":
        raise CasinoError('the network cards needs actions="steps"')
    return CardReader(encoding)


@dataclass(frozen=True, eq=False)
class CardNetwork(WholeNetwork):
    """The weights of ``cards``, which run without torch."""

    _format = "casino-cards-policy"

    def __post_init__(self) -> None:
        for name, (inputs, outputs) in layer_sizes(reader_of(self.encoding), self._width).items():
            self._check_layer(f"{name}.weight", (outputs, inputs))
            self._check_layer(f"{name}.bias", (outputs,))

    @property
    def _width(self) -> int:
        return self.weights["scorer_in.bias"].size

    def _settings(self) -> dict[str, Any]:
        return {"network": "cards", "network_options": {"width": self._width}}

    def _action_scores(self, observations: Array, masks: Array) -> Array:
        scores = np.zeros(masks.shape, np.float32)
        if not masks.any():
            return scores
        inputs = reader_of(self.encoding).read(observations, masks)
        scores[inputs.games, inputs.actions] = run(self.weights, inputs, _NUMPY).scores
        return scores
