"""What unseen cards, and the mover's own, could do to the table that its move leaves.

Chances take every deal of the unseen cards as equally likely, apart from promised cards.
"""

from typing import Annotated, Protocol

import numpy as np

from casino_env.engine.compiler.bits import below, bit, choose, count, has, lowest
from casino_env.engine.compiler.jit import inlined, kernel
from casino_env.engine.compiler.lanes import (
    WIDTH,
    Lanes,
    all_lanes,
    bits_of,
    counts_in,
    greatest,
    lane_numbers,
    lanes_from,
    store,
    sum_of,
    weighed,
    where,
)
from casino_env.engine.compiler.structs import Int64, copy_struct, scratch, struct_type
from casino_env.engine.encoding.fields import IN_ROW, MAX_COUNT, WORTH_UNIT
from casino_env.engine.game.capture_estimates import KINDS, by_kind, foresee
from casino_env.engine.game.dealing import next_seat, share
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, worth_by_kind, worth_of
from casino_env.engine.game.scoring import cards_in_hands, sweep_counts_at
from casino_env.engine.game.state import State, cards_of, is_multiple, owner_of, value_of
from casino_env.support.checks import Array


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
    return kinds & (2 << lane_numbers())


@kernel
def kinds_promised(state: State, rules: RuleTable, seat: int) -> int:
    """The kinds that a seat is sure to hold. A value that several kinds have tells of none."""
    kinds = state.promised[seat]
    paired = state.promised[seat] & rules.paired_values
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
    undealt = count(state.stock)
    held = cards_in_hands(state) - 1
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


@kernel
def observed_worth(worth: float) -> int:
    return min(int(worth / WORTH_UNIT + 0.5), MAX_COUNT)


@kernel
def percent(chance: float) -> int:
    return int(100 * chance + 0.5)


@inlined
def expected_loss(odds: Odds, rules: RuleTable, losses: Lanes, above: Lanes) -> int:
    """The sum, over the next seat's possible hands, of the worth of its richest capture.

    By kind, ``losses`` is its capture's worth, and ``above`` how many cards have a richer one.
    """
    # A kind's capture is the richest in those hands that hold it and no kind ranked above it.
    ways = rules.ways[odds.next_free]
    within = odds.pool - above
    without = within - lanes_from(odds.copies, 1)
    return weighed(ways, within, losses) - weighed(ways, without, losses)


@inlined
def write_threats(
    row: Array,
    odds: Odds,
    informed: Odds,
    rules: RuleTable,
    takes: Array,
    capturing: int,
    clearing: int,
) -> None:
    """What the next seat could capture."""
    sweep = POINT_WORTH * rules.sweep_points if odds.next_sweep_counts else 0
    captures = among(capturing)
    clears = among(clearing)
    cards = lanes_from(odds.cards, 1)
    losses = lanes_from(takes, 1) + lanes_from(odds.card_worth, 1) + where(clears, sweep, 0)
    losses = where(captures, losses, 0)
    # Three counts share one number, a byte each: cards in the pool, those in the informed pool,
    # and all unseen ones. So one addition counts all three.
    counts = lanes_from(odds.copies, 1) | (lanes_from(informed.copies, 1) << 8) | (cards << 16)
    capturers = sum_of(where(captures, counts, 0))
    sweepers = sum_of(where(clears, counts, 0))
    keys = (losses << 4) | lane_numbers()
    above = all_lanes(0)
    for other in range(WIDTH):
        above = above + where(keys[other] > keys, counts[other], 0)
    row[IN_ROW.capturers] = capturers >> 16
    row[IN_ROW.sweepers] = sweepers >> 16
    row[IN_ROW.worst_loss] = observed_worth(float(greatest(where(cards, losses, 0))))
    certain = 0
    if odds.next_promised:  # such a card is held, so others count only by what they would add
        certain = greatest(where(among(odds.next_promised), losses, 0))
        losses = where(losses > certain, losses - certain, 0)
    if not odds.next_sweep_counts:
        clearing = sweepers = 0
    for shift in (0, 8):  # the byte of the plain odds, and then that of the informed ones
        known = informed if shift else odds
        if not shift or informed.pool != odds.pool:
            capture_risk = percent(next_holds(known, rules, capturing, (capturers >> shift) & 255))
            sweep_risk = percent(next_holds(known, rules, clearing, (sweepers >> shift) & 255))
            total = expected_loss(known, rules, losses, (above >> shift) & 255)
            expected = observed_worth(certain + total / rules.ways[known.next_free, known.pool])
        if shift:
            row[IN_ROW.informed] = capture_risk
            row[IN_ROW.informed + 1] = sweep_risk
            row[IN_ROW.informed + 2] = expected
        else:
            row[IN_ROW.capture_risk] = capture_risk
            row[IN_ROW.sweep_risk] = sweep_risk
            row[IN_ROW.expected_loss] = expected


@inlined
def write_prospects(
    row: Array,
    informed: Odds,
    after: State,
    rules: RuleTable,
    takes: Array,
    taken: Array,
    capturing: int,
    clearing: int,
) -> None:
    """What the rest of the hand could capture."""
    hand = after.hands[informed.seat]
    capturers = clears = best = best_cards = points = helpers = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        kind = rules.hand_kind[card]
        card_points = rules.worth[card] // POINT_WORTH
        captures = has(capturing, kind)
        capturers += captures
        clears |= has(clearing, kind)
        points += captures * card_points
        worth = captures * (takes[kind] + rules.worth[card])
        best, best_cards = max(best, worth), choose(worth > best, taken[kind], best_cards)
        if card_points and not captures:  # which cards, once trailed, would let it capture?
            freeing = 0
            sums = 1
            if has(rules.valued, card):
                sums = subset_sums(rules, after.loose) & below(kind)
            while sums:
                freeing |= rules.on_table[kind - lowest(sums)]
                sums &= sums - 1
            helpers += card_points * count(freeing & informed.unseen)
    row[IN_ROW.own_capturers] = capturers
    row[IN_ROW.own_sweep] = clears
    spoils = where(counts_in(taken, 1, best_cards), among(capturing), 0)
    copies = sum_of(where(spoils, lanes_from(informed.copies, 1), 0))
    lasts = 1.0 - next_holds(informed, rules, bits_of(spoils) << 1, copies)
    row[IN_ROW.own_best] = observed_worth(float(best))
    row[IN_ROW.own_kept] = observed_worth(best * lasts)
    row[IN_ROW.own_points] = min(points, MAX_COUNT)
    row[IN_ROW.own_helpers] = min(helpers, MAX_COUNT)


@kernel
def write_build_risks(row: Array, odds: Odds, after: State, rules: RuleTable) -> None:
    risk = loss = 0.0
    unraised = 1.0
    for index in range(after.build_count):
        build = after.builds[index]
        if rules.side_of[owner_of(build)] == rules.side_of[odds.seat]:
            chance = rivals_hold(odds, rules.backing_kind[value_of(build)])
            risk = max(risk, chance)
            loss += chance * worth_of(rules, cards_of(build))
            if not is_multiple(build) and odds.next_free + count(odds.next_promised) > 1:
                for raised in range(value_of(build) + 1, rules.top_value + 1):
                    added = raised - value_of(build)
                    backing = rules.backing_kind[raised]
                    played = next_holds(odds, rules, bit(added), odds.copies[added])
                    unraised *= 1.0 - played * next_holds(
                        odds, rules, bit(backing), odds.copies[backing]
                    )
    row[IN_ROW.build_risk] = percent(risk)
    row[IN_ROW.build_loss] = observed_worth(loss)
    row[IN_ROW.raise_risk] = percent(1.0 - unraised)


@kernel
def write_lookahead(row: Array, odds: Odds, informed: Odds, after: State, rules: RuleTable) -> None:
    """Fill in the lookahead of the move that led to ``after``."""
    takes = by_kind()
    taken = by_kind()
    capturing, clearing = foresee(takes, taken, after, rules)
    write_threats(row, odds, informed, rules, takes, capturing, clearing)
    write_prospects(row, informed, after, rules, takes, taken, capturing, clearing)
    if after.built:
        write_build_risks(row, odds, after, rules)
