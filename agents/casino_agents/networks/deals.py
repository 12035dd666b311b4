"""``deals``: a network that reads the menu's rows, the cards and the deal's history together.

It has three towers. ``deal`` scores the moves while cards are hidden, ``ending`` scores those of
the final deal, and ``value`` judges the public position between deals. A scoring tower works so:

1. It reads the position, and says how many cards of each value it expects the rival to hold.
2. Those weigh what each row says of that value, such as what a card of it would then capture.
3. Layers with shortcuts score each row, together with the position.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from casino_agents.networks.kernels.deal_inputs import (
    EFFECTS,
    IN_MOVE,
    IN_POSITION,
    TALLIES,
    VALUES,
    read_deals,
    tables_of,
)
from casino_agents.networks.kernels.sparse import sparse_layer
from casino_agents.networks.operations import NUMPY, Operations
from casino_agents.networks.storage import StoredNetwork
from casino_env import CasinoError, Encoding
from casino_env.engine.packing import card_flags
from casino_env.support.checks import Array

TOWERS = ("deal", "ending")
PUBLIC = IN_POSITION.hand
"""So many of a position's first inputs are the same whichever hands were dealt."""
LOGITS_A_POINT = 25.0

Layers = Callable[[str], tuple[Any, Any]]
"""Gives the weight and the bias of a layer by its name."""


class DealInputs(NamedTuple):
    """As arrays or as tensors. All but the first have a row for each action that is scored."""

    positions: Any
    games: Any
    moves: Any
    effects: Any
    """By ``EFFECTS`` and value."""


class DealReader:
    """Turns observations into ``DealInputs``."""

    def __init__(self, encoding: Encoding) -> None:
        found = encoding.actions, encoding.lookahead, encoding.history, encoding.rules.players
        if found != ("menu", True, "deal", 2) or encoding.is_family:
            raise CasinoError(
                'the network deals needs two players, actions="menu", lookahead and history="deal",'
                " and one game in its own layout"
            )
        self._layout = encoding.layout
        self._places, self._facts = tables_of(encoding)
        self._actions = encoding.action_count

    def by_tower(self, observations: Array, masks: Array) -> dict[str, Array]:
        """The indexes of the observations that each tower scores, if it has any."""
        is_ending = observations[:, self._layout["final_deal"].start] != 0
        is_asked = masks.any(axis=1)
        found = {
            "deal": np.flatnonzero(is_asked & ~is_ending),
            "ending": np.flatnonzero(is_asked & is_ending),
        }
        return {tower: chosen for tower, chosen in found.items() if len(chosen)}

    def read(self, observations: Array, masks: Array, chosen: Array) -> tuple[DealInputs, Array]:
        """The inputs of the ``chosen`` observations, and the legal action of each row."""
        if observations.shape[1:] != (self._layout.size,) or masks.shape[1] > self._actions:
            raise CasinoError(f"the network deals cannot read observations of {observations.shape}")
        games, actions = np.divmod(np.flatnonzero(masks[chosen] != 0), max(masks.shape[1], 1))
        positions = np.zeros((len(chosen), IN_POSITION.end), np.int8)
        moves = np.empty((len(games), IN_MOVE.end), np.int8)
        effects = np.empty((len(games), EFFECTS * VALUES), np.int8)
        read_deals(
            self._places,
            self._facts,
            np.require(observations, np.int8, ["C", "W"]),
            chosen,
            games,
            actions,
            positions,
            moves,
            effects,
        )
        return DealInputs(positions, games, moves, effects), actions

    def positions(self, observations: Array) -> Array:
        """Games × the inputs that describe a position."""
        no_actions = np.zeros((len(observations), 0), np.int8)
        return self.read(observations, no_actions, np.arange(len(observations)))[0].positions  # type: ignore[no-any-return]

    def tallies(self, hands: Array) -> Array:
        """Hands, given as ``States.hands`` gives them, counted as a position counts its own."""
        kinds, _, spades, points, _ = self._facts
        by_value = kinds[:, None] == np.arange(1, VALUES + 1)
        table = np.hstack([by_value, by_value * spades[:, None], by_value * points[:, None]])
        return np.asarray(card_flags(hands).astype(np.float32) @ table.astype(np.float32))


reader_of = functools.lru_cache(maxsize=16)(DealReader)


def layer_sizes(widths: Mapping[str, int], depths: Mapping[str, int]) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs, from the width and the depth of each tower."""
    sizes: dict[str, tuple[int, int]] = {}
    for tower, width in widths.items():
        if tower == "value":
            sizes |= {"value_position": (PUBLIC, width), "value_out": (width, 1 + 2 * TALLIES)}
        else:
            sizes |= {
                f"{tower}_position": (IN_POSITION.end, width),
                f"{tower}_belief": (width, VALUES),
                f"{tower}_context": (width, width),
                f"{tower}_move": (IN_MOVE.end, width),
                f"{tower}_threats": (EFFECTS * VALUES, width),
                f"{tower}_out": (width, 1 + VALUES),
            }
        sizes |= {f"{tower}_hidden{layer}": (width, width) for layer in range(depths[tower])}
    return sizes


def standardised(weights: Mapping[str, Any], name: str) -> tuple[Any, Any]:
    """A layer's weight and bias, for inputs as they are. It is stored for standardised ones."""
    weight = weights[f"{name}.weight"]
    bias = weights[f"{name}.bias"]
    if f"{name}.mean" not in weights:
        return weight, bias
    weight = weight * weights[f"{name}.scale"]
    return weight, bias - weight @ weights[f"{name}.mean"]


def _through(hidden: Any, layers: Layers, tower: str, depth: int, do: Operations) -> Any:
    for layer in range(depth):
        hidden = hidden + do.linear(hidden, *layers(f"{tower}_hidden{layer}"), relu=True)
    return do.linear(do.floats(hidden), *layers(f"{tower}_out"))


def score_moves(
    layers: Layers, tower: str, depth: int, inputs: DealInputs, do: Operations
) -> tuple[Any, Any]:
    """A scoring tower's outputs: rows × (1 + ``VALUES``), and positions × ``VALUES``.

    The first has each row's logit, and then what an unexpected card of each value in the rival's
    hand would add to it. The second has the share of each value that it expects in that hand.
    """
    positions, games, moves, effects = inputs
    position = do.linear(positions, *layers(f"{tower}_position"), relu=True)
    unseen = positions[:, IN_POSITION.unseen : IN_POSITION.unseen + VALUES]
    shares = do.shares(do.linear(position, *layers(f"{tower}_belief")), unseen)
    # The rival's hand size comes as flags, after the mover's four.
    size = sum(
        cards * positions[:, IN_POSITION.hand_sizes + 3 + cards, None] for cards in range(1, 5)
    )
    held = do.select((shares * size).clip(0, 1), games)
    threats = (effects.reshape(-1, EFFECTS, VALUES) * held[:, None]).reshape(effects.shape)
    move_weight, move_bias = layers(f"{tower}_move")
    weight, bias = layers(f"{tower}_context")
    threat_weight, threat_bias = layers(f"{tower}_threats")
    sums = do.select(do.linear(position, weight, bias + move_bias + threat_bias), games)
    hidden = do.linear(threats, threat_weight, do.linear(moves, move_weight, sums), relu=True)
    return LOGITS_A_POINT * _through(hidden, layers, tower, depth, do), shares


def judge(layers: Layers, depth: int, positions: Any, do: Operations) -> Any:
    """By position: the margin still to come, and what each of the hands' ``TALLIES`` adds to it."""
    hidden = do.linear(positions[:, :PUBLIC], *layers("value_position"), relu=True)
    return _through(hidden, layers, "value", depth, do)


@dataclass(frozen=True, eq=False)
class DealNetwork(StoredNetwork):
    """The weights of ``deals``, which run without torch."""

    name = "deals"
    module = "casino_agents.training.networks.deals:Deals"
    made_for: ClassVar = {"actions": "menu", "history": "deal"}
    _format = "casino-deals-policy"

    def __post_init__(self) -> None:
        reader_of(self.encoding)
        for name, (inputs, outputs) in layer_sizes(self._widths, self._depths).items():
            shapes = {"weight": (outputs, inputs), "bias": (outputs,)}
            if name.endswith(("position", "move")):
                shapes |= {"mean": (inputs,), "scale": (inputs,)}
            for part, shape in shapes.items():
                self._check_layer(f"{name}.{part}", shape)

    @functools.cached_property
    def _widths(self) -> dict[str, int]:
        return {name: self.weights[f"{name}_position.bias"].size for name in (*TOWERS, "value")}

    @functools.cached_property
    def _depths(self) -> dict[str, int]:
        return {
            tower: sum(name.startswith(f"{tower}_hidden") for name in self.weights) // 2
            for tower in self._widths
        }

    @functools.cached_property
    def _layers(self) -> dict[str, tuple[Any, Array]]:
        weights = {name: array.astype(np.float32) for name, array in self.weights.items()}
        # Play needs only each tower's first output. The others are side tasks of training.
        weights |= {name: array[:1] for name, array in weights.items() if "_out." in name}
        return {
            name: sparse_layer(*standardised(weights, name), name.endswith(("belief", "out")))
            for name in layer_sizes(self._widths, self._depths)
        }

    def _settings(self) -> dict[str, Any]:
        options = {"widths": list(self._widths.values()), "depths": list(self._depths.values())}
        return {"network": self.name, "network_options": options}

    def legal_scores(self, observations: Array, legal: Array) -> Array:
        reader = reader_of(self.encoding)
        layers = self._layers.__getitem__
        scores = np.zeros(legal.shape, np.float32)
        for tower, chosen in reader.by_tower(observations, legal).items():
            inputs, actions = reader.read(observations, legal, chosen)
            found, _ = score_moves(layers, tower, self._depths[tower], inputs, NUMPY)
            scores[chosen[inputs.games], actions] = found[:, 0]
        return np.asarray(scores[legal])
