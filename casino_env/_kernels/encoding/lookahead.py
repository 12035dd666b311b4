"""What unseen cards, and the mover's own, could do to the table that its move leaves."""

from casino_env._kernels.compiler.bits import below, bit, choose, count, has, lowest
from casino_env._kernels.compiler.jit import inlined, kernel
from casino_env._kernels.compiler.lanes import (
    WIDTH,
    Lanes,
    all_lanes,
    bits_of,
    counts_in,
    greatest,
    lane_numbers,
    lanes_from,
    sum_of,
    weighed,
    where,
)
from casino_env._kernels.encoding.fields import IN_ROW, MAX_COUNT, WORTH_UNIT
from casino_env._kernels.encoding.odds import Odds, among, next_holds, rivals_hold
from casino_env._kernels.game.groups import subset_sums
from casino_env._kernels.game.reach import by_kind, foresee
from casino_env._kernels.game.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env._kernels.game.state import State, cards_of, is_multiple, owner_of, value_of
from casino_env._support.arrays import Array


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
    ways, within = rules.ways[odds.next_free], odds.pool - above
    without = within - lanes_from(odds.copies, 1)
    return weighed(ways, within, losses) - weighed(ways, without, losses)


@inlined
def write_threats(
    row: Array, odds: Odds, informed: Odds, rules: RuleTable,
    takes: Array, capturing: int, clearing: int,
) -> None:  # fmt: skip
    """What the next seat could capture."""
    sweep = POINT_WORTH * rules.sweep_points if odds.next_sweep_counts else 0
    captures, clears, cards = among(capturing), among(clearing), lanes_from(odds.cards, 1)
    losses = lanes_from(takes, 1) + lanes_from(odds.card_worth, 1) + where(clears, sweep, 0)
    losses = where(captures, losses, 0)
    # Three counts share one number, a byte each: cards in the pool, those in the informed pool,
    # and all unseen ones. So one addition counts all three.
    counts = lanes_from(odds.copies, 1) | lanes_from(informed.copies, 1) << 8 | cards << 16
    capturers, sweepers = sum_of(where(captures, counts, 0)), sum_of(where(clears, counts, 0))
    keys, above = losses << 4 | lane_numbers(), all_lanes(0)
    for other in range(WIDTH):
        above = above + where(keys[other] > keys, counts[other], 0)
    row[IN_ROW.capturers], row[IN_ROW.sweepers] = capturers >> 16, sweepers >> 16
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
            capture_risk = percent(next_holds(known, rules, capturing, capturers >> shift & 255))
            sweep_risk = percent(next_holds(known, rules, clearing, sweepers >> shift & 255))
            total = expected_loss(known, rules, losses, above >> shift & 255)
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
                    added, backing = raised - value_of(build), rules.backing_kind[raised]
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
    takes, taken = by_kind(), by_kind()
    capturing, clearing = foresee(takes, taken, after, rules)
    write_threats(row, odds, informed, rules, takes, capturing, clearing)
    write_prospects(row, informed, after, rules, takes, taken, capturing, clearing)
    if after.built:
        write_build_risks(row, odds, after, rules)
