"""``Rules`` as a struct that kernels read, with the look-ups that follow from it."""

import functools
import math
from typing import Annotated, Any, Protocol

import numpy as np

from casino_env.cards import DECK, RANKS, SUITS, Card, to_bits
from casino_env.engine.compiler.bits import count, has, lowest, without_lowest
from casino_env.engine.compiler.jit import inlined, kernel
from casino_env.engine.compiler.lanes import Lanes, counts_in
from casino_env.engine.compiler.structs import Int64, struct_type
from casino_env.rules import Rules
from casino_env.rules.fields import (
    CAPTURES,
    MAX_CARD_POINTS,
    MAX_HAND,
    MAX_SEATS,
    MAX_VALUE,
    TAKING_SEVERAL_GROUPS,
)
from casino_env.rules.mixes import valueless_kinds
from casino_env.rules.scoring import (
    MAJORITIES,
    MAJORITY_COUNT,
    OTHER_PRIMIERA_VALUE,
    PRIMIERA_VALUES,
)
from casino_env.support.checks import Array

NO_LIMIT = 2**31 - 1
CANCEL_ONE, CANCEL_ALL, CANCEL_NEVER = range(3)
_CANCELS = {"one": CANCEL_ONE, "all": CANCEL_ALL, "never": CANCEL_NEVER}

# Worth, as `greedy` counts it, in hundredths of a point.
POINT_WORTH = 100
CARD_WORTH = 20
SUIT_WORTH = 15

_POINT_BITS = MAX_CARD_POINTS.bit_length()


class RuleTable(Protocol):
    """The rules. A card's *kind* is its value, or for a valueless card a number for its rank."""

    # As in `Rules`, from which a number or a flag of the same name is copied.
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
    must_capture: Int64
    last_play_sweeps: Int64
    primiera_points: Int64
    aim: Int64
    capture: Int64  # its place in CAPTURES
    takes_one_group: Int64
    dealer_sweep: Int64  # or 0
    rounds: Int64  # or NO_LIMIT
    sweep_limit: Int64  # or NO_LIMIT
    sweep_cancel: Int64  # one of the CANCEL constants
    carry_ties: Int64
    one_face: Int64  # whether a valueless card takes just one card
    top_value: Int64  # the highest that may be announced
    is_beyond_casino: Int64
    limits_table: Int64  # whether any rank has a limit

    deck: Int64  # the set of all cards
    valued: Int64  # the cards that have a value
    suit: Int64  # the cards of the majority suit
    sweepers: Int64  # the cards that take all valued cards, as the jacks of Pasur do
    sweeper_kinds: Int64  # a bit for each kind that they have in the hand
    hand_values: Int64  # a bit for each value that a card has in the hand
    paired_values: Int64  # those among them that some card with a second value has
    majority_points: Annotated[Array, np.int64, MAJORITY_COUNT]
    majority_cards: Annotated[Array, np.int64, MAJORITY_COUNT]  # the cards that each counts
    side_of: Annotated[Array, np.int64, MAX_SEATS]
    # For each binary digit of a card's points, the cards that have it.
    point_planes: Annotated[Array, np.int64, _POINT_BITS]

    # By card.
    hand_value: Annotated[Array, np.int64, 52]
    table_value: Annotated[Array, np.int64, 52]
    hand_kind: Annotated[Array, np.int64, 52]
    table_kind: Annotated[Array, np.int64, 52]
    worth: Annotated[Array, np.int64, 52]
    values: Annotated[Array, np.int32, 52]  # a bit for its hand value, and for any second one
    matches: Annotated[Array, np.int64, 52]  # the table cards that it takes, if it has no value
    primiera: Annotated[Array, np.int8, 52]
    table_limit: Annotated[Array, np.int8, len(RANKS)]  # by rank

    # By kind: the cards of it in the hand, those on the table, and the valued cards up to it.
    in_hand: Annotated[Array, np.int64, MAX_VALUE + 1]
    on_table: Annotated[Array, np.int64, MAX_VALUE + 1]
    at_most: Annotated[Array, np.int64, MAX_VALUE + 1]
    # The second value that all cards of it have, or 0.
    second_value: Annotated[Array, np.int8, MAX_VALUE + 1]

    # By value: the cards that have it in the hand, first or second; and their one kind, or else 0.
    backers: Annotated[Array, np.int64, MAX_VALUE + 1]
    backing_kind: Annotated[Array, np.int8, MAX_VALUE + 1]

    divisors: Annotated[Array, np.int32, 128]  # by total: a bit for each value that divides it
    ways: Annotated[Array, np.int64, (MAX_HAND + 1, 53)]  # [k, n]: the ways to choose k cards of n


RULE_TABLE = struct_type(RuleTable)


@functools.lru_cache(maxsize=256)
def rule_table(rules: Rules) -> Array:
    """An array of the one struct that describes ``rules``. Shared: never write to it."""
    rule_tables = np.zeros(1, RULE_TABLE)
    table = rule_tables[0]
    for name in RULE_TABLE.names or ():
        number = getattr(rules, name, None)
        if isinstance(number, int):
            table[name] = number
    table.rounds = NO_LIMIT if rules.rounds is None else rules.rounds
    table.sweep_limit = NO_LIMIT if rules.sweep_limit is None else rules.sweep_limit
    table.sweep_cancel = _CANCELS[rules.sweep_cancel]
    table.carry_ties = rules.ties == "carry"
    table.one_face = rules.face_capture == "one"
    table.capture = CAPTURES.index(rules.capture)
    table.takes_one_group = rules.capture not in TAKING_SEVERAL_GROUPS
    table.limits_table = bool(rules.table_limits)
    table.table_limit = [dict(rules.table_limits).get(rank, len(SUITS)) for rank in RANKS]
    table.deck = to_bits(rules.deck)
    table.side_of = [seat % rules.sides for seat in range(MAX_SEATS)]
    _fill_points(table, rules)
    _fill_kinds(table, rules)
    _fill_values(table, rules)
    values = np.arange(1, MAX_VALUE + 1)
    totals = np.arange(len(table.divisors))
    divides = totals[:, None] % values == 0
    table.divisors = divides @ (1 << values)
    table.ways = [[math.comb(n, k) for n in range(len(DECK) + 1)] for k in range(MAX_HAND + 1)]
    return rule_tables


def hand_kinds(rules: Rules) -> list[int]:
    """Each card's value in the hand, or for a card without one, a number that its rank shares."""
    return list(rule_table(rules)[0].hand_kind.tolist())


def table_kinds(rules: Rules) -> list[int]:
    """The same for each card's value on the table."""
    return list(rule_table(rules)[0].table_kind.tolist())


def _fill_points(table: Any, rules: Rules) -> None:
    table.suit = to_bits(card for card in DECK if card.suit == rules.majority_suit)
    table.majority_points = [getattr(rules, each.points_field) for each in MAJORITIES]
    table.majority_cards = [to_bits(each.counted_cards(rules.majority_suit)) for each in MAJORITIES]
    table.primiera = [PRIMIERA_VALUES.get(card.rank, OTHER_PRIMIERA_VALUE) for card in DECK]
    for place in range(_POINT_BITS):
        scoring = (card for card in DECK if has(rules.card_points[card], place))
        table.point_planes[place] = to_bits(scoring)
    table.worth = [
        POINT_WORTH * points + CARD_WORTH + SUIT_WORTH * (card.suit == rules.majority_suit)
        for card, points in zip(DECK, rules.card_points, strict=True)
    ]


def _fill_kinds(table: Any, rules: Rules) -> None:
    valueless = _valueless_kinds(rules)
    valued = to_bits(card for card in DECK if card not in valueless)
    table.valued = valued
    sweepers = to_bits(rules.sweepers)
    table.sweepers = sweepers
    table.sweeper_kinds = to_bits(valueless[card] for card in rules.sweepers)
    held = [valueless.get(card, rules.hand_values[card]) for card in DECK]
    table.hand_kind = held
    laid = [valueless.get(card, rules.table_values[card]) for card in DECK]
    table.table_kind = laid
    for card in valueless:
        own_rank = to_bits(other for other in valueless if other.rank == card.rank)
        table.matches[card] = valued | sweepers if card in rules.sweepers else own_rank
    for kind in range(1, MAX_VALUE + 1):
        table.in_hand[kind] = to_bits(card for card in DECK if held[card] == kind)
        table.on_table[kind] = to_bits(card for card in DECK if laid[card] == kind)
        table.at_most[kind] = table.at_most[kind - 1] | (table.on_table[kind] & valued)


def _valueless_kinds(rules: Rules) -> dict[Card, int]:
    """A kind for each valueless card: its rank's number (jack 11), unless that is in use."""
    alike = valueless_kinds(rules)
    used = {*rules.hand_values, *rules.table_values, *rules.second_values}
    kinds: dict[tuple[int, bool], int] = {}
    for rank, is_sweeper in alike:
        if rank + 1 not in used:
            kinds[rank, is_sweeper] = rank + 1
            used.add(rank + 1)
    free = (kind for kind in range(1, MAX_VALUE + 1) if kind not in used)
    kinds = {each: kinds.get(each) or next(free) for each in alike}
    valueless = (card for card in DECK if not rules.hand_values[card])
    return {card: kinds[card // 4, card in rules.sweepers] for card in valueless}


def _fill_values(table: Any, rules: Rules) -> None:
    table.hand_value = rules.hand_values
    table.table_value = rules.table_values
    values = [{rules.hand_values[card], rules.second_values[card]} - {0} for card in DECK]
    table.values = list(map(to_bits, values))
    table.hand_values = to_bits(set().union(*values))
    table.paired_values = to_bits(set().union(*(each for each in values if len(each) > 1)))
    for value in range(1, MAX_VALUE + 1):
        backers = [card for card in DECK if value in values[card]]
        kinds = {rules.hand_values[card] for card in backers}
        seconds = {rules.second_values[card] for card in DECK if rules.hand_values[card] == value}
        table.backers[value] = to_bits(backers)
        table.backing_kind[value] = kinds.pop() if len(kinds) == 1 else 0
        table.second_value[value] = seconds.pop() if len(seconds) == 1 else 0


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
        + SUIT_WORTH * count(cards & rules.suit)
    )


@inlined
def worth_by_kind(rules: RuleTable, cards: int) -> Lanes:
    """``worth_of`` a set's cards of each kind in the hand, from 1."""
    worth = CARD_WORTH * counts_in(rules.in_hand, 1, cards)
    worth = worth + SUIT_WORTH * counts_in(rules.in_hand, 1, cards & rules.suit)
    for place in range(_POINT_BITS):
        scoring = counts_in(rules.in_hand, 1, cards & rules.point_planes[place])
        worth = worth + (POINT_WORTH << place) * scoring
    return worth


@kernel
def total_of(rules: RuleTable, cards: int) -> int:
    """The sum of a set's table values."""
    total = 0
    while cards:
        total += rules.table_value[lowest(cards)]
        cards = without_lowest(cards)
    return total
