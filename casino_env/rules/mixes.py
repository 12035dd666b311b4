"""The mixes of fields that make no game, and the first tables that ``table_limits`` allow."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from casino_env.cards import DECK, Card
from casino_env.errors import CasinoError
from casino_env.rules.fields import MAX_BUILD_VALUE, MAX_VALUE

_MOST_REDEALS = 1_000_000  # on average, for one round

Limits = Sequence[tuple[str, int]]  # ranks, each with the most cards of it on a first table


def check_mix(rules: Any) -> None:
    """Refuse ``Rules`` whose fields, each good by itself, do not go together."""
    if rules.teams and rules.players != 4:
        raise CasinoError(f"teams need 4 players, not {rules.players}")
    if len(rules.deck) < rules.table_size + rules.players:
        raise CasinoError(
            f"a deck of {len(rules.deck)} cards is too short for"
            f" {rules.table_size} table cards and {rules.players} players"
        )
    if rules.building and rules.capture != "any":
        raise CasinoError(f'building needs capture="any", not "{rules.capture}"')
    if rules.building and rules.sweepers:
        raise CasinoError("building does not go with sweepers")
    for card in DECK:
        _check_card(rules, card)
    values = {*rules.hand_values, *rules.table_values, *rules.second_values} - {0}
    if len(values) + len(valueless_kinds(rules)) > MAX_VALUE:
        raise CasinoError(f"values and valueless ranks must number at most {MAX_VALUE} in all")
    if rules.table_limits:
        _check_table_limits(rules)


def valueless_kinds(rules: Any) -> list[tuple[int, bool]]:
    """The valueless cards that play alike: each rank's index, and whether they are sweepers."""
    valueless = (card for card in DECK if not rules.hand_values[card])
    return sorted({(card // 4, card in rules.sweepers) for card in valueless})


def _check_card(rules: Any, card: Card) -> None:
    held = rules.hand_values[card]
    laid = rules.table_values[card]
    second = rules.second_values[card]
    if (held == 0) != (laid == 0):
        raise CasinoError(f"{card} must have a value both in hand and on the table, or none")
    if second and not held:
        raise CasinoError(f"a second value needs a first, but {card} has none")
    if held and card in rules.sweepers:
        raise CasinoError(f"a sweeper must be valueless, but {card} is {held} in the hand")
    if rules.building and (held != laid or max(held, second) > MAX_BUILD_VALUE):
        in_hand = f"{held} or {second}" if second else str(held)
        raise CasinoError(
            f"building needs classic values, the same in the hand and on the table and at most"
            f" {MAX_BUILD_VALUE}, but {card} is {in_hand} in the hand and {laid} on the table"
        )


def _check_table_limits(rules: Any) -> None:
    allowed_tables = ways_to_fill(rules.table_limits, (), rules.deck, rules.table_size)
    if not allowed_tables:
        raise CasinoError(f"no table of {rules.table_size} cards can meet these table_limits")
    if math.comb(len(rules.deck), rules.table_size) > _MOST_REDEALS * allowed_tables:
        raise CasinoError(
            f"fewer than one table in {_MOST_REDEALS:,} meets these table_limits, so redealing"
            " would take too long"
        )


def rank_over_limit(limits: Limits, table: Iterable[Card]) -> str | None:
    """A rank of which a first table shows too many, if there is one."""
    shown = Counter(card.rank for card in table)
    return next((rank for rank, most in limits if shown[rank] > most), None)


def ways_to_fill(limits: Limits, table: Sequence[Card], pool: Iterable[Card], more: int) -> int:
    """In how many ways so many more cards of a pool can join a table, within the limits."""
    if rank_over_limit(limits, table):
        return 0
    shown = Counter(card.rank for card in table)
    left = Counter(card.rank for card in pool)
    ways = [1] + [0] * more  # by the number of cards drawn from the limited ranks
    for rank, most in limits:
        copies = left.pop(rank, 0)
        room = most - shown[rank]
        ways = [
            sum(ways[size - own] * math.comb(copies, own) for own in range(min(room, size) + 1))
            for size in range(more + 1)
        ]
    return sum(count * math.comb(left.total(), more - size) for size, count in enumerate(ways))
