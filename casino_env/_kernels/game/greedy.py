"""The ``greedy`` baseline, whose order of moves the menu shares."""

from casino_env._kernels.compiler.bits import below, bit, count, highest, lowest
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import builds_due, builds_named, with_builds
from casino_env._kernels.game.groups import group_stack, next_group, subset_sums
from casino_env._kernels.game.options import (
    build_values,
    building_cards,
    capturing_cards,
    matching_faces,
)
from casino_env._kernels.game.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env._kernels.game.scoring import sweep_counts
from casino_env._kernels.game.state import NO_MOVE, State, card_of, cards_of, pack_move

EXACT_UP_TO = 12  # among so many cards, the search for the richest capture runs to its end
BUDGET = 4000  # among more, it tries so many groups, and takes the best found by then


@kernel
def listed_first(cards: int, others: int) -> bool:
    """Whether one set's sorted indexes come before another's, as words in a dictionary do."""
    if cards == others:
        return False
    parting = lowest(cards ^ others)
    return others >> parting != 0 if cards >> parting & 1 else cards >> parting == 0


@kernel
def cheapest(rules: RuleTable, cards: int) -> int:
    """The card of least worth, lowest index first."""
    least = 1 << 62
    while cards:
        least = min(least, rules.worth[lowest(cards)] << 6 | lowest(cards))
        cards &= cards - 1
    return least & 63


@kernel
def richest_groups(rules: RuleTable, cards: int, value: int) -> int:
    """The set of greatest worth that splits into groups, by branch and bound."""
    always: int = cards & rules.on_table[value]
    cards &= rules.at_most[value - 1]
    budget = BUDGET if count(cards) > EXACT_UP_TO else -1
    groups, pools = group_stack(), group_stack()
    best = best_worth = taken = group = depth = 0
    while budget:
        group = next_group(rules, cards, value, group, False)
        if group:
            budget -= 1
            worth = worth_of(rules, taken | group)
            if worth > best_worth or (worth == best_worth and listed_first(taken | group, best)):
                best, best_worth = taken | group, worth
            rest = cards & ~group & below(highest(group))
            if count(rest) > 1 and worth + worth_of(rules, rest) >= best_worth:
                groups[depth], pools[depth] = group, cards
                depth += 1
                taken |= group
                cards, group = rest, 0
        elif depth:
            depth -= 1
            group, cards = groups[depth], pools[depth]
            taken ^= group
        else:
            break
    return always | best


@kernel
def best_capture(state: State, rules: RuleTable, card: int) -> int:
    """The richest capture of a card that has one. It takes every build it can, as duty asks."""
    value = rules.hand_value[card]
    if value:
        cards = richest_groups(rules, state.loose, value)
        return pack_move(card, 0, cards | with_builds(state, builds_named(state, value, False)))
    faces = matching_faces(state, rules, card)
    if not rules.one_face:
        return pack_move(card, 0, faces)
    best = lowest(faces)
    while faces:
        if rules.worth[lowest(faces)] > rules.worth[best]:
            best = lowest(faces)
        faces &= faces - 1
    return pack_move(card, 0, bit(best))


@kernel
def capture_worth(state: State, rules: RuleTable, move: int) -> int:
    worth = worth_of(rules, cards_of(move) | bit(card_of(move)))
    if cards_of(move) == state.loose | state.built and sweep_counts(state, rules):
        worth += POINT_WORTH * rules.sweep_points
    return worth


@kernel
def first_group(rules: RuleTable, cards: int, value: int) -> int:
    """The group that is listed first, or 0."""
    group = 0
    cards &= rules.at_most[value]
    while cards and value:
        card = lowest(cards)
        cards &= cards - 1
        lacking = value - rules.table_value[card]
        if lacking >= 0 and subset_sums(rules, cards) >> lacking & 1:
            group |= bit(card)
            value = lacking
    return group


@kernel
def first_build(state: State, rules: RuleTable, card: int) -> int:
    """A card's build of the lowest value that is listed first, when nothing can be captured."""
    value = lowest(build_values(state, rules, card, subset_sums(rules, state.loose)))
    lacking = value - rules.hand_value[card]
    due = builds_due(state, rules, card)
    raised = due if due else builds_named(state, lacking, True)
    raised = with_builds(state, raised & -raised)
    group = 0 if due else first_group(rules, state.loose, lacking)
    use_group = group != 0 and (raised == 0 or listed_first(group, raised))
    return pack_move(card, value, group if use_group else raised)


@kernel
def greedy_move(state: State, rules: RuleTable) -> int:
    hand = state.hands[state.to_move]
    sums = subset_sums(rules, state.loose)
    captures = capturing_cards(state, rules, hand, sums)
    if not captures:  # so the mover has no duty, for an owner can always take the build
        builds = 0 if rules.free_trail else building_cards(state, rules, sums)
        if builds:
            return first_build(state, rules, cheapest(rules, builds))
        return pack_move(cheapest(rules, hand), 0, 0)
    best, best_worth = NO_MOVE, 0
    while captures:
        move = best_capture(state, rules, lowest(captures))
        captures &= captures - 1
        worth = capture_worth(state, rules, move)
        if worth > best_worth:
            best, best_worth = move, worth
    return best
