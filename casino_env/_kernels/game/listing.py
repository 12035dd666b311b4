"""Listing legal moves, each once, as far as a buffer goes.

A card's captures are listed group by group. Each new group is joined to every move listed so far
that shares no card with it, and then listed alone. The order is fixed, so a longer buffer goes on
from what a shorter one held.

Each function takes the ``size`` of the list in ``moves``, and gives the new size. A full buffer may
have missed moves. A *bare* move has its card and value, but no table cards yet.
"""

from casino_env._kernels.compiler.bits import lowest, shift_right, wrapping_product
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import builds_due, builds_named, with_builds
from casino_env._kernels.game.groups import next_group, subset_sums
from casino_env._kernels.game.options import build_values, card_options, matching_faces
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import NO_MOVE, State, pack_move
from casino_env._support.arrays import Array

_SCATTER = 0x2545F4914F6CDD1D  # a large odd number, which spreads moves over a hash table


@kernel
def is_new(moves: Array, start: int, size: int, seen: Array, move: int) -> bool:
    """Whether a move is not listed yet.

    Long lists bring ``seen``, a zeroed hash table whose size is a power of two; short ones scan.
    """
    if len(seen) == 0:
        for index in range(start, size):  # noqa: SIM110 - numba has no generator expressions
            if moves[index] == move:
                return False
        return True
    slot = shift_right(wrapping_product(move, _SCATTER), 32) & len(seen) - 1
    while seen[slot]:
        if seen[slot] == move:
            return False
        slot = slot + 1 & len(seen) - 1
    seen[slot] = move
    return True


@kernel
def add(moves: Array, size: int, move: int) -> int:
    if size == len(moves):
        return size
    moves[size] = move
    return size + 1


@kernel
def join(moves: Array, start: int, size: int, seen: Array, bare: int, group: int) -> int:
    """List a group joined to each move from ``start`` on, and to ``bare`` unless it is NO_MOVE."""
    for index in range(start, size):
        joined = moves[index] | group
        if (
            size < len(moves)
            and not moves[index] & group
            and is_new(moves, start, size, seen, joined)
        ):
            size = add(moves, size, joined)
    return add(moves, size, bare | group) if bare != NO_MOVE else size


@kernel
def join_all(
    state: State, rules: RuleTable, value: int, wholes: int, bare: int,
    moves: Array, start: int, size: int, seen: Array,
) -> int:  # fmt: skip
    """Join every group of loose cards, and each of the ``wholes``: builds by name, or faces."""
    group = next_group(rules, state.loose, value, 0, False)
    while (group or wholes) and size < len(moves):
        if group:
            size = join(moves, start, size, seen, bare, group)
            group = next_group(rules, state.loose, value, group, False)
        else:
            size = join(moves, start, size, seen, bare, with_builds(state, wholes & -wholes))
            wholes &= wholes - 1
    return size


@kernel
def list_captures(
    state: State, rules: RuleTable, card: int, moves: Array, size: int, seen: Array
) -> int:
    start, value, bare = size, rules.hand_value[card], pack_move(card, 0, 0)
    wholes = matching_faces(state, rules, card) | builds_named(state, value, False)
    if value == 0 and rules.one_face:
        while wholes:
            size = add(moves, size, bare | wholes & -wholes)
            wholes &= wholes - 1
        return size
    due = builds_due(state, rules, card)
    if due:
        size = add(moves, size, bare | with_builds(state, due))
        bare = NO_MOVE
    return join_all(state, rules, value, wholes & ~due, bare, moves, start, size, seen)


@kernel
def list_builds(
    state: State, rules: RuleTable, card: int, value: int, moves: Array, size: int, seen: Array
) -> int:
    start, bare = size, pack_move(card, value, 0)
    lacking = value - rules.hand_value[card]
    due = builds_due(state, rules, card)
    raised = due if due else builds_named(state, lacking, True)
    while raised:
        size = add(moves, size, bare | with_builds(state, raised & -raised))
        raised &= raised - 1
    group = 0 if due else next_group(rules, state.loose, lacking, 0, False)
    while group and size < len(moves):
        size = add(moves, size, bare | group)
        group = next_group(rules, state.loose, lacking, group, False)
    wholes = builds_named(state, value, False)
    bare = NO_MOVE if lacking else bare
    return join_all(state, rules, value, wholes, bare, moves, start, size, seen)


@kernel
def list_moves(state: State, rules: RuleTable, moves: Array, seen: Array) -> int:
    """List trails, then captures, then builds. Give how many ``moves`` holds."""
    trails, captures, builds = card_options(state, rules)
    size = 0
    while trails:
        size = add(moves, size, pack_move(lowest(trails), 0, 0))
        trails &= trails - 1
    while captures:
        size = list_captures(state, rules, lowest(captures), moves, size, seen)
        captures &= captures - 1
    while builds:
        values = build_values(state, rules, lowest(builds), subset_sums(rules, state.loose))
        while values:
            size = list_builds(state, rules, lowest(builds), lowest(values), moves, size, seen)
            values &= values - 1
        builds &= builds - 1
    return size
