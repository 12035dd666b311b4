"""Which cards the mover may trail, capture and build with. Linear in the table's size.

``sums`` is always ``subset_sums`` of the loose cards.
"""

from casino_env._kernels.compiler.bits import bit, lowest, shift_left
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import values_built
from casino_env._kernels.game.captures import capturing_cards, values_within_reach
from casino_env._kernels.game.duty import BARRED, due_to_build, values_held, values_on_duty
from casino_env._kernels.game.groups import subset_sums
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import State


@kernel
def build_values(state: State, rules: RuleTable, card: int, sums: int) -> int:
    """A bit for each value that the mover may build with ``card``."""
    value = rules.hand_value[card]
    if value == 0:
        return 0
    on_top = shift_left((sums | values_built(state, True)) & ~1, value)
    beside = values_within_reach(state, sums) & bit(value)
    values = values_held(rules, state.hands[state.to_move] & ~bit(card)) & (on_top | beside)
    untried = values if state.build_count else 0
    while untried:
        if due_to_build(state, rules, card, lowest(untried)) == BARRED:
            values ^= untried & -untried
        untried &= untried - 1
    return values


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
def card_options(state: State, rules: RuleTable) -> tuple[int, int, int]:
    """The mover's cards that may trail, that may capture, and that may build."""
    hand = state.hands[state.to_move]
    sums = subset_sums(rules, state.loose)
    captures = capturing_cards(state, rules, hand, sums)
    builds = building_cards(state, rules, sums)
    if values_on_duty(state, rules) or (not rules.free_trail and captures | builds):
        return 0, captures, builds
    return hand & ~captures if rules.must_capture else hand, captures, builds
