"""Questions about the builds on the table."""

from casino_env._kernels.compiler.bits import bit
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import State, cards_of, is_multiple, owner_of, value_of


@kernel
def name_of(build: int) -> int:
    """A build's *name*: the set of just its lowest card, which stands for all of it."""
    return build & -build


@kernel
def values_built(state: State, only_single: bool) -> int:
    """A bit for the value of each build."""
    values = 0
    for index in range(state.build_count):
        if not (only_single and is_multiple(state.builds[index])):
            values |= bit(value_of(state.builds[index]))
    return values


@kernel
def values_owned(state: State, seat: int) -> int:
    """A bit for the value of each build that a seat owns."""
    values = 0
    for index in range(state.build_count):
        if owner_of(state.builds[index]) == seat:
            values |= bit(value_of(state.builds[index]))
    return values


@kernel
def built_by(state: State, rules: RuleTable, side: int) -> int:
    """The cards in a side's builds."""
    cards = 0
    for index in range(state.build_count):
        if rules.side_of[owner_of(state.builds[index])] == side:
            cards |= cards_of(state.builds[index])
    return cards


@kernel
def builds_named(state: State, value: int, only_single: bool) -> int:
    """The names of the builds of a value."""
    names = 0
    for index in range(state.build_count):
        build = state.builds[index]
        if value_of(build) == value and not (only_single and is_multiple(build)):
            names |= name_of(build)
    return names


@kernel
def with_builds(state: State, cards: int) -> int:
    """The cards, and all of each build that one of them lies in."""
    for index in range(state.build_count):
        if cards & cards_of(state.builds[index]):
            cards |= cards_of(state.builds[index])
    return cards


@kernel
def own_builds_named(state: State, value: int) -> int:
    """The names of the mover's builds of a value."""
    names = 0
    for index in range(state.build_count):
        build = state.builds[index]
        if value_of(build) == value and owner_of(build) == state.to_move:
            names |= name_of(build)
    return names
