"""The ``greedy`` baseline, whose order of moves the menu shares."""

from casino_env.engine.compiler.bits import (
    below,
    bit,
    count,
    has,
    highest,
    lowest,
    only_lowest,
    without_lowest,
)
from casino_env.engine.compiler.jit import inlined, kernel, rare
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.captures import capture_parts, capture_values, capturing_cards
from casino_env.engine.game.duty import due_to_build
from casino_env.engine.game.groups import group_stack, next_group, subset_sums
from casino_env.engine.game.legality import build_values, building_cards, card_options
from casino_env.engine.game.listing import list_each, list_full
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env.engine.game.scoring import earns_sweep
from casino_env.engine.game.state import (
    NO_MOVE,
    State,
    builds_named,
    card_of,
    cards_of,
    pack_move,
    with_builds,
)

EXACT_UP_TO = 12  # among so many cards, the search for the richest capture runs to its end
BUDGET = 4000  # among more, it tries so many groups, and takes the best found by then

_INFINITY = 1 << 62
_CARD_BITS = 6  # room for a card's index
_CARD_MASK = (1 << _CARD_BITS) - 1

_candidates = scratch("int64", BUDGET)


@kernel
def listed_first(cards: int, others: int) -> bool:
    """Whether one set's sorted indexes come before another's, as words in a dictionary do."""
    if cards == others:
        return False
    parting = lowest(cards ^ others)
    rest = cards >> parting
    if has(rest, 0):  # the lower index is its own, so it comes first unless the others end here
        return (others >> parting) != 0
    return rest == 0


@kernel
def cheapest(rules: RuleTable, cards: int) -> int:
    """The card of least worth, or with ``lowest_wins`` of most. The lowest index comes first."""
    least = _INFINITY
    while cards:
        card = lowest(cards)
        worth = rules.aim * rules.worth[card]
        least = min(least, (worth << _CARD_BITS) | card)
        cards = without_lowest(cards)
    return least & _CARD_MASK


@kernel
def richest_groups(rules: RuleTable, cards: int, value: int) -> int:
    """The set of greatest worth that splits into groups, by branch and bound."""
    singles: int = cards & rules.on_table[value]
    cards &= rules.at_most[value - 1]
    budget = BUDGET if count(cards) > EXACT_UP_TO else -1
    groups = group_stack()
    pools = group_stack()
    best = 0
    best_worth = 0
    taken = 0
    group = 0
    depth = 0
    while budget:
        group = next_group(rules, cards, value, group, False)
        if group:
            budget -= 1
            worth = worth_of(rules, taken | group)
            if worth > best_worth or (worth == best_worth and listed_first(taken | group, best)):
                best = taken | group
                best_worth = worth
            rest = cards & ~group & below(highest(group))
            if count(rest) > 1 and worth + worth_of(rules, rest) >= best_worth:
                groups[depth] = group
                pools[depth] = cards
                depth += 1
                taken |= group
                cards = rest
                group = 0
        elif depth:
            depth -= 1
            group = groups[depth]
            cards = pools[depth]
            taken ^= group
        else:
            break
    return singles | best


@kernel
def capture_worth(state: State, rules: RuleTable, move: int) -> int:
    """The worth of a capture's cards, the one played included, and of any sweep that it earns."""
    worth = worth_of(rules, cards_of(move) | bit(card_of(move)))
    return worth + (POINT_WORTH * rules.sweep_points if earns_sweep(state, rules, move) else 0)


@kernel
def better_capture(state: State, rules: RuleTable, move: int, best: int) -> int:
    """The one of a card's two captures that ``greedy`` prefers. ``best`` may be ``NO_MOVE``."""
    if best == NO_MOVE:
        return move
    lead = rules.aim * (capture_worth(state, rules, move) - capture_worth(state, rules, best))
    if lead > 0 or (lead == 0 and listed_first(cards_of(move), cards_of(best))):
        return move
    return best


@rare
def best_listed(state: State, rules: RuleTable, card: int, value: int) -> int:
    """The best of the captures that leave no group, or else of those of one group or whole.

    The poorest capture is always among those, unless something is due.
    """
    parts = capture_parts(state, rules, card, value)
    if parts.due:
        return pack_move(card, 0, with_builds(state, parts.due))
    moves = _candidates()
    bare = pack_move(card, 0, 0)
    best = NO_MOVE
    if parts.leaves_none:
        size = list_full(state, rules, parts, value, 0, bare, moves, 0)
    else:
        size = list_each(state, rules, parts, value, bare, moves, 0)
    for index in range(size):
        best = better_capture(state, rules, moves[index], best)
    return best


@inlined
def best_as(state: State, rules: RuleTable, card: int, value: int) -> int:
    """A card's best capture as one of its values."""
    parts = capture_parts(state, rules, card, value)
    if rules.aim < 0 or parts.only_one or parts.leaves_none:
        return best_listed(state, rules, card, value)
    cards = richest_groups(rules, parts.pool, value) if value else 0
    return pack_move(card, 0, cards | with_builds(state, parts.wholes))


@kernel
def best_capture(state: State, rules: RuleTable, card: int) -> int:
    """The richest capture of a card that has one, or with ``lowest_wins`` the poorest."""
    if count(rules.values[card]) > 1:
        return best_of_both(state, rules, card)
    return best_as(state, rules, card, rules.hand_value[card])


@rare
def best_of_both(state: State, rules: RuleTable, card: int) -> int:
    """``best_capture`` for a card with two values."""
    values = capture_values(state, rules, card)
    best = NO_MOVE
    while values:
        best = better_capture(state, rules, best_as(state, rules, card, lowest(values)), best)
        values = without_lowest(values)
    return best


@kernel
def first_group(rules: RuleTable, cards: int, value: int) -> int:
    """The group that is listed first, or 0."""
    group = 0
    cards &= rules.at_most[value]
    while cards and value:
        card = lowest(cards)
        cards = without_lowest(cards)
        lacking = value - rules.table_value[card]
        if lacking >= 0 and has(subset_sums(rules, cards), lacking):
            group |= bit(card)
            value = lacking
    return group


@rare
def first_build(state: State, rules: RuleTable, card: int) -> int:
    """A card's build of the lowest value that is listed first, when nothing can be captured."""
    value = lowest(build_values(state, rules, card, subset_sums(rules, state.loose)))
    lacking = value - rules.hand_value[card]
    due = due_to_build(state, rules, card, value)
    raised = due if due else builds_named(state, lacking, True)
    raised = with_builds(state, only_lowest(raised))
    group = 0 if due else first_group(rules, state.loose, lacking)
    use_group = group != 0 and (raised == 0 or listed_first(group, raised))
    return pack_move(card, value, group if use_group else raised)


@kernel
def greedy_move(state: State, rules: RuleTable) -> int:
    """The richest capture, or else the cheapest card. With ``lowest_wins``, a trail if it may."""
    trails = card_options(state, rules)[0] if rules.aim < 0 else 0
    if trails:
        return pack_move(cheapest(rules, trails), 0, 0)
    hand = state.hands[state.to_move]
    sums = subset_sums(rules, state.loose)
    captures = capturing_cards(state, rules, hand, sums)
    if not captures:  # so the mover has no duty, for an owner can always take the build
        builds = 0 if rules.free_trail else building_cards(state, rules, sums)
        if builds:
            return first_build(state, rules, cheapest(rules, builds))
        return pack_move(cheapest(rules, hand), 0, 0)
    best = NO_MOVE
    best_worth = -_INFINITY
    while captures:
        move = best_capture(state, rules, lowest(captures))
        captures = without_lowest(captures)
        worth = rules.aim * capture_worth(state, rules, move)
        if worth > best_worth:
            best = move
            best_worth = worth
    return best
