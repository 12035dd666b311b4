"""What each kind of card could capture from a table, whoever holds it.

For speed this sees all kinds in one pass, rather than asking for each card's ``MoveParts``. So a
new kind of capture is taught here too. It only informs observations and searches: a second value
counts where all cards of the first value have it.

``captures`` and ``worths`` are arrays from ``by_kind``. For each kind they hold the set of table
cards that it would capture, and that set's worth.
"""

from casino_env.engine.compiler.bits import (
    NOT_ZERO,
    below,
    bit,
    choose,
    count,
    has,
    highest,
    lowest,
    only_lowest,
    shift_left,
    without_lowest,
)
from casino_env.engine.compiler.jit import inlined, kernel, rare
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.captures import (
    FEWEST,
    capture_pool,
    next_smallest_group,
    values_within_reach,
)
from casino_env.engine.game.groups import splits, subset_sums
from casino_env.engine.game.rule_table import RuleTable, worth_of
from casino_env.engine.game.state import State, cards_of, value_of, values_built
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array

KINDS = MAX_VALUE + 1
_PARTIAL_SUMS = 95  # the most sets of table cards that an estimate goes on adding cards to
# A set of cards has a *tag*: its worth, above the sum of its values. One addition adds both.
_SUM_BITS = 6
_SUM_MASK = (1 << _SUM_BITS) - 1

# Each sum that is too high for any card has a spare place, so that loops need no branch. With one
# place for them all, each turn of a loop would wait for the one before.
by_kind = scratch("int64", 2 * KINDS)
_partials = scratch("int64", 2 * _PARTIAL_SUMS + 2)  # one card may double the sets


@kernel
def capturing_kinds(state: State, rules: RuleTable) -> int:
    """A bit for each kind of card that could capture."""
    kinds: int = values_within_reach(state, subset_sums(rules, state.loose)) & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kinds |= bit(rules.table_kind[lowest(faces)])
        faces = without_lowest(faces)
    if state.loose & (rules.valued | rules.sweepers):
        kinds |= rules.sweeper_kinds
    return by_second_values(rules, kinds) if rules.paired_values else kinds


@rare
def by_second_values(rules: RuleTable, values: int) -> int:
    """Some values, and the kinds whose second value is among them."""
    kinds = values
    for kind in range(1, KINDS):
        kinds |= shift_left(has(values & NOT_ZERO, rules.second_value[kind]), kind)
    return kinds


@inlined
def foresee(worths: Array, captures: Array, state: State, rules: RuleTable) -> tuple[int, int]:
    """Fill in each kind's capture and its worth. Give the kinds that have one, and that clear."""
    capturing, total = estimate_takes(worths, captures, state, rules)
    clearing = clearing_kinds(state, rules, capturing, total)
    if rules.is_beyond_casino:
        return amend_estimates(worths, captures, state, rules, capturing, clearing, total)
    return capturing, clearing


@inlined
def offer_group(worths: Array, captures: Array, group: int, tag: int, may_join: int) -> None:
    """Join a group to the best capture of its sum so far, or else keep the richer of the two."""
    total = tag & _SUM_MASK
    worth = tag >> _SUM_BITS
    best_worth = worths[total]
    best = captures[total]
    captures[total] = choose(may_join, best | group, choose(worth > best_worth, group, best))
    worths[total] = choose(may_join, best_worth + worth, max(worth, best_worth))


@inlined
def estimate_takes(
    worths: Array, captures: Array, state: State, rules: RuleTable
) -> tuple[int, int]:
    """Fill in each kind's capture and its worth. Give the kinds that have one, and the loose total.

    Groups are joined as they are met, in bounded time: a legal capture, not always the richest.
    """
    sets = _partials()
    tags = _partials()
    for kind in range(2 * KINDS):
        worths[kind] = captures[kind] = 0
    table_total = 0
    size = 0
    sums = 1
    cards = state.loose & rules.valued
    takes_several = rules.takes_one_group == 0
    while cards:
        card = highest(cards)
        cards ^= bit(card)
        value = rules.table_value[card]
        has_partner = (sums & below(KINDS - value) & NOT_ZERO) != 0
        sums |= shift_left(sums, value)
        table_total += value
        tag = (rules.worth[card] << _SUM_BITS) | value
        earlier = choose(has_partner, size, 0)
        sets[size] = bit(card)
        tags[size] = tag
        size += value < MAX_VALUE
        offer_group(worths, captures, bit(card), tag, takes_several)
        for index in range(earlier):
            group = sets[index] | bit(card)
            joined = tags[index] + tag
            sets[size] = group
            tags[size] = joined
            size += (joined & _SUM_MASK) < MAX_VALUE
            is_apart = (captures[joined & _SUM_MASK] & group) == 0
            offer_group(worths, captures, group, joined, is_apart & takes_several)
        size = min(size, _PARTIAL_SUMS)
    kinds = sums & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kind = rules.table_kind[lowest(faces)]
        worth = rules.worth[lowest(faces)]
        captures[kind] = (captures[kind] * has(kinds, kind)) | only_lowest(faces)
        faces = without_lowest(faces)
        before = worths[kind] * has(kinds, kind)
        worths[kind] = max(before, worth) if rules.one_face else before + worth
        kinds |= bit(kind)
    for index in range(state.build_count):
        build = state.builds[index]
        worths[value_of(build)] += worth_of(rules, cards_of(build))
        captures[value_of(build)] |= cards_of(build)
        kinds |= bit(value_of(build)) & rules.hand_values
    return kinds, table_total


@inlined
def clearing_kinds(state: State, rules: RuleTable, capturing: int, total: int) -> int:
    """Those of the ``capturing`` kinds that could take the whole table."""
    loose = state.loose
    built = values_built(state, False)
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
        capturing = without_lowest(capturing)
        too_high = loose & ~rules.at_most[kind]
        if kind == total or (not too_high and splits(rules, loose, kind)):
            kinds |= bit(kind)
    return kinds


@rare
def amend_estimates(
    worths: Array,
    captures: Array,
    state: State,
    rules: RuleTable,
    capturing: int,
    clearing: int,
    total: int,
) -> tuple[int, int]:
    """Allow for narrower pools, single and smallest groups, sweepers and second values."""
    if rules.takes_one_group and not state.loose & ~rules.valued:
        clearing &= bit(min(total, KINDS))
    values = capturing & rules.hand_values
    while values:
        value = lowest(values)
        values = without_lowest(values)
        singles = capture_pool(state, rules, value)
        if singles != state.loose:
            worths[value] = 0
            while singles:
                keep_richer(
                    worths, captures, value, only_lowest(singles), rules.worth[lowest(singles)]
                )
                singles = without_lowest(singles)
        elif rules.capture == FEWEST:
            worths[value] = 0
            group = next_smallest_group(rules, state.loose, value, 0)
            while group:
                keep_richer(worths, captures, value, group, worth_of(rules, group))
                group = next_smallest_group(rules, state.loose, value, group)
    swept = state.loose & (rules.valued | rules.sweepers)
    kinds = rules.sweeper_kinds
    capturing = capturing | (kinds if swept else 0)
    clearing = clearing & ~kinds
    while kinds:
        worths[lowest(kinds)] = worth_of(rules, swept)
        captures[lowest(kinds)] = swept
        kinds = without_lowest(kinds)
    if not rules.paired_values:
        return capturing, clearing
    first_worths = by_kind()
    first_cards = by_kind()
    for kind in range(KINDS):
        first_worths[kind] = worths[kind]
        first_cards[kind] = captures[kind]
    for kind in range(1, KINDS):
        second = rules.second_value[kind]
        keep_richer(worths, captures, kind, first_cards[second], first_worths[second])
    return by_second_values(rules, capturing), by_second_values(rules, clearing)


@inlined
def keep_richer(worths: Array, captures: Array, kind: int, cards: int, worth: int) -> None:
    """Make some cards a kind's capture, if they are worth more than the one that it has."""
    if worth > worths[kind]:
        worths[kind] = worth
        captures[kind] = cards
