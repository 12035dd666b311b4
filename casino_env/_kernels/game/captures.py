"""What a card may capture. This is the one statement of it.

Judging a move, listing moves, the ``steps`` encoding and ``greedy`` all work from ``Terms``, and
none of them reads the rules' ``capture``, ``face_capture`` or ``sweepers``.
"""

from typing import NamedTuple

from casino_env._kernels.compiler.bits import has, lowest, shift_left
from casino_env._kernels.compiler.jit import inlined, kernel
from casino_env._kernels.game.builds import builds_named, values_built
from casino_env._kernels.game.duty import BARRED, due_to_build, due_to_capture
from casino_env._kernels.game.groups import subset_sums
from casino_env._kernels.game.rule_table import FULL, MATCH_FIRST, ONE, RuleTable
from casino_env._kernels.game.state import State


class Terms(NamedTuple):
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
def capture_terms(state: State, rules: RuleTable, card: int, value: int) -> Terms:
    """The terms on which ``card`` captures as one of its values, or as 0 if it has none."""
    if value == 0:
        matching = state.loose & rules.matches[card]
        if has(rules.sweepers, card):
            return Terms(0, matching, matching, False, False)
        return Terms(0, matching, 0, rules.one_face != 0, False)
    wholes = due = 0
    if state.build_count:
        wholes, due = builds_named(state, value, False), due_to_capture(state, rules, card, value)
    pool = capture_pool(state, rules, value)
    return Terms(pool, wholes, due, takes_one_group(rules), rules.capture == FULL)


@kernel
def capture_pool(state: State, rules: RuleTable, value: int) -> int:
    """``Terms.pool`` for any card of a value."""
    singles = state.loose & rules.on_table[value] if rules.capture == MATCH_FIRST else 0
    return int(singles if singles else state.loose)


@kernel
def takes_one_group(rules: RuleTable) -> bool:
    """``Terms.only_one`` for any card with a value."""
    return bool(rules.capture == ONE or rules.capture == MATCH_FIRST)


@inlined
def build_terms(state: State, rules: RuleTable, card: int, value: int) -> Terms:
    """The terms on which more groups join the one that ``card`` is in. Only a raise is ever due."""
    wholes, due = builds_named(state, value, False), due_to_build(state, rules, card, value)
    return Terms(state.loose, wholes, due, False, False)


@kernel
def values_within_reach(state: State, sums: int) -> int:
    """A bit for each value that has a group or a build. ``sums`` are those of the loose cards."""
    return (sums | values_built(state, False)) & ~1


@kernel
def capturing_cards(state: State, rules: RuleTable, hand: int, sums: int) -> int:
    """The cards of a hand that could capture. No duty bars all of a card's captures."""
    values, cards = values_within_reach(state, sums), 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        reaches = values & int(rules.values[card]) | state.loose & rules.matches[card]
        cards |= shift_left(1 if reaches else 0, card)
    return cards


@inlined
def capture_values(state: State, rules: RuleTable, card: int) -> int:
    """A bit for each value that a card which can capture may do it as. Bit 0 is for no value."""
    values: int = rules.values[card]
    if values & values - 1:
        return open_values(state, rules, card)
    return values if values else 1


@kernel
def open_values(state: State, rules: RuleTable, card: int) -> int:
    values = untried = int(rules.values[card]) & values_within_reach(
        state, subset_sums(rules, state.loose)
    )
    while untried:
        if due_to_capture(state, rules, card, lowest(untried)) == BARRED:
            values ^= untried & -untried
        untried &= untried - 1
    return int(values)
