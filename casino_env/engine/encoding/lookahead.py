"""What unseen cards, and the mover's own, could do to the table that its move leaves.

Chances take every deal of the unseen cards as equally likely, apart from promised cards.
``known`` is the mover's ``Knowledge``, and ``informed`` also supposes that the next seat holds no
kind that it has passed. ``capturing`` and ``clearing`` are sets of kinds, and ``worths`` and
``captured`` are arrays by kind, all as ``foresee`` gives them.
"""

from typing import Annotated, Protocol

import numpy as np

from casino_env.engine.compiler.bits import (
    NOT_ZERO,
    bit,
    choose,
    count,
    has,
    lowest,
    without_lowest,
)
from casino_env.engine.compiler.jit import inlined, kernel
from casino_env.engine.compiler.lanes import (
    WIDTH,
    Lanes,
    all_lanes,
    bits_of,
    counts_in,
    dot,
    greatest,
    lane_numbers,
    lanes_from,
    store,
    sum_of,
    where,
)
from casino_env.engine.compiler.structs import Int64, copy_struct, scratch, struct_type
from casino_env.engine.encoding.fields import IN_ROW, MAX_COUNT, WORTH_UNIT
from casino_env.engine.game.capture_estimates import KINDS, by_kind, foresee
from casino_env.engine.game.dealing import hand_size_from, next_seat
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, worth_by_kind, worth_of
from casino_env.engine.game.scoring import cards_in_hands, sweep_counts_at
from casino_env.engine.game.state import State, cards_of, is_multiple, owner_of, value_of
from casino_env.support.checks import Array

# Three counts of cards share one number, a byte each, so that one addition adds all three.
_POOL_SHIFT = 0
_INFORMED_SHIFT = 8  # the cards in the informed pool
_UNSEEN_SHIFT = 16
_BYTE = 0xFF

_SMALL_HAND = 5  # the orders in which so many cards can be drawn fit into a lane
_LANE_BITS = 4  # room for a lane's number
_CAPTURE_RISK, _SWEEP_RISK, _EXPECTED_LOSS = range(3)  # places in the field `informed`


class Knowledge(Protocol):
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


spare_knowledge = scratch(struct_type(Knowledge), 1)


@inlined
def among(kinds: int) -> Lanes:
    """Which lanes stand for some kinds. Lane 0 is kind 1."""
    return kinds & (bit(1) << lane_numbers())


@kernel
def kinds_promised(state: State, rules: RuleTable, seat: int) -> int:
    """The kinds that a seat is sure to hold. A value that several kinds have tells of none."""
    kinds = state.promised[seat]
    paired = state.promised[seat] & rules.paired_values
    kinds ^= paired
    while paired:
        kinds |= bit(rules.backing_kind[lowest(paired)]) & NOT_ZERO
        paired = without_lowest(paired)
    return int(kinds)


@kernel
def count_unseen(known: Knowledge, state: State, rules: RuleTable) -> None:
    """Fill in what the mover knows."""
    seat = state.to_move
    known.seat = seat
    unseen = unseen_by(state, seat)
    known.unseen = unseen
    known.copies[0] = 0
    cards = counts_in(rules.in_hand, 1, unseen)
    store(known.cards, 1, cards)
    store(known.copies, 1, cards)
    store(known.card_worth, 1, worth_by_kind(rules, unseen) // where(cards, cards, 1))
    following = next_seat(rules, seat)
    # If the next seat's hand is empty, new hands are dealt before it moves.
    dealt = 0 if state.hands[following] else hand_size_from(rules, count(state.stock))
    known.pool = count(unseen)
    known.rivals_free = known.rivals_promised = 0
    for other in range(rules.players):
        promised = 0 if other == seat else kinds_promised(state, rules, other)
        if rules.side_of[other] != rules.side_of[seat]:
            known.rivals_free += dealt + count(state.hands[other]) - count(promised)
            known.rivals_promised |= promised
        known.pool -= count(promised)
        while promised:
            known.copies[lowest(promised)] -= 1
            promised = without_lowest(promised)
    known.next_promised = kinds_promised(state, rules, following)
    known.next_free = dealt + count(state.hands[following]) - count(known.next_promised)
    undealt = count(state.stock)
    held = cards_in_hands(state) - 1
    known.next_sweep_counts = sweep_counts_at(
        state, rules, undealt - dealt * rules.players, held + dealt * rules.players
    )


@kernel
def rule_out_passed(informed: Knowledge, known: Knowledge, passed: int) -> None:
    """The same knowledge, supposing that the next seat holds no kind that it has ``passed``."""
    copy_struct(informed, known)
    copies = where(among(passed), 0, lanes_from(known.copies, 1))
    if sum_of(copies) >= known.next_free:
        store(informed.copies, 1, copies)
        informed.pool = sum_of(copies)


@kernel
def next_holds(known: Knowledge, rules: RuleTable, kinds: int, copies: int) -> float:
    """The chance that the next seat holds any of some kinds, of which the pool has ``copies``."""
    ways = rules.ways[known.next_free]
    if kinds & known.next_promised:
        return 1.0
    holds_none: float = ways[known.pool - copies] / ways[known.pool]
    return 1.0 - holds_none


@kernel
def rivals_hold(known: Knowledge, kind: int) -> float:
    """The chance that a seat of another side holds a card of a kind."""
    if has(known.rivals_promised, kind):
        return 1.0
    none = 1.0
    for copy in range(known.copies[kind]):
        none *= max(known.pool - known.rivals_free - copy, 0) / (known.pool - copy)
    return 1.0 - none


@kernel
def observed_worth(worth: float) -> int:
    """A worth in the observation's units, rounded."""
    return min(int(worth / WORTH_UNIT + 0.5), MAX_COUNT)


@kernel
def percent(chance: float) -> int:
    return int(100 * chance + 0.5)


@inlined
def expected_loss(known: Knowledge, rules: RuleTable, losses: Lanes, above: Lanes) -> float:
    """The mean, over the next seat's possible hands, of the worth of its richest capture.

    By kind, ``losses`` is its capture's worth, and ``above`` how many cards have a richer one.
    """
    # A kind's capture is the richest in those hands that hold it and no kind ranked above it.
    within = known.pool - above
    without = within - lanes_from(known.copies, 1)
    drawn = known.next_free
    if drawn <= _SMALL_HAND:  # counting the orders of drawing, in all lanes at once, is quicker
        orders_within = orders_without = all_lanes(1)
        all_orders = 1
        for before in range(drawn):
            orders_within = orders_within * (within - before)
            orders_without = orders_without * (without - before)
            all_orders *= known.pool - before
        return float(dot(orders_within - orders_without, losses) / all_orders)
    ways = rules.ways[drawn]
    total = 0
    for lane in range(WIDTH):
        total += losses[lane] * (ways[within[lane]] - ways[without[lane]])
    return float(total / ways[known.pool])


@inlined
def write_threats(
    row: Array,
    known: Knowledge,
    informed: Knowledge,
    rules: RuleTable,
    worths: Array,
    capturing: int,
    clearing: int,
) -> None:
    """What the next seat could capture."""
    sweep = POINT_WORTH * rules.sweep_points if known.next_sweep_counts else 0
    captures = among(capturing)
    clears = among(clearing)
    cards = lanes_from(known.cards, 1)
    losses = lanes_from(worths, 1) + lanes_from(known.card_worth, 1) + where(clears, sweep, 0)
    losses = where(captures, losses, 0)
    in_pool = lanes_from(known.copies, 1)
    in_informed_pool = lanes_from(informed.copies, 1)
    counts = in_pool | (in_informed_pool << _INFORMED_SHIFT) | (cards << _UNSEEN_SHIFT)
    capturers = sum_of(where(captures, counts, 0))
    clearers = sum_of(where(clears, counts, 0))
    # Rank the kinds by their losses, with no ties, and count the cards ranked above each.
    keys = (losses << _LANE_BITS) | lane_numbers()
    above = all_lanes(0)
    for other in range(WIDTH):
        above = above + where(keys[other] > keys, counts[other], 0)
    row[IN_ROW.capturers] = capturers >> _UNSEEN_SHIFT
    row[IN_ROW.sweepers] = clearers >> _UNSEEN_SHIFT
    row[IN_ROW.worst_loss] = observed_worth(float(greatest(where(cards, losses, 0))))
    certain = 0
    if known.next_promised:  # such a card is held, so others count only by what they would add
        certain = greatest(where(among(known.next_promised), losses, 0))
        losses = where(losses > certain, losses - certain, 0)
    if not known.next_sweep_counts:
        clearing = 0
        clearers = 0
    for shift in (_POOL_SHIFT, _INFORMED_SHIFT):
        is_informed = shift != _POOL_SHIFT
        supposed = informed if is_informed else known
        if not is_informed or informed.pool != known.pool:  # or else the figures stay as they are
            capturing_copies = (capturers >> shift) & _BYTE
            capture_risk = percent(next_holds(supposed, rules, capturing, capturing_copies))
            clearing_copies = (clearers >> shift) & _BYTE
            sweep_risk = percent(next_holds(supposed, rules, clearing, clearing_copies))
            further = expected_loss(supposed, rules, losses, (above >> shift) & _BYTE)
            expected = observed_worth(certain + further)
        if is_informed:
            row[IN_ROW.informed + _CAPTURE_RISK] = capture_risk
            row[IN_ROW.informed + _SWEEP_RISK] = sweep_risk
            row[IN_ROW.informed + _EXPECTED_LOSS] = expected
        else:
            row[IN_ROW.capture_risk] = capture_risk
            row[IN_ROW.sweep_risk] = sweep_risk
            row[IN_ROW.expected_loss] = expected


@inlined
def write_prospects(
    row: Array,
    informed: Knowledge,
    after: State,
    rules: RuleTable,
    worths: Array,
    captured: Array,
    capturing: int,
    clearing: int,
) -> None:
    """What the rest of the hand could capture."""
    hand = after.hands[informed.seat]
    capturers = 0
    clears = 0
    best = 0
    best_cards = 0
    points = 0
    helpers = 0
    while hand:
        card = lowest(hand)
        hand = without_lowest(hand)
        kind = rules.hand_kind[card]
        card_points = rules.worth[card] // POINT_WORTH
        captures = has(capturing, kind)
        capturers += captures
        clears |= has(clearing, kind)
        points += captures * card_points
        worth = captures * (worths[kind] + rules.worth[card])
        best_cards = choose(worth > best, captured[kind], best_cards)
        best = max(best, worth)
        if card_points and not captures:  # which cards, once trailed, would let it capture?
            sums = subset_sums(rules, after.loose) if has(rules.valued, card) else 1
            lacking = kind - 1 - lane_numbers()  # beside a trailed card of each kind
            frees = where(lacking > -1, (all_lanes(sums) >> lacking) & 1, 0)
            helpers += card_points * sum_of(frees * counts_in(rules.on_table, 1, informed.unseen))
    row[IN_ROW.own_capturers] = capturers
    row[IN_ROW.own_sweep] = clears
    # The best capture survives unless the next seat holds a kind that takes one of its cards.
    spoilers = where(counts_in(captured, 1, best_cards), among(capturing), 0)
    copies = sum_of(where(spoilers, lanes_from(informed.copies, 1), 0))
    spoiling_kinds = bits_of(spoilers) << 1  # lane 0 is kind 1
    survival = 1.0 - next_holds(informed, rules, spoiling_kinds, copies)
    row[IN_ROW.own_best] = observed_worth(float(best))
    row[IN_ROW.own_kept] = observed_worth(best * survival)
    row[IN_ROW.own_points] = min(points, MAX_COUNT)
    row[IN_ROW.own_helpers] = min(helpers, MAX_COUNT)


@kernel
def write_build_risks(row: Array, known: Knowledge, after: State, rules: RuleTable) -> None:
    """What other sides could do to the builds of the mover's side."""
    risk = 0.0
    loss = 0.0
    unraised = 1.0
    for index in range(after.build_count):
        build = after.builds[index]
        if rules.side_of[owner_of(build)] == rules.side_of[known.seat]:
            chance = rivals_hold(known, rules.backing_kind[value_of(build)])
            risk = max(risk, chance)
            loss += chance * worth_of(rules, cards_of(build))
            if not is_multiple(build) and known.next_free + count(known.next_promised) > 1:
                for raised in range(value_of(build) + 1, rules.top_value + 1):
                    added = raised - value_of(build)
                    backing = rules.backing_kind[raised]
                    played = next_holds(known, rules, bit(added), known.copies[added])
                    backed = next_holds(known, rules, bit(backing), known.copies[backing])
                    unraised *= 1.0 - played * backed
    row[IN_ROW.build_risk] = percent(risk)
    row[IN_ROW.build_loss] = observed_worth(loss)
    row[IN_ROW.raise_risk] = percent(1.0 - unraised)


@inlined
def write_lookahead(
    row: Array, known: Knowledge, informed: Knowledge, after: State, rules: RuleTable
) -> None:
    """Fill in the lookahead of the move that led to ``after``."""
    worths = by_kind()
    captured = by_kind()
    capturing, clearing = foresee(worths, captured, after, rules)
    write_threats(row, known, informed, rules, worths, capturing, clearing)
    write_prospects(row, informed, after, rules, worths, captured, capturing, clearing)
    if after.built:
        write_build_risks(row, known, after, rules)
