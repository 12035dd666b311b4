"""What a card may capture. This is the one statement of it.

Judging a move, listing moves, the ``steps`` encoding and ``greedy`` all ask this file, and
none of them reads the rules' ``capture``, ``face_capture`` or ``sweepers``.
"""

from typing import NamedTuple

from casino_env.engine.compiler.bits import (
    NOT_ZERO,
    below,
    bit,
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
from casino_env.engine.game.duty import BARRED, due_to_build, due_to_capture
from casino_env.engine.game.groups import group_leaders, next_group, splits, subset_sums
from casino_env.engine.game.rule_table import RuleTable, total_of
from casino_env.engine.game.state import State, builds_named, values_built, with_builds
from casino_env.rules.fields import CAPTURES, MAX_VALUE
from casino_env.rules.refusals import Verdict

FULL = CAPTURES.index("full")
MATCH_FIRST = CAPTURES.index("match_first")
FEWEST = CAPTURES.index("fewest")

_sums_by_size = scratch("int64", MAX_VALUE + 1)


class MoveParts(NamedTuple):
    """What a move with one card and one value may be made of: groups, and *wholes*."""

    pool: int
    """The loose cards that may form groups of the value."""
    wholes: int
    """What is taken as it lies: builds by their names, or the cards that a valueless card takes."""
    due: int
    """The wholes that it must use."""
    only_one: bool
    """Whether it takes just one group or whole."""
    leaves_none: bool
    """Whether no group may remain in the pool."""


@inlined
def capture_parts(state: State, rules: RuleTable, card: int, value: int) -> MoveParts:
    """What ``card`` may capture as one of its values, or as 0 if it has none."""
    if value == 0:
        matching = state.loose & rules.matches[card]
        if has(rules.sweepers, card):
            return MoveParts(0, matching, due=matching, only_one=False, leaves_none=False)
        return MoveParts(0, matching, due=0, only_one=rules.one_face != 0, leaves_none=False)
    wholes = 0
    due = 0
    if state.build_count:
        wholes = builds_named(state, value, False)
        due = due_to_capture(state, rules, card, value)
    pool = capture_pool(state, rules, value)
    only_one = rules.takes_one_group != 0
    leaves_none = rules.capture == FULL
    return MoveParts(pool, wholes, due, only_one, leaves_none)


@kernel
def capture_pool(state: State, rules: RuleTable, value: int) -> int:
    """``MoveParts.pool`` for any card of a value."""
    singles = state.loose & rules.on_table[value] if rules.capture == MATCH_FIRST else 0
    return int(singles if singles else state.loose)


@inlined
def next_allowed_group(rules: RuleTable, parts: MoveParts, value: int, group: int) -> int:
    """The group after ``group`` (0 to begin) among those that a move may use, or 0."""
    if rules.capture == FEWEST:
        return next_smallest_group(rules, parts.pool, value, group)
    return next_group(rules, parts.pool, value, group, False)


@inlined
def addable_cards(rules: RuleTable, parts: MoveParts, chosen: int, bound: int, lacking: int) -> int:
    """The cards below ``bound`` that can be the highest of those that a group is still ``lacking``.

    ``chosen`` has the table cards that the move has named so far.
    """
    cards = parts.pool & ~chosen & below(bound)
    if rules.capture == FEWEST:
        size = smallest_group_size(rules, parts.pool, total_of(rules, chosen) + lacking)
        return small_group_leaders(rules, cards, lacking, size - count(chosen))
    return group_leaders(rules, cards, lacking)


@rare
def small_group_leaders(rules: RuleTable, cards: int, value: int, most_cards: int) -> int:
    """The cards that are the highest of some group of at most so many."""
    if most_cards < 1:
        return 0
    sums = _sums_by_size()  # a bit for each sum that at most so many of the lower cards make
    for size in range(most_cards):
        sums[size] = 1
    leaders = 0
    cards &= rules.at_most[value]
    while cards:
        card = lowest(cards)
        cards = without_lowest(cards)
        if has(sums[most_cards - 1], value - rules.table_value[card]):
            leaders |= bit(card)
        for size in range(most_cards - 1, 0, -1):
            sums[size] |= shift_left(sums[size - 1], rules.table_value[card])
    return leaders


@rare
def smallest_group_size(rules: RuleTable, cards: int, value: int) -> int:
    """How few of the cards make a group, or 0 if none do."""
    for size in range(1, min(value, count(cards)) + 1):
        if small_group_leaders(rules, cards, value, size):
            return size
    return 0


@rare
def next_smallest_group(rules: RuleTable, cards: int, value: int, group: int) -> int:
    """As ``next_group``, but it never adds a card to a set as large as the smallest group."""
    size = smallest_group_size(rules, cards, value)
    lacking = 0 if group else value
    pool = cards
    while True:
        pool &= rules.at_most[lacking]
        if pool and count(group) < size:
            card = highest(pool)
            group |= bit(card)
            lacking -= rules.table_value[card]
            if lacking == 0:
                return group
        elif group:
            card = lowest(group)
            group ^= bit(card)
            lacking += rules.table_value[card]
        else:
            return 0
        pool = cards & below(card)


@inlined
def build_parts(state: State, rules: RuleTable, card: int, value: int) -> MoveParts:
    """What may join the group that ``card`` is in, in a build. Only a raise is ever due."""
    wholes = builds_named(state, value, False)
    due = due_to_build(state, rules, card, value)
    return MoveParts(state.loose, wholes, due, only_one=False, leaves_none=False)


@kernel
def values_within_reach(state: State, sums: int) -> int:
    """A bit for each value that has a group or a build. ``sums`` are those of the loose cards."""
    return (sums | values_built(state, False)) & NOT_ZERO


@kernel
def capturing_cards(state: State, rules: RuleTable, hand: int, sums: int) -> int:
    """The cards of a hand that could capture. No duty bars all of a card's captures."""
    values = values_within_reach(state, sums)
    cards = 0
    while hand:
        card = lowest(hand)
        hand = without_lowest(hand)
        reaches = (values & int(rules.values[card])) | (state.loose & rules.matches[card])
        cards |= shift_left(1 if reaches else 0, card)
    return cards


@inlined
def capture_values(state: State, rules: RuleTable, card: int) -> int:
    """A bit for each value that a card which can capture may do it as. Bit 0 is for no value."""
    values: int = rules.values[card]
    if without_lowest(values):  # it has a second value
        return open_values(state, rules, card)
    return values if values else bit(0)


@kernel
def open_values(state: State, rules: RuleTable, card: int) -> int:
    """Those of a card's two values that have something to take, and that no duty bars."""
    sums = subset_sums(rules, state.loose)
    values = int(rules.values[card]) & values_within_reach(state, sums)
    untried = values
    while untried:
        if due_to_capture(state, rules, card, lowest(untried)) == BARRED:
            values ^= only_lowest(untried)
        untried = without_lowest(untried)
    return int(values)


@kernel
def judge_valueless(state: State, rules: RuleTable, card: int, cards: int) -> Verdict:
    """Whether a card without a value may take some table cards."""
    parts = capture_parts(state, rules, card, 0)
    if cards & ~parts.wholes:
        return Verdict.OTHER_RANK
    if parts.only_one and count(cards) > 1:
        return Verdict.SEVERAL_FACES
    return Verdict.SWEEPER_STOPS if parts.due & ~cards else Verdict.LEGAL


@kernel
def judge_capture(state: State, rules: RuleTable, card: int, value: int, cards: int) -> Verdict:
    """Whether ``card``, as one of its values, may take some loose cards and whole builds."""
    parts = capture_parts(state, rules, card, value)
    loose = cards & state.loose
    if cards & state.built & ~with_builds(state, parts.wholes):
        return Verdict.OTHER_BUILD_VALUE
    if not splits(rules, loose, value):
        return Verdict.NO_SPLIT
    if parts.only_one and total_of(rules, loose) != value:
        return Verdict.SEVERAL_GROUPS
    if loose & ~parts.pool:
        return Verdict.SKIPS_MATCH
    if rules.capture == FEWEST and count(loose) > smallest_group_size(rules, parts.pool, value):
        return Verdict.TOO_MANY_CARDS
    if parts.leaves_none and has(subset_sums(rules, parts.pool & ~loose), value):
        return Verdict.LEAVES_GROUP
    return Verdict.ABANDONS_BUILD if parts.due & ~cards else Verdict.LEGAL


@kernel
def takes_as(state: State, rules: RuleTable, card: int, value: int, cards: int) -> bool:
    """Whether ``judge_capture`` finds no fault."""
    return judge_capture(state, rules, card, value, cards) == Verdict.LEGAL
