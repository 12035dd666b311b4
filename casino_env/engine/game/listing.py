"""Listing legal moves, each once, as far as a buffer goes.

A card's captures are listed group by group. Each new group is joined to every move listed so far
that shares no card with it, and then listed alone. The order is fixed, so a longer buffer goes on
from what a shorter one held.

Each function takes the ``size`` of the list in ``moves``, and gives the new size. A full buffer may
have missed moves. A *bare* move has its card and value, but no table cards yet.
"""

from casino_env.engine.compiler.bits import (
    lowest,
    only_lowest,
    shift_right,
    without_lowest,
    wrapping_product,
)
from casino_env.engine.compiler.jit import kernel, rare
from casino_env.engine.game.captures import (
    MoveParts,
    build_parts,
    capture_parts,
    capture_values,
    next_allowed_group,
    takes_as,
)
from casino_env.engine.game.groups import next_group, next_groupless, splits, subset_sums
from casino_env.engine.game.legality import build_values, card_options
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import (
    NO_MOVE,
    State,
    builds_named,
    card_of,
    cards_of,
    pack_move,
    with_builds,
)
from casino_env.support.checks import Array

_SCATTER = 0x2545F4914F6CDD1D  # a large odd number, which spreads moves over a hash table
_WEAK_BITS = 32  # the low bits of that product, which depend on few of the cards
_SHORT_LIST = 64  # moves, which are quicker to list without the hash table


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
    slot = shift_right(wrapping_product(move, _SCATTER), _WEAK_BITS) & (len(seen) - 1)
    while seen[slot]:
        if seen[slot] == move:
            return False
        slot = (slot + 1) & (len(seen) - 1)
    seen[slot] = move
    return True


@kernel
def append(moves: Array, size: int, move: int) -> int:
    """List a move, if there is room."""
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
            size = append(moves, size, joined)
    return append(moves, size, bare | group) if bare != NO_MOVE else size


@kernel
def join_all(
    state: State,
    rules: RuleTable,
    parts: MoveParts,
    value: int,
    bare: int,
    moves: Array,
    start: int,
    size: int,
    seen: Array,
) -> int:
    """Join every group, and each whole that is not due."""
    group = next_allowed_group(rules, parts, value, 0)
    wholes = parts.wholes & ~parts.due
    while (group or wholes) and size < len(moves):
        if group:
            size = join(moves, start, size, seen, bare, group)
            group = next_allowed_group(rules, parts, value, group)
        else:
            size = join(moves, start, size, seen, bare, with_builds(state, only_lowest(wholes)))
            wholes = without_lowest(wholes)
    return size


@kernel
def list_each(
    state: State, rules: RuleTable, parts: MoveParts, value: int, bare: int, moves: Array, size: int
) -> int:
    """List the captures of just one group or whole."""
    group = next_allowed_group(rules, parts, value, 0)
    wholes = parts.wholes
    while group and size < len(moves):
        size = append(moves, size, bare | group)
        group = next_allowed_group(rules, parts, value, group)
    while wholes:
        size = append(moves, size, bare | with_builds(state, only_lowest(wholes)))
        wholes = without_lowest(wholes)
    return size


@rare
def list_full(
    state: State,
    rules: RuleTable,
    parts: MoveParts,
    value: int,
    earlier_value: int,
    bare: int,
    moves: Array,
    size: int,
) -> int:
    """List the captures that leave no group, by trying each set that they could leave.

    Those that the card also makes as ``earlier_value``, unless that is 0, are passed over.
    """
    pool = parts.pool & rules.at_most[value]
    left = 0
    while size < len(moves):
        taken = pool ^ left
        is_capture = left != pool and splits(rules, taken, value)
        if is_capture and not (
            earlier_value and takes_as(state, rules, card_of(bare), earlier_value, taken)
        ):
            size = append(moves, size, bare | taken)
        left = next_groupless(rules, pool, value, left)
        if not left:
            break
    return size


@rare
def join_second(
    state: State,
    rules: RuleTable,
    parts: MoveParts,
    value: int,
    earlier_value: int,
    bare: int,
    moves: Array,
    start: int,
    size: int,
    seen: Array,
) -> int:
    """``join_all`` for a card whose captures as ``earlier_value`` lie from ``start`` on.

    Some of those may be captures as this value too. They are joined to, but not listed again.
    """
    card = card_of(bare)
    own_start = size
    group = next_allowed_group(rules, parts, value, 0)
    wholes = parts.wholes
    while (group or wholes) and size < len(moves):
        addition = group if group else with_builds(state, only_lowest(wholes))
        for index in range(start - 1, size):  # the first turn is for the addition alone
            taken = cards_of(moves[index]) if index >= start else 0
            if (
                size < len(moves)
                and not taken & addition
                and (not taken or index >= own_start or takes_as(state, rules, card, value, taken))
                and not takes_as(state, rules, card, earlier_value, taken | addition)
                and is_new(moves, own_start, size, seen, bare | taken | addition)
            ):
                size = append(moves, size, bare | taken | addition)
        if group:
            group = next_allowed_group(rules, parts, value, group)
        else:
            wholes = without_lowest(wholes)
    return size


@kernel
def list_captures(
    state: State, rules: RuleTable, card: int, moves: Array, size: int, seen: Array
) -> int:
    """List the captures of a card that has some."""
    first = size
    values = capture_values(state, rules, card)
    bare = pack_move(card, 0, 0)
    earlier_value = 0  # the value as which the card's captures are already listed
    while values:
        start = size
        value = lowest(values)
        values = without_lowest(values)
        parts = capture_parts(state, rules, card, value)
        if parts.only_one:
            size = list_each(state, rules, parts, value, bare, moves, size)
        elif parts.leaves_none:
            size = list_full(state, rules, parts, value, earlier_value, bare, moves, size)
        elif earlier_value and not parts.due:
            size = join_second(
                state, rules, parts, value, earlier_value, bare, moves, first, size, seen
            )
        else:
            if parts.due:
                size = append(moves, size, bare | with_builds(state, parts.due))
            alone = NO_MOVE if parts.due else bare
            size = join_all(state, rules, parts, value, alone, moves, start, size, seen)
        earlier_value = value
    return size


@kernel
def list_builds(
    state: State, rules: RuleTable, card: int, value: int, moves: Array, size: int, seen: Array
) -> int:
    """List a card's builds of one value: each group that it can be in, and what may join that."""
    start = size
    bare = pack_move(card, value, 0)
    lacking = value - rules.hand_value[card]
    parts = build_parts(state, rules, card, value)
    due = parts.due
    raised = due if due else builds_named(state, lacking, True)
    while raised:
        size = append(moves, size, bare | with_builds(state, only_lowest(raised)))
        raised = without_lowest(raised)
    group = 0 if due else next_group(rules, state.loose, lacking, 0, False)
    while group and size < len(moves):
        size = append(moves, size, bare | group)
        group = next_group(rules, state.loose, lacking, group, False)
    bare = NO_MOVE if lacking else bare
    return join_all(state, rules, parts, value, bare, moves, start, size, seen)


@kernel
def list_moves(state: State, rules: RuleTable, moves: Array, seen: Array) -> int:
    """List trails, then captures, then builds. Give how many ``moves`` holds."""
    trails, captures, builds = card_options(state, rules)
    size = 0
    while trails:
        size = append(moves, size, pack_move(lowest(trails), 0, 0))
        trails = without_lowest(trails)
    while captures:
        size = list_captures(state, rules, lowest(captures), moves, size, seen)
        captures = without_lowest(captures)
    while builds:
        values = build_values(state, rules, lowest(builds), subset_sums(rules, state.loose))
        while values:
            size = list_builds(state, rules, lowest(builds), lowest(values), moves, size, seen)
            values = without_lowest(values)
        builds = without_lowest(builds)
    return size


@kernel
def list_all(state: State, rules: RuleTable, moves: Array, seen: Array) -> int:
    """List the legal moves, as far as they fit, and give their number."""
    size = list_moves(state, rules, moves[:_SHORT_LIST], seen[:0])
    if size < _SHORT_LIST:
        return size
    for slot in range(len(seen)):
        seen[slot] = 0
    return list_moves(state, rules, moves, seen)
