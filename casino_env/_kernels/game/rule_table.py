"""``Rules`` as a struct that kernels read, with the look-ups that follow from it."""

import functools
import math
from typing import Annotated, Protocol

import numpy as np

from casino_env._kernels.compiler.bits import SPADES, count, lowest
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.compiler.structs import Int64, struct_type
from casino_env._kernels.game.state import MAX_SEATS
from casino_env._support.arrays import Array
from casino_env.cards import DECK, to_bits
from casino_env.rules import MAX_CARD_POINTS, MAX_HAND, MAX_VALUE, Rules

NO_LIMIT = 2**31 - 1
CANCEL_ONE, CANCEL_ALL, CANCEL_NEVER = range(3)

# Worth, as `greedy` counts it, in hundredths of a point.
POINT_WORTH, CARD_WORTH, SPADE_WORTH = 100, 20, 15

_COPIED = (
    *("players", "sides", "target", "free_trail", "sweep_points", "final_deal_sweeps"),
    *("leftover_points", "building", "build_duty", "hand_size", "table_size"),
)
_POINT_BITS = MAX_CARD_POINTS.bit_length()


class RuleTable(Protocol):
    """The rules. A card's *kind* is its value, or for a valueless card a number for its rank."""

    # As in `Rules`.
    players: Int64
    sides: Int64
    target: Int64
    free_trail: Int64
    sweep_points: Int64
    final_deal_sweeps: Int64
    leftover_points: Int64
    building: Int64
    build_duty: Int64
    hand_size: Int64
    table_size: Int64
    rounds: Int64  # or NO_LIMIT
    sweep_limit: Int64  # or NO_LIMIT
    sweep_cancel: Int64  # one of the CANCEL constants
    carry_ties: Int64
    one_face: Int64  # whether a valueless card takes just one card

    deck: Int64  # the set of all cards
    valued: Int64  # the cards that have a value
    hand_values: Int64  # a bit for each value that a card has in the hand
    majority_points: Annotated[Array, np.int64, 2]
    side_of: Annotated[Array, np.int64, MAX_SEATS]
    # For each binary digit of a card's points, the cards that have it.
    point_planes: Annotated[Array, np.int64, _POINT_BITS]

    # By card.
    hand_value: Annotated[Array, np.int64, 52]
    table_value: Annotated[Array, np.int64, 52]
    hand_kind: Annotated[Array, np.int64, 52]
    table_kind: Annotated[Array, np.int64, 52]
    worth: Annotated[Array, np.int64, 52]

    # By kind: the cards of it in the hand, those on the table, and the valued cards up to it.
    in_hand: Annotated[Array, np.int64, MAX_VALUE + 1]
    on_table: Annotated[Array, np.int64, MAX_VALUE + 1]
    at_most: Annotated[Array, np.int64, MAX_VALUE + 1]

    divisors: Annotated[Array, np.int32, 128]  # by total: a bit for each value that divides it
    ways: Annotated[Array, np.int64, (MAX_HAND + 1, 53)]  # [k, n]: the ways to choose k cards of n


RULE_TABLE = struct_type(RuleTable)


@functools.lru_cache(maxsize=256)
def rule_table(rules: Rules) -> Array:
    """An array of the one struct that describes ``rules``. Shared: never write to it."""
    rule_tables = np.zeros(1, RULE_TABLE)
    table = rule_tables[0]
    for name in _COPIED:
        table[name] = getattr(rules, name)
    table.rounds = NO_LIMIT if rules.rounds is None else rules.rounds
    table.sweep_limit = NO_LIMIT if rules.sweep_limit is None else rules.sweep_limit
    table.sweep_cancel = {"one": CANCEL_ONE, "all": CANCEL_ALL}.get(
        rules.sweep_cancel, CANCEL_NEVER
    )
    table.carry_ties = rules.ties == "carry"
    table.one_face = rules.face_capture == "one"
    table.deck = to_bits(rules.deck)
    table.valued = to_bits(card for card in DECK if rules.table_values[card])
    table.hand_values = to_bits(set(rules.hand_values) - {0})
    table.majority_points = rules.most_cards_points, rules.most_spades_points
    table.side_of = [seat % rules.sides for seat in range(MAX_SEATS)]
    for place in range(_POINT_BITS):
        table.point_planes[place] = to_bits(c for c in DECK if rules.card_points[c] >> place & 1)
    table.hand_value, table.table_value = rules.hand_values, rules.table_values
    face_kinds = _face_kinds(rules)
    table.hand_kind = held = [rules.hand_values[c] or face_kinds[c // 4] for c in DECK]
    table.table_kind = laid = [rules.table_values[c] or face_kinds[c // 4] for c in DECK]
    table.worth = [
        POINT_WORTH * rules.card_points[card] + CARD_WORTH + SPADE_WORTH * (card.suit == "S")
        for card in DECK
    ]
    for kind in range(1, MAX_VALUE + 1):
        table.in_hand[kind] = to_bits(card for card in DECK if held[card] == kind)
        table.on_table[kind] = to_bits(card for card in DECK if laid[card] == kind)
        table.at_most[kind] = table.at_most[kind - 1] | table.on_table[kind] & table.valued
    values = np.arange(1, MAX_VALUE + 1)
    table.divisors = (np.arange(len(table.divisors))[:, None] % values == 0) @ (1 << values)
    table.ways = [[math.comb(n, k) for n in range(53)] for k in range(MAX_HAND + 1)]
    return rule_tables


def _face_kinds(rules: Rules) -> dict[int, int]:
    """A kind for each valueless rank: its own number (jack 11), unless a value uses that."""
    ranks = sorted({card // 4 for card in DECK if not rules.hand_values[card]})
    values = {*rules.hand_values, *rules.table_values}
    kinds = {rank: rank + 1 for rank in ranks if rank + 1 not in values}
    free = (k for k in range(1, MAX_VALUE + 1) if k not in values and k not in kinds.values())
    return {rank: kinds.get(rank) or next(free) for rank in ranks}


@kernel
def points_of(rules: RuleTable, cards: int) -> int:
    """The card points in a set."""
    points = 0
    for place in range(_POINT_BITS):
        points += count(cards & rules.point_planes[place]) << place
    return points


@kernel
def worth_of(rules: RuleTable, cards: int) -> int:
    """What ``greedy`` thinks a set is worth, in hundredths of a point."""
    return (
        POINT_WORTH * points_of(rules, cards)
        + CARD_WORTH * count(cards)
        + SPADE_WORTH * count(cards & SPADES)
    )


@kernel
def total_of(rules: RuleTable, cards: int) -> int:
    """The sum of a set's table values."""
    total = 0
    while cards:
        total += rules.table_value[lowest(cards)]
        cards &= cards - 1
    return total
