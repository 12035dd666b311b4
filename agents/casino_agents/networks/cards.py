"""``cards``: a network that learns from the cards themselves, in the ``steps`` encoding."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from casino_agents.networks.operations import NUMPY, Operations
from casino_agents.networks.storage import StoredNetwork
from casino_env import CasinoError, Encoding
from casino_env.cards import DECK
from casino_env.engine.game.rule_table import hand_kinds, table_kinds
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array

VALUES = MAX_VALUE
TALLY = 3  # cards, spades and points
HOLDERS = 5  # the ways in which the cards of a value that may be played next are counted
REACHES = 4  # the estimates of what a card of a value could do to the table that a move leaves
TRAIL, CAPTURE, ADD, FINISH, BUILD, ANNOUNCE = range(6)
_NO_CARD = len(DECK)
# The verb and the card of each action of `steps`, and the value that it announces.
_VERBS = np.repeat(range(6), (52, 52, 52, 1, 52, VALUES))
_CARDS = np.concatenate([*[range(52)] * 3, [_NO_CARD], range(52), [_NO_CARD] * VALUES])
_ANNOUNCED = np.concatenate([np.zeros(len(_VERBS) - VALUES, int), range(1, VALUES + 1)])
_VALUE_FLAGS = np.eye(VALUES + 1, dtype=np.float32)[:, 1:]  # by value. That of 0 has none
_VERB_FLAGS = np.eye(6, dtype=np.float32)

# The small fields that are passed on as they are, and what each is divided by.
_SCALES = {
    **dict.fromkeys(("leader", "last_capturer", "sweeps", "final_deal", "sweep_counts"), 1),
    **dict.fromkeys(("passed", "promised", "move_verb"), 1),
    **dict.fromkeys(("carried", "history"), 2),
    **dict.fromkeys(("totals", "needed", "deck_size"), 16),
    **dict.fromkeys(("hand_sizes", "move_lacking"), 4),
    "primiera": 16,
    "primiera_carried": 2,
    "sevens_carried": 2,
}


class CardInputs(NamedTuple):
    """As arrays or as tensors. All but the first have a row for each legal action of any game."""

    position: Any
    """Games × numbers."""
    games: Any
    actions: Any
    move: Any
    """What the action is, and what lies at the value that it names."""
    table: Any
    """By ``TALLY`` and value: the loose cards after the action, before any more are picked."""
    wanted: Any
    """A flag for the value of the groups that are still to be picked, if the action opens any."""
    holders: Any
    """By value, ``HOLDERS`` ways to count the cards that the next seat or the mover may play."""


class CardReader:
    """Turns the observations of a ``steps`` encoding into ``CardInputs``.

    It reads arrays, or for an export tensors: ``table`` then makes a tensor of each of its tables.
    """

    def __init__(
        self,
        encoding: Encoding,
        do: Operations = NUMPY,
        table: Callable[[Array], Any] = np.asarray,
    ) -> None:
        rules = encoding.rules
        self._layout = encoding.layout
        self._do = do
        self._verbs = table(_VERBS)
        self._cards = table(_CARDS)
        self._announced = table(_ANNOUNCED)
        self._value_flags = table(_VALUE_FLAGS)
        self._verb_flags = table(_VERB_FLAGS)
        self._owner_flags = table(np.eye(2, dtype=np.float32))
        # Each of these has a row for every card, and a last one for no card.
        tallies = [(1, card.suit == rules.majority_suit, rules.card_points[card]) for card in DECK]
        self._tally = table(np.array([*tallies, (0, 0, 0)], np.float32))
        self._hand_value = table(np.array([*hand_kinds(rules), 0]))
        self._table_value = table(np.array([*table_kinds(rules), 0]))
        self._in_hand = self._tally[:, :, None] * self._value_flags[self._hand_value][:, None]
        self._on_table = self._tally[:, :, None] * self._value_flags[self._table_value][:, None]
        fields = [self._layout.field(name) for name in _SCALES if name in self._layout]
        places = np.arange(self._layout.size)
        self._small = table(np.concatenate([places[each.slice] for each in fields]))
        scales = np.array([_SCALES[each.name] for each in fields], np.float32)
        self._scales = table(scales.repeat([each.size for each in fields]))
        self._pile_scales = table(np.array([8, 3, 2], np.float32))

    @functools.cached_property
    def sizes(self) -> tuple[int, int]:
        """How many numbers describe a position, and a move."""
        found = self.read(np.zeros((1, self._layout.size), np.int8), np.ones((1, 1), np.int8))
        return found.position.shape[1], found.move.shape[1]

    def read(self, observations: Any, masks: Any) -> CardInputs:
        """From observations of games × values, and masks of games × actions."""
        do = self._do
        flags = self._value_flags

        def field(name: str) -> Any:
            return do.floats(self._layout.read(observations, name))

        def by_value(cards: Any, kinds: Any) -> Any:
            return (cards @ kinds[:_NO_CARD].reshape(_NO_CARD, -1)).reshape(-1, TALLY, VALUES)

        chosen = field("move_chosen")
        moving = field("move_card")
        loose = field("table") * (1 - chosen)
        hand = by_value(field("hand") * (1 - moving), self._in_hand)
        table = by_value(loose, self._on_table)
        unseen = by_value(field("unseen"), self._in_hand)
        builds = self._builds(observations, chosen)
        picked = (chosen + moving) @ self._tally[:-1]
        # How many of each value the next seat can be expected to hold.
        share = field("hand_sizes")[:, 1] / unseen[:, 0].sum(1).clip(1)
        expected = unseen * share[:, None, None]
        not_passed = 1 - field("passed")[:, :1]
        threats = do.join([expected[:, ::2], expected[:, :1] * not_passed])
        value = do.integers(field("move_value")[:, 0])
        position = [
            hand,
            table,
            unseen / 2,
            builds,
            picked / 2,
            flags[value],
            by_value(field("played").sum(1), self._in_hand)[:, 0],
            self._tallies(field("piles"), loose, field("unseen")),
            do.floats(observations[:, self._small]) / self._scales,
        ]

        games, actions = do.where(masks != 0)
        verbs = self._verbs[actions]
        cards = self._cards[actions]
        held = do.where(verbs == ADD, _NO_CARD, cards)
        added = do.where((verbs == ADD) & (loose[games, cards % _NO_CARD] > 0), cards, _NO_CARD)
        trailed = do.where(verbs == TRAIL, cards, _NO_CARD)
        hand_left = hand[games] - self._in_hand[held]
        named = do.where(verbs == CAPTURE, self._hand_value[cards], value[games])
        named = do.where(verbs == ANNOUNCE, self._announced[actions], named)
        # A build's first group holds the card played, so the table gives only the rest.
        built_with = self._table_value[moving.argmax(1)] * (field("move_verb")[:, 1] > 0)
        rest = named - built_with[games] * (verbs == ANNOUNCE)
        wanted = do.where(rest > 0, rest, named) * ((verbs == CAPTURE) | (verbs == ANNOUNCE))
        holders = do.join([threats[games], hand_left[:, ::2]])
        at_value = flags[named][:, :, None]
        # Where no card leaves the hand, this is the highest value.
        held_value = flags[(self._hand_value[held] + VALUES - 1) % VALUES + 1]
        move = [
            self._verb_flags[verbs],
            self._tally[cards],
            flags[self._hand_value[cards]],
            holders @ at_value,
            builds[games] @ at_value,
            hand_left.sum(2) / 2,
            hand_left[:, :1] @ held_value[:, :, None],
            do.floats((verbs == ADD) & (added == _NO_CARD)),
        ]
        return CardInputs(
            self._side_by_side(position),
            games,
            actions,
            self._side_by_side(move),
            table[games] + self._on_table[trailed] - self._on_table[added],
            flags[wanted],
            holders,
        )

    def _tallies(self, piles: Any, loose: Any, unseen: Any) -> Any:
        """Those of each pile, the table and the unseen cards; and how safe each majority is."""
        sets = self._do.join([piles, loose[:, None], unseen[:, None]])
        tallies = (sets.reshape(-1, _NO_CARD) @ self._tally[:-1]).reshape(sets.shape[0], -1, TALLY)
        lead = tallies[:, 0] - self._do.greatest(tallies[:, 1:-2])
        safety = lead / (lead**2 + tallies[:, -2:].sum(1) + 1) ** 0.5
        return self._do.join([tallies / self._pile_scales, safety[:, None]])

    def _builds(self, observations: Any, chosen: Any) -> Any:
        """By value: the cards and the points in the mover's builds, and in others'."""
        if "build_value" not in self._layout:
            return chosen[:, None, :VALUES][:, :0]  # games × 0 × VALUES, as an array or a tensor
        do = self._do
        values = self._layout.read(observations, "build_value")
        games, cards = do.where(do.floats(values) * (1 - chosen) != 0)
        owners = do.integers(self._layout.read(observations, "build_owner")[games, cards])
        by_owner = self._owner_flags[do.integers(owners != 1)][:, :, None, None]
        by_value = self._value_flags[do.integers(values[games, cards])][:, None, None]
        rows = by_owner * self._tally[cards][:, None, ::2, None] * by_value / 2
        sums = do.sums_by(rows.reshape(-1, 4 * VALUES), games, observations.shape[0])
        return sums.reshape(-1, 4, VALUES)

    def _side_by_side(self, parts: list[Any]) -> Any:
        sizes = [math.prod(map(int, part.shape[1:])) for part in parts]
        flat = [part.reshape(-1, size) for part, size in zip(parts, sizes, strict=True) if size]
        return self._do.join(flat)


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
    """The network's forward pass.

    The ``taker`` estimates which table cards an action will take. The ``reacher`` judges what each
    value could do to the table that is left, and the ``scorer`` joins both with the position.
    """

    def layer(name: str, given: Any) -> Any:
        return do.linear(given, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def hidden(name: str, *given: Any) -> Any:
        return do.relu(layer(name, do.join(list(given)) if len(given) > 1 else given[0]))

    count = inputs.games.shape[0]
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
    if encoding.actions != "steps" or encoding.is_family:
        raise CasinoError('the network cards needs actions="steps", and one game in its own layout')
    return CardReader(encoding)


@dataclass(frozen=True, eq=False)
class CardNetwork(StoredNetwork):
    """The weights of ``cards``, which run without torch."""

    name = "cards"
    module = "casino_agents.training.networks.cards:Cards"
    made_for: ClassVar = {"actions": "steps"}
    _format = "casino-cards-policy"

    def __post_init__(self) -> None:
        for name, (inputs, outputs) in layer_sizes(reader_of(self.encoding), self._width).items():
            self._check_layer(f"{name}.weight", (outputs, inputs))
            self._check_layer(f"{name}.bias", (outputs,))

    @property
    def _width(self) -> int:
        return self.weights["scorer_in.bias"].size

    def _settings(self) -> dict[str, Any]:
        return {"network": self.name, "network_options": {"width": self._width}}

    def legal_scores(self, observations: Array, legal: Array) -> Array:
        asked = legal.any(axis=1)
        inputs = reader_of(self.encoding).read(observations[asked], legal[asked])
        return np.asarray(run(self.weights, inputs, NUMPY).scores)
