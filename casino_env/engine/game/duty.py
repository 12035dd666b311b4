"""The cards that back builds, and what the owner's duty asks of a move.

What is *due* is a set of builds, by their names, which the move must use. It is ``BARRED`` if no
such move could leave each value that the mover owns with a card of its own.
"""

from casino_env.engine.compiler.bits import bit, count, lowest, without_lowest
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import State, builds_named, own_builds_named, values_owned

BARRED = -1


@kernel
def values_held(rules: RuleTable, hand: int) -> int:
    """A bit for each value in a hand, second values included."""
    values = 0
    while hand:
        values |= int(rules.values[lowest(hand)])
        hand = without_lowest(hand)
    return values


@kernel
def backers_of(rules: RuleTable, values: int) -> int:
    """The cards that have any of some values."""
    cards = 0
    while values:
        cards |= rules.backers[lowest(values)]
        values = without_lowest(values)
    return cards


@kernel
def backs(rules: RuleTable, hand: int, values: int) -> bool:
    """Whether a hand has a card of its own for each of some values."""
    if values & ~values_held(rules, hand):
        return False
    # By Hall's theorem, it is enough that every set of the values has as many cards.
    paired = values & rules.paired_values
    subset = paired
    while subset and count(hand & backers_of(rules, subset)) >= count(subset):
        subset = (subset - 1) & paired  # the next lower subset
    return bool(subset == 0)


@kernel
def values_on_duty(state: State, rules: RuleTable) -> int:
    """A bit for each value that the mover must keep a card for. With any, it may not trail."""
    return values_owned(state, state.to_move) if rules.build_duty else 0


@kernel
def due_to_capture(state: State, rules: RuleTable, card: int, value: int) -> int:
    """What is due when ``card`` captures as ``value``."""
    owned = values_on_duty(state, rules)
    kept = state.hands[state.to_move] & ~bit(card)
    if not owned & rules.values[card] or backs(rules, kept, owned):
        return 0
    return own_builds_named(state, value) if backs(rules, kept, owned & ~bit(value)) else BARRED


@kernel
def due_to_build(state: State, rules: RuleTable, card: int, value: int) -> int:
    """What is due when ``card`` builds a ``value`` that the rest of the hand holds."""
    owned = values_on_duty(state, rules)
    kept = state.hands[state.to_move] & ~bit(card)
    if not owned or backs(rules, kept, owned | bit(value)):
        return 0
    # Only a raise can rid the mover of a value: that of its one build of it.
    raised = max(value - rules.hand_value[card], 0)
    due = own_builds_named(state, raised)
    is_raisable = count(due) == 1 and (due & builds_named(state, raised, True)) != 0
    owned_after = (owned & ~bit(raised)) | bit(value)
    return due if is_raisable and backs(rules, kept, owned_after) else BARRED
