"""What each kind of card could capture from a table, whoever holds it.

For speed this sees all kinds in one pass, rather than asking for each card's ``Terms``. So a new
kind of capture is taught here too. It only informs observations and searches: a second value
counts where all cards of the first value have it.
"""

from casino_env.engine.compiler.bits import bit, choose, count, has, highest, lowest, shift_left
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
_PARTIAL_SUMS = 96  # the most sets of table cards that an estimate goes on adding cards to
_TOO_HIGH = KINDS  # a spare place for sums that no card takes, so that loops need no branch
by_kind = scratch("i8", KINDS + 1)
_partials = scratch("i8", _PARTIAL_SUMS + 1)


@kernel
def capturing_kinds(state: State, rules: RuleTable) -> int:
    """A bit for each kind of card that could capture."""
    kinds: int = values_within_reach(state, subset_sums(rules, state.loose)) & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kinds |= bit(rules.table_kind[lowest(faces)])
        faces &= faces - 1
    if state.loose & (rules.valued | rules.sweepers):
        kinds |= rules.sweeper_kinds
    return by_second_values(rules, kinds) if rules.paired_values else kinds


@rare
def by_second_values(rules: RuleTable, values: int) -> int:
    """Some values, and the kinds whose second value is among them."""
    kinds = values
    for kind in range(1, KINDS):
        kinds |= shift_left(has(values & ~1, rules.second_value[kind]), kind)
    return kinds


@inlined
def foresee(takes: Array, taken: Array, state: State, rules: RuleTable) -> tuple[int, int]:
    """Fill in each kind's capture and its worth. Give the kinds that have one, and that sweep."""
    capturing, total = estimate_takes(takes, taken, state, rules)
    clearing = clearing_kinds(state, rules, capturing, total)
    if rules.is_beyond_casino:
        return amend_takes(takes, taken, state, rules, capturing, clearing, total)
    return capturing, clearing


@inlined
def estimate_takes(takes: Array, taken: Array, state: State, rules: RuleTable) -> tuple[int, int]:
    """Fill in each kind's capture and its worth. Give the kinds that have one, and the loose total.

    Groups are joined as they are met, in bounded time: a legal capture, not always the richest.
    """
    # Each set of cards has a tag, which holds its worth above six bits for the sum of its values.
    sets = _partials()
    tags = _partials()
    for kind in range(KINDS + 1):
        takes[kind] = taken[kind] = 0
    sets[0] = tags[0] = table_total = 0
    size = 1
    sums = 1
    cards = state.loose & rules.valued
    takes_several = rules.takes_one_group == 0
    while cards:
        card = highest(cards)
        cards ^= bit(card)
        value = rules.table_value[card]
        sums |= shift_left(sums, value)
        table_total += value
        tag = (rules.worth[card] << 6) | value
        for index in range(size):
            group = sets[size] = sets[index] | bit(card)
            joined = tags[size] = tags[index] + tag
            total = min(joined & 63, _TOO_HIGH)
            worth = joined >> 6
            size += (total < MAX_VALUE) & (size < _PARTIAL_SUMS)
            held = taken[total]
            held_worth = takes[total]
            is_apart = ((held & group) == 0) & takes_several
            group = group | choose(is_apart, held, 0)
            worth = worth + choose(is_apart, held_worth, 0)
            taken[total] = choose(worth > held_worth, group, held)
            takes[total] = max(worth, held_worth)
    kinds = sums & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kind = rules.table_kind[lowest(faces)]
        worth = rules.worth[lowest(faces)]
        taken[kind] = (taken[kind] * has(kinds, kind)) | (faces & -faces)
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
        capturing &= capturing - 1
        if kind == total or (not loose & ~rules.at_most[kind] and splits(rules, loose, kind)):
            kinds |= bit(kind)
    return kinds


@rare
def amend_takes(
    takes: Array,
    taken: Array,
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
        values = values & (values - 1)
        singles = capture_pool(state, rules, value)
        if singles != state.loose:
            takes[value] = 0
            while singles:
                keep_richer(takes, taken, value, singles & -singles, rules.worth[lowest(singles)])
                singles &= singles - 1
        elif rules.capture == FEWEST:
            takes[value] = 0
            group = next_smallest_group(rules, state.loose, value, 0)
            while group:
                keep_richer(takes, taken, value, group, worth_of(rules, group))
                group = next_smallest_group(rules, state.loose, value, group)
    swept = state.loose & (rules.valued | rules.sweepers)
    kinds = rules.sweeper_kinds
    capturing = capturing | (kinds if swept else 0)
    clearing = clearing & ~kinds
    while kinds:
        takes[lowest(kinds)] = worth_of(rules, swept)
        taken[lowest(kinds)] = swept
        kinds &= kinds - 1
    if not rules.paired_values:
        return capturing, clearing
    firsts = by_kind()
    first_cards = by_kind()
    for kind in range(KINDS):
        firsts[kind] = takes[kind]
        first_cards[kind] = taken[kind]
    for kind in range(1, KINDS):
        second = rules.second_value[kind]
        keep_richer(takes, taken, kind, first_cards[second], firsts[second])
    return by_second_values(rules, capturing), by_second_values(rules, clearing)


@inlined
def keep_richer(takes: Array, taken: Array, kind: int, cards: int, worth: int) -> None:
    if worth > takes[kind]:
        takes[kind] = worth
        taken[kind] = cards
