"""Which first tables stand under ``table_limits``, and how many those are."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from casino_env.cards import Card

Limits = Sequence[tuple[str, int]]


def rank_over_limit(limits: Limits, table: Iterable[Card]) -> str | None:
    """A rank of which a first table shows too many, if there is one."""
    shown = Counter(card.rank for card in table)
    return next((rank for rank, most in limits if shown[rank] > most), None)


def ways_to_fill(limits: Limits, table: Sequence[Card], pool: Iterable[Card], more: int) -> int:
    """In how many ways so many more cards of a pool can join a table, and it still stand."""
    if rank_over_limit(limits, table):
        return 0
    shown, left = Counter(card.rank for card in table), Counter(card.rank for card in pool)
    ways = [1] + [0] * more  # by the number of cards drawn from the limited ranks
    for rank, most in limits:
        copies, room = left.pop(rank, 0), most - shown[rank]
        ways = [
            sum(ways[size - own] * math.comb(copies, own) for own in range(min(room, size) + 1))
            for size in range(more + 1)
        ]
    return sum(count * math.comb(left.total(), more - size) for size, count in enumerate(ways))
