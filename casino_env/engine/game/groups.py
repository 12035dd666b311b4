"""Groups: sets of loose cards whose table values add up to a given value."""

from casino_env.engine.compiler.bits import (
    CARD_COUNT,
    below,
    bit,
    has,
    highest,
    lowest,
    shift_left,
    without_lowest,
)
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.rule_table import RuleTable, total_of

group_stack = scratch("int64", CARD_COUNT + 1)


@kernel
def subset_sums(rules: RuleTable, cards: int) -> int:
    """A bit for each sum that some of the cards make, 0 included."""
    sums = 1
    while cards:
        sums |= shift_left(sums, rules.table_value[lowest(cards)])
        cards = without_lowest(cards)
    return sums


@kernel
def group_leaders(rules: RuleTable, cards: int, value: int) -> int:
    """The cards that are the highest of some group."""
    cards &= rules.at_most[value]
    leaders = 0
    sums = 1
    while cards:
        card = lowest(cards)
        cards = without_lowest(cards)
        with_card = shift_left(sums, rules.table_value[card])
        leaders |= shift_left(has(with_card, value), card)
        sums |= with_card
    return leaders


@kernel
def next_group(rules: RuleTable, cards: int, value: int, group: int, any_suit: bool) -> int:
    """The group after ``group`` (0 to begin), by falling indexes, or 0 after the last.

    With ``any_suit``, groups that differ only by swapping cards of one value count as one.
    """
    lacking = 0 if group else value
    pool = cards
    while True:
        pool &= rules.at_most[lacking]
        if pool:  # add the highest card that fits
            card = highest(pool)
            group |= bit(card)
            lacking -= rules.table_value[card]
            if lacking == 0:
                return group
            pool = cards & below(card)
        elif group:  # take the last card back, and go on below it
            card = lowest(group)
            group ^= bit(card)
            lacking += rules.table_value[card]
            pool = cards & below(card)
            if any_suit:
                pool &= ~rules.on_table[rules.table_value[card]]
        else:
            return 0


@kernel
def without_pairs(rules: RuleTable, cards: int, value: int) -> int:
    """The cards left once groups of one and of two are set aside.

    That never spoils a split: a card's partner can trade places with the rest of its group.
    """
    cards &= ~rules.on_table[value]
    unpaired = 0
    while cards:
        card = highest(cards)
        cards ^= bit(card)
        partners = cards & rules.on_table[value - rules.table_value[card]]
        if partners:
            cards ^= bit(highest(partners))
        else:
            unpaired |= bit(card)
    return unpaired


@kernel
def splits(rules: RuleTable, cards: int, value: int) -> bool:
    """Whether all the cards split into groups of ``value``. No cards at all do."""
    if cards & ~rules.at_most[value] or total_of(rules, cards) % value:
        return False
    left = without_pairs(rules, cards, value)
    groups = group_stack()
    depth = 0
    group = 0
    while left:
        group = next_group(rules, left, value, group, True)
        holds_highest = group >> highest(left)
        if holds_highest:  # that card must go somewhere, so place it first
            groups[depth] = group
            depth += 1
            left ^= group
            group = 0
        elif depth:  # take the last group back, and try the one after it
            depth -= 1
            group = groups[depth]
            left |= group
        else:
            return False
    return True


@kernel
def next_groupless(rules: RuleTable, cards: int, value: int, groupless: int) -> int:
    """The set after ``groupless`` among those of the cards that hold no group, or 0 after the last.

    The first of them is the empty one.
    """
    pool = cards & below(lowest(groupless)) if groupless else cards
    while pool or groupless:
        sums = subset_sums(rules, groupless)
        while pool:
            card = highest(pool)
            if not has(sums, value - rules.table_value[card]):
                return groupless | bit(card)
            pool ^= bit(card)
        if groupless:
            pool = cards & below(lowest(groupless))
            groupless = without_lowest(groupless)
    return 0
