"""Which cards the mover may trail, capture and build with. Linear in the table's size.

``sums`` is always ``subset_sums`` of the loose cards.
"""

from casino_env._kernels.compiler.bits import bit, count, has, lowest, shift_left
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import (
    builds_due,
    builds_named,
    values_built,
    values_held,
    values_owned,
)
from casino_env._kernels.game.groups import subset_sums
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import State


@kernel
def matching_faces(state: State, rules: RuleTable, card: int) -> int:
    """The loose cards that a valueless card may take. Empty for any other card."""
    return int(state.loose & rules.on_table[rules.hand_kind[card]] & ~rules.valued)


@kernel
def capturing_cards(state: State, rules: RuleTable, hand: int, sums: int) -> int:
    """The cards of a hand that could capture."""
    values = (sums | values_built(state, False)) & ~1
    cards = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        captures = has(values, rules.hand_value[card]) | (matching_faces(state, rules, card) != 0)
        cards |= shift_left(captures, card)
    return cards


@kernel
def capturing_kinds(state: State, rules: RuleTable) -> int:
    """A bit for each kind of card that could capture."""
    kinds: int = (subset_sums(rules, state.loose) | values_built(state, False)) & rules.hand_values
    faces = state.loose & ~rules.valued
    while faces:
        kinds |= bit(rules.table_kind[lowest(faces)])
        faces &= faces - 1
    return kinds


@kernel
def build_values(state: State, rules: RuleTable, card: int, sums: int) -> int:
    """A bit for each value that the mover may build with ``card``."""
    value = rules.hand_value[card]
    if value == 0:
        return 0
    held = values_held(rules, state.hands[state.to_move] & ~bit(card))
    due = builds_due(state, rules, card)
    if due:  # it is the last card that could take the mover's build, so it must raise that build
        raisable = count(due) == 1 and (due & builds_named(state, value, True)) != 0
        return held & bit(2 * value) if raisable else 0
    on_top = shift_left((sums | values_built(state, True)) & ~1, value)
    beside = (sums | values_built(state, False)) & bit(value)
    return held & (on_top | beside)


@kernel
def building_cards(state: State, rules: RuleTable, sums: int) -> int:
    """The mover's cards that can build."""
    hand = state.hands[state.to_move] if rules.building else 0
    cards = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        cards |= shift_left(1 if build_values(state, rules, card, sums) else 0, card)
    return cards


@kernel
def owner_on_duty(state: State, rules: RuleTable) -> bool:
    """Whether the mover owns a build, and so may not trail."""
    return bool(rules.build_duty) and values_owned(state, state.to_move) != 0


@kernel
def card_options(state: State, rules: RuleTable) -> tuple[int, int, int]:
    """The mover's cards that may trail, that may capture, and that may build."""
    hand = state.hands[state.to_move]
    sums = subset_sums(rules, state.loose)
    captures = capturing_cards(state, rules, hand, sums)
    builds = building_cards(state, rules, sums)
    must_play = not rules.free_trail and (captures | builds) != 0
    return 0 if must_play or owner_on_duty(state, rules) else hand, captures, builds
