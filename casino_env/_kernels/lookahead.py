"""What the cards that a seat cannot see could do to the table that its move leaves.

Chances take every deal of the unseen cards as equally likely, apart from promised cards.
"""

from typing import Any, TypeAlias

from casino_env._kernels.bits import bit, choose, count, has, highest, lowest, scratch, shift_left
from casino_env._kernels.builds import values_built
from casino_env._kernels.dealing import next_seat, share
from casino_env._kernels.fields import IN_ROW, MAX_COUNT, WORTH_UNIT
from casino_env._kernels.groups import splits
from casino_env._kernels.hidden import unseen_by
from casino_env._kernels.jit import kernel
from casino_env._kernels.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env._kernels.scoring import sweep_counts
from casino_env._kernels.state import (
    Array,
    State,
    cards_of,
    is_multiple,
    owner_of,
    record,
    value_of,
)
from casino_env.rules import MAX_BUILD_VALUE, MAX_VALUE

Odds: TypeAlias = Any
"""A record of ``ODDS``: what the mover knows of other hands. The same for all of its moves."""

KINDS = MAX_VALUE + 1
ODDS = record(
    ("seat", "i8"),
    ("unseen", "i8"),
    ("pool", "i8"),  # unseen cards that nobody has promised
    ("next_free", "i8"),  # how many of them the next seat holds
    ("rivals_free", "i8"),  # and all other sides' seats
    ("next_promised", "i8"),
    ("rivals_promised", "i8"),
    ("next_sweep_counts", "i8"),
    ("cards", "i4", KINDS),  # unseen, by kind
    ("copies", "i4", KINDS),  # those of them in the pool
    ("card_worth", "i4", KINDS),  # of an unseen card, on average
)
spare_odds = scratch(ODDS, 1)

_PARTIAL_SUMS = 96
_TOO_HIGH = KINDS  # a spare place for sums that no card takes, so that loops need no branch
_by_kind = scratch("i8", KINDS + 1)
_ranks = scratch("i4", KINDS)
_partials = scratch("i8", _PARTIAL_SUMS + 1)


@kernel
def count_unseen(odds: Odds, state: State, rules: RuleTable) -> None:
    seat = odds.seat = state.to_move
    unseen = odds.unseen = unseen_by(state, seat)
    odds.copies[0] = 0
    for kind in range(1, KINDS):
        cards = unseen & rules.in_hand[kind]
        odds.cards[kind] = odds.copies[kind] = count(cards)
        odds.card_worth[kind] = worth_of(rules, cards) // count(cards) if cards else 0
    following = next_seat(rules, seat)
    dealt = 0 if state.hands[following] else share(rules, count(state.stock))
    odds.pool = count(unseen)
    odds.rivals_free = odds.rivals_promised = 0
    for other in range(rules.players):
        promised = 0 if other == seat else state.promised[other]
        if rules.side_of[other] != rules.side_of[seat]:
            odds.rivals_free += dealt + count(state.hands[other]) - count(promised)
            odds.rivals_promised |= promised
        odds.pool -= count(promised)
        while promised:
            odds.copies[lowest(promised)] -= 1
            promised &= promised - 1
    odds.next_promised = state.promised[following]
    odds.next_free = dealt + count(state.hands[following]) - count(odds.next_promised)
    final_next = count(state.stock) - dealt * rules.players < rules.players
    odds.next_sweep_counts = sweep_counts(state, rules) and (
        rules.final_deal_sweeps or not final_next
    )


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
def estimate_takes(takes: Array, state: State, rules: RuleTable) -> tuple[int, int]:
    """Fill in the worth that each kind can take. Give the kinds that can, and the loose total.

    Groups are joined as they are met, in bounded time: a legal capture, not always the richest.
    """
    taken, sets, tags = _by_kind(), _partials(), _partials()  # a tag is a worth and a sum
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
        faces &= faces - 1
        before = takes[kind] * has(kinds, kind)
        takes[kind] = max(before, worth) if rules.one_face else before + worth
        kinds |= bit(kind)
    for index in range(state.build_count):
        build = state.builds[index]
        takes[value_of(build)] += worth_of(rules, cards_of(build))
        kinds |= bit(value_of(build)) & rules.hand_values
    return kinds, table_total


@kernel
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


@kernel
def write_threats(
    row: Array, odds: Odds, rules: RuleTable, takes: Array, capturing: int, clearing: int
) -> None:
    """What the next seat could capture."""
    sweeping = clearing if odds.next_sweep_counts else 0
    losses, others = _ranks(), _ranks()
    capturers = sweepers = capturing_copies = sweeping_copies = worst = certain = 0
    # Every loop here has a fixed length and no branch, so that it runs on vectors.
    for kind in range(1, KINDS):
        captures, sweeps = has(capturing, kind), has(sweeping, kind)
        loss = (
            takes[kind]
            + odds.card_worth[kind]
            + choose(sweeps, POINT_WORTH * rules.sweep_points, 0)
        )
        loss = losses[kind] = choose(captures, loss, 0)
        others[kind] = odds.pool
        capturers += choose(captures, odds.cards[kind], 0)
        sweepers += choose(has(clearing, kind), odds.cards[kind], 0)
        capturing_copies += choose(captures, odds.copies[kind], 0)
        sweeping_copies += choose(sweeps, odds.copies[kind], 0)
        worst = max(worst, choose(odds.cards[kind], loss, 0))
        certain = max(certain, choose(has(odds.next_promised, kind), loss, 0))
    # A kind's capture is the richest in those hands that hold it and no kind ranked above it.
    for other in range(1, KINDS):
        for kind in range(1, KINDS):
            above = losses[other] + (other > kind) > losses[kind]
            others[kind] -= choose(above, odds.copies[other], 0)
    ways, expected = rules.ways[odds.next_free], 0
    for kind in range(1, KINDS):
        hands = ways[others[kind] & 63] - ways[others[kind] - odds.copies[kind] & 63]
        expected += hands * max(losses[kind] - certain, 0)
    row[IN_ROW.capturers], row[IN_ROW.sweepers] = capturers, sweepers
    row[IN_ROW.capture_risk] = percent(next_holds(odds, rules, capturing, capturing_copies))
    row[IN_ROW.sweep_risk] = percent(next_holds(odds, rules, sweeping, sweeping_copies))
    row[IN_ROW.expected_loss] = observed_worth(certain + expected / ways[odds.pool])
    row[IN_ROW.worst_loss] = observed_worth(float(worst))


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
def write_lookahead(row: Array, odds: Odds, after: State, rules: RuleTable) -> None:
    """Fill in the lookahead of the move that led to ``after``."""
    takes = _by_kind()
    capturing, total = estimate_takes(takes, after, rules)
    clearing = clearing_kinds(after, rules, capturing, total)
    write_threats(row, odds, rules, takes, capturing, clearing)
    hand = after.hands[odds.seat]
    capturers = clears = best = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        kind = rules.hand_kind[card]
        capturers += has(capturing, kind)
        clears |= has(clearing, kind)
        best = max(best, has(capturing, kind) * (takes[kind] + rules.worth[card]))
    row[IN_ROW.own_capturers], row[IN_ROW.own_sweep] = capturers, clears
    row[IN_ROW.own_best] = observed_worth(float(best))
    if after.built:
        write_build_risks(row, odds, after, rules)
