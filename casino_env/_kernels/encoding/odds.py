"""What the mover can tell of other hands.

Chances take every deal of the unseen cards as equally likely, apart from promised cards.
"""

from typing import Annotated, Protocol

import numpy as np

from casino_env._kernels.compiler.bits import bit, copy_struct, count, has, lowest, scratch
from casino_env._kernels.compiler.jit import inlined, kernel
from casino_env._kernels.compiler.lanes import (
    Lanes,
    counts_in,
    lane_numbers,
    lanes_from,
    store,
    sum_of,
    where,
)
from casino_env._kernels.compiler.structs import Int64, struct_type
from casino_env._kernels.game.dealing import next_seat, share
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.reach import KINDS
from casino_env._kernels.game.rule_table import RuleTable, worth_by_kind
from casino_env._kernels.game.state import State
from casino_env._kernels.game.sweeps import cards_in_hands, sweep_counts_at
from casino_env._support.arrays import Array


class Odds(Protocol):
    """What the mover knows of other hands. It is the same for all of its moves."""

    seat: Int64
    unseen: Int64
    pool: Int64  # how many unseen cards nobody has promised
    next_free: Int64  # how many cards of the pool the next seat holds
    rivals_free: Int64  # how many the seats of all other sides hold
    next_promised: Int64  # a bit for each kind
    rivals_promised: Int64
    next_sweep_counts: Int64  # whether a sweep by the next seat would earn anything

    # By kind.
    cards: Annotated[Array, np.int32, KINDS]  # how many are unseen
    copies: Annotated[Array, np.int32, KINDS]  # how many of those are in the pool
    card_worth: Annotated[Array, np.int32, KINDS]  # the mean worth of an unseen one


ODDS = struct_type(Odds)
spare_odds = scratch(ODDS, 1)


@inlined
def among(kinds: int) -> Lanes:
    """Which lanes stand for some kinds. Lane 0 is kind 1."""
    return kinds & 2 << lane_numbers()


@kernel
def kinds_promised(state: State, rules: RuleTable, seat: int) -> int:
    """The kinds that a seat is sure to hold. A value that several kinds have tells of none."""
    kinds, paired = state.promised[seat], state.promised[seat] & rules.paired_values
    kinds ^= paired
    while paired:
        kinds |= bit(rules.backing_kind[lowest(paired)]) & ~1
        paired &= paired - 1
    return int(kinds)


@kernel
def count_unseen(odds: Odds, state: State, rules: RuleTable) -> None:
    seat = odds.seat = state.to_move
    unseen = odds.unseen = unseen_by(state, seat)
    odds.copies[0] = 0
    cards = counts_in(rules.in_hand, 1, unseen)
    store(odds.cards, 1, cards)
    store(odds.copies, 1, cards)
    store(odds.card_worth, 1, worth_by_kind(rules, unseen) // where(cards, cards, 1))
    following = next_seat(rules, seat)
    dealt = 0 if state.hands[following] else share(rules, count(state.stock))
    odds.pool = count(unseen)
    odds.rivals_free = odds.rivals_promised = 0
    for other in range(rules.players):
        promised = 0 if other == seat else kinds_promised(state, rules, other)
        if rules.side_of[other] != rules.side_of[seat]:
            odds.rivals_free += dealt + count(state.hands[other]) - count(promised)
            odds.rivals_promised |= promised
        odds.pool -= count(promised)
        while promised:
            odds.copies[lowest(promised)] -= 1
            promised &= promised - 1
    odds.next_promised = kinds_promised(state, rules, following)
    odds.next_free = dealt + count(state.hands[following]) - count(odds.next_promised)
    undealt, held = count(state.stock), cards_in_hands(state) - 1
    odds.next_sweep_counts = sweep_counts_at(
        state, rules, undealt - dealt * rules.players, held + dealt * rules.players
    )


@kernel
def rule_out_passed(informed: Odds, odds: Odds, passed: int) -> None:
    """The same odds if the next seat holds none of the kinds that it ``passed``, where it can."""
    copy_struct(informed, odds)
    copies = where(among(passed), 0, lanes_from(odds.copies, 1))
    if sum_of(copies) >= odds.next_free:
        store(informed.copies, 1, copies)
        informed.pool = sum_of(copies)


@kernel
def next_holds(odds: Odds, rules: RuleTable, kinds: int, copies: int) -> float:
    """The chance that the next seat holds any of some kinds, of which the pool has ``copies``."""
    ways = rules.ways[odds.next_free]
    return 1.0 if kinds & odds.next_promised else 1.0 - ways[odds.pool - copies] / ways[odds.pool]


@kernel
def rivals_hold(odds: Odds, kind: int) -> float:
    """The chance that a seat of another side holds a card of a kind."""
    if has(odds.rivals_promised, kind):
        return 1.0
    none = 1.0
    for copy in range(odds.copies[kind]):
        none *= max(odds.pool - odds.rivals_free - copy, 0) / (odds.pool - copy)
    return 1.0 - none
