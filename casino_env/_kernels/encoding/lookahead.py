"""What unseen cards, and the mover's own, could do to the table that its move leaves."""

from typing import Any

import numpy as np

from casino_env._kernels.compiler.bits import (
    below,
    bit,
    choose,
    count,
    has,
    highest,
    lowest,
    scratch,
    shift_left,
)
from casino_env._kernels.compiler.jit import inlined, kernel
from casino_env._kernels.encoding.fields import IN_ROW, MAX_COUNT, WORTH_UNIT
from casino_env._kernels.encoding.odds import KINDS, Odds, next_holds, rivals_hold
from casino_env._kernels.game.builds import values_built
from casino_env._kernels.game.groups import splits, subset_sums
from casino_env._kernels.game.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env._kernels.game.state import State, cards_of, is_multiple, owner_of, value_of
from casino_env._support.arrays import Array
from casino_env.rules import MAX_BUILD_VALUE, MAX_VALUE

_PARTIAL_SUMS = 96  # the most sets of table cards that an estimate goes on adding cards to
_TOO_HIGH = KINDS  # a spare place for sums that no card takes, so that loops need no branch
_narrow: Any = np.int32
# Captures are ranked by a key: their worth, with their kind in the five bits below it.
_HIGHEST_KEY = _narrow(2**25)  # worth is cut off here, far beyond what is observed, so that it fits
by_kind = scratch("i8", KINDS + 1)
_ranks, _places = scratch("i4", KINDS), scratch("u4", KINDS)
_partials = scratch("i8", _PARTIAL_SUMS + 1)


@inlined
def estimate_takes(takes: Array, taken: Array, state: State, rules: RuleTable) -> tuple[int, int]:
    """Fill in each kind's capture and its worth. Give the kinds that have one, and the loose total.

    Groups are joined as they are met, in bounded time: a legal capture, not always the richest.
    """
    # Each set of cards has a tag, which holds its worth above six bits for the sum of its values.
    sets, tags = _partials(), _partials()
    for kind in range(KINDS + 1):
        takes[kind] = taken[kind] = 0
    sets[0] = tags[0] = table_total = 0
    size, sums, cards = 1, 1, state.loose & rules.valued
    while cards:
        card = highest(cards)
        cards ^= bit(card)
        value = rules.table_value[card]
        sums |= shift_left(sums, value)
        table_total += value
        tag = rules.worth[card] << 6 | value
        for index in range(size):
            group = sets[size] = sets[index] | bit(card)
            joined = tags[size] = tags[index] + tag
            total, worth = min(joined & 63, _TOO_HIGH), joined >> 6
            size += (total < MAX_VALUE) & (size < _PARTIAL_SUMS)
            held, held_worth = taken[total], takes[total]
            apart = held & group == 0
            group, worth = group | choose(apart, held, 0), worth + choose(apart, held_worth, 0)
            taken[total] = choose(worth > held_worth, group, held)
            takes[total] = max(worth, held_worth)
    kinds = sums & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kind, worth = rules.table_kind[lowest(faces)], rules.worth[lowest(faces)]
        taken[kind] = taken[kind] * has(kinds, kind) | faces & -faces
        faces &= faces - 1
        before = takes[kind] * has(kinds, kind)
        takes[kind] = max(before, worth) if rules.one_face else before + worth
        kinds |= bit(kind)
    for index in range(state.build_count):
        build = state.builds[index]
        takes[value_of(build)] += worth_of(rules, cards_of(build))
        taken[value_of(build)] |= cards_of(build)
        kinds |= bit(value_of(build)) & rules.hand_values
    return kinds, table_total


@inlined
def clearing_kinds(state: State, rules: RuleTable, capturing: int, total: int) -> int:
    """Those of the ``capturing`` kinds that could take the whole table."""
    loose, built = state.loose, values_built(state, False)
    if loose & ~rules.valued:
        kind = rules.table_kind[highest(loose & ~rules.valued)]
        alone = not built and not loose & ~rules.on_table[kind]
        return bit(kind) if alone and not (rules.one_face and count(loose) > 1) else 0
    if built:
        capturing &= built if count(built) == 1 else 0
    kinds = 0
    if total < len(rules.divisors):
        capturing &= rules.divisors[total]
    while capturing:
        kind = lowest(capturing)
        capturing &= capturing - 1
        if kind == total or (not loose & ~rules.at_most[kind] and splits(rules, loose, kind)):
            kinds |= bit(kind)
    return kinds


@kernel
def observed_worth(worth: float) -> int:
    return min(int(worth / WORTH_UNIT + 0.5), MAX_COUNT)


@kernel
def percent(chance: float) -> int:
    return int(100 * chance + 0.5)


@inlined
def expected_loss(odds: Odds, rules: RuleTable, losses: Array, above: Array, shift: int) -> int:
    """The sum, over the next seat's possible hands, of the worth of its richest capture.

    By kind, ``losses`` is its capture's worth, and the byte of ``above`` at ``shift`` is how many
    cards have a richer capture.
    """
    ways, without, within, total = rules.ways[odds.next_free], _places(), _places(), 0
    # A kind's capture is the richest in those hands that hold it and no kind ranked above it.
    for kind in range(1, KINDS):
        others = odds.pool - (above[kind] >> shift & 255)
        within[kind], without[kind] = others & 63, others - odds.copies[kind] & 63
    for kind in range(1, KINDS):
        total += (ways[within[kind]] - ways[without[kind]]) * losses[kind]
    return total


@inlined
def write_threats(
    row: Array, odds: Odds, informed: Odds, rules: RuleTable,
    takes: Array, capturing: int, clearing: int,
) -> None:  # fmt: skip
    """What the next seat could capture."""
    sweep = POINT_WORTH * rules.sweep_points if odds.next_sweep_counts else 0
    losses, keys, counts, above = _ranks(), _ranks(), _ranks(), _ranks()
    capturers = sweepers = worst = _narrow(0)
    # These loops have a fixed length, no branch and 32-bit numbers, so that they run on vectors.
    # Three counts share one number, a byte each: cards in the pool, those in the informed pool,
    # and all unseen ones. So one addition counts all three.
    for kind in range(1, KINDS):
        captures, clears = _narrow(capturing) & bit(kind), _narrow(clearing) & bit(kind)
        loss = takes[kind] + odds.card_worth[kind] + choose(clears, sweep, 0)
        losses[kind] = choose(captures, loss, 0)
        keys[kind], above[kind] = min(losses[kind], _HIGHEST_KEY) << 5 | kind, 0
        counts[kind] = odds.copies[kind] | informed.copies[kind] << 8 | odds.cards[kind] << 16
        capturers = _narrow(capturers + choose(captures, counts[kind], 0))
        sweepers = _narrow(sweepers + choose(clears, counts[kind], 0))
        worst = max(worst, _narrow(choose(odds.cards[kind], losses[kind], 0)))
    for other in range(1, KINDS):
        key, copies = keys[other], counts[other]
        for kind in range(1, KINDS):
            above[kind] += choose(key > keys[kind], copies, 0)
    # A promised card is held for certain, so other cards count only by what they would add.
    certain, promised = 0, odds.next_promised
    while promised:
        certain, promised = max(certain, losses[lowest(promised)]), promised & promised - 1
    if certain:
        for kind in range(1, KINDS):
            losses[kind] = max(losses[kind] - certain, 0)
    row[IN_ROW.capturers], row[IN_ROW.sweepers] = capturers >> 16, sweepers >> 16
    row[IN_ROW.worst_loss] = observed_worth(float(worst))
    if not odds.next_sweep_counts:
        clearing, sweepers = 0, _narrow(0)
    for shift in (0, 8):  # the byte of the plain odds, and then that of the informed ones
        known = informed if shift else odds
        if not shift or informed.pool != odds.pool:
            capture_risk = percent(next_holds(known, rules, capturing, capturers >> shift & 255))
            sweep_risk = percent(next_holds(known, rules, clearing, sweepers >> shift & 255))
            total = expected_loss(known, rules, losses, above, shift)
            expected = observed_worth(certain + total / rules.ways[known.next_free, known.pool])
        if shift:
            row[IN_ROW.informed], row[IN_ROW.informed + 1] = capture_risk, sweep_risk
            row[IN_ROW.informed + 2] = expected
        else:
            row[IN_ROW.capture_risk], row[IN_ROW.sweep_risk] = capture_risk, sweep_risk
            row[IN_ROW.expected_loss] = expected


@inlined
def write_prospects(
    row: Array, informed: Odds, after: State, rules: RuleTable,
    takes: Array, taken: Array, capturing: int, clearing: int,
) -> None:  # fmt: skip
    """What the rest of the hand could capture."""
    hand = after.hands[informed.seat]
    capturers = clears = best = best_cards = points = helpers = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        kind, card_points = rules.hand_kind[card], rules.worth[card] // POINT_WORTH
        captures = has(capturing, kind)
        capturers += captures
        clears |= has(clearing, kind)
        points += captures * card_points
        worth = captures * (takes[kind] + rules.worth[card])
        best, best_cards = max(best, worth), choose(worth > best, taken[kind], best_cards)
        if card_points and not captures:  # which cards, once trailed, would let it capture?
            freeing, sums = 0, 1
            if has(rules.valued, card):
                sums = subset_sums(rules, after.loose) & below(kind)
            while sums:
                freeing |= rules.on_table[kind - lowest(sums)]
                sums &= sums - 1
            helpers += card_points * count(freeing & informed.unseen)
    row[IN_ROW.own_capturers], row[IN_ROW.own_sweep] = capturers, clears
    spoiling = copies = 0
    for kind in range(1, KINDS):
        spoils = choose(taken[kind] & best_cards, capturing & bit(kind), 0)
        spoiling |= spoils
        copies += choose(spoils, informed.copies[kind], 0)
    lasts = 1.0 - next_holds(informed, rules, spoiling, copies)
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
            chance = rivals_hold(odds, value_of(build))
            risk = max(risk, chance)
            loss += chance * worth_of(rules, cards_of(build))
            if not is_multiple(build) and odds.next_free + count(odds.next_promised) > 1:
                for raised in range(value_of(build) + 1, MAX_BUILD_VALUE + 1):
                    added = raised - value_of(build)
                    played = next_holds(odds, rules, bit(added), odds.copies[added])
                    unraised *= 1.0 - played * next_holds(
                        odds, rules, bit(raised), odds.copies[raised]
                    )
    row[IN_ROW.build_risk] = percent(risk)
    row[IN_ROW.build_loss] = observed_worth(loss)
    row[IN_ROW.raise_risk] = percent(1.0 - unraised)


@kernel
def write_lookahead(row: Array, odds: Odds, informed: Odds, after: State, rules: RuleTable) -> None:
    """Fill in the lookahead of the move that led to ``after``."""
    takes, taken = by_kind(), by_kind()
    capturing, total = estimate_takes(takes, taken, after, rules)
    clearing = clearing_kinds(after, rules, capturing, total)
    write_threats(row, odds, informed, rules, takes, capturing, clearing)
    write_prospects(row, informed, after, rules, takes, taken, capturing, clearing)
    if after.built:
        write_build_risks(row, odds, after, rules)
