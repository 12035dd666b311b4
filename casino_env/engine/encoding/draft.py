"""The ``steps`` encoding: a move put together one action at a time.

A capture or a build names its table cards group by group, and a group adds up to the move's value.
Within a group the cards come in falling order of index, and the groups come in falling order of
their first cards. The mask offers only cards with which the group can be completed, and a move may
finish after any complete group. So no sequence of legal actions leads to a dead end.

A capture that may leave no group takes its groups in any order, and finishes with the last. A card
that could capture as either of two values announces which.
"""

from typing import Protocol

from casino_env.engine.compiler.bits import below, bit, choose, count, has, highest, lowest
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.compiler.structs import Int8, Int32, Int64, scratch, struct_type
from casino_env.engine.game.captures import (
    addable_cards,
    build_parts,
    capture_parts,
    capture_values,
    takes_as,
)
from casino_env.engine.game.chance import draw, pick
from casino_env.engine.game.groups import next_group, splits, subset_sums
from casino_env.engine.game.legality import build_values, card_options
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import (
    NO_MOVE,
    State,
    builds_named,
    card_of,
    cards_of,
    pack_move,
    value_of,
    with_builds,
)

# The first action of each kind. Where there is one for each card, its index is added.
TRAIL = 0
CAPTURE = 52
ADD = 104
FINISH = 156
BUILD = 157
ANNOUNCE = 209  # the value 1, up to the rules' top value
NO_ACTION = -1
NO_BOUND = 52  # above every card's index

# A draft's verb.
CAPTURING = 1
BUILDING = 2


class Draft(Protocol):
    """An unfinished move, and the actions that may go on from it."""

    # The legal actions: four sets of cards, a bit for each value to announce, and a flag.
    trails: Int64
    captures: Int64
    adds: Int64
    builds: Int64
    values: Int32
    finish: Int32

    # The move so far.
    chosen: Int64  # its table cards
    verb: Int8  # CAPTURING, BUILDING, or 0 before the first action
    card: Int8
    value: Int8  # as announced, by a build or by a card with two values
    is_due: Int8  # whether the one card on offer is a whole that the move must use
    lacking: Int8  # how much the group being filled still needs
    card_bound: Int8  # the next card of that group must have a lower index than this
    group_bound: Int8  # the first card of the next group must have a lower index than this


DRAFT = struct_type(Draft)
_spare_drafts = scratch(DRAFT, 1)


@kernel
def open_draft(draft: Draft, state: State, rules: RuleTable) -> None:
    """Offer the first actions of the mover's turn."""
    draft.trails, draft.captures, draft.builds = card_options(state, rules)
    draft.adds = 0
    draft.values = 0
    draft.finish = 0
    draft.chosen = 0
    draft.verb = 0
    draft.card = 0
    draft.value = 0
    draft.lacking = 0
    draft.is_due = 0
    draft.card_bound = draft.group_bound = NO_BOUND


@kernel
def group_value(draft: Draft, rules: RuleTable) -> int:
    """What each group of the move adds up to."""
    return int(draft.value) if draft.value else int(rules.hand_value[draft.card])


@kernel
def offer(draft: Draft, state: State, rules: RuleTable) -> None:
    """Work out the actions that go on from a move's beginning."""
    draft.trails = draft.captures = draft.builds = draft.adds = draft.values = draft.finish = 0
    card = draft.card
    value = group_value(draft, rules)
    chosen = draft.chosen
    if draft.verb == BUILDING:
        if not draft.value:
            draft.values = build_values(state, rules, card, subset_sums(rules, state.loose))
            return
        parts = build_parts(state, rules, card, value)
    else:
        if not draft.value and count(rules.values[card]) > 1:
            draft.values = capture_values(state, rules, card)
            return
        parts = capture_parts(state, rules, card, value)
    due = parts.due & ~chosen
    draft.is_due = due != 0
    if parts.leaves_none:
        draft.group_bound = NO_BOUND
    if due:
        draft.adds = bit(highest(due))
    elif draft.lacking:
        draft.adds = addable_cards(rules, parts, chosen, draft.card_bound, draft.lacking)
        if not chosen:  # the played card's group may be a raise
            draft.adds |= builds_named(state, draft.lacking, True)
    else:
        if not (parts.only_one and chosen):
            wholes = parts.wholes & below(draft.group_bound) & ~chosen
            draft.adds = wholes | addable_cards(rules, parts, chosen, draft.group_bound, value)
        draft.finish = chosen != 0 and not (parts.leaves_none and draft.adds != 0)


@kernel
def add_card(draft: Draft, state: State, rules: RuleTable, card: int) -> None:
    """Add a table card to the move, and with it the rest of any build that it lies in."""
    whole = draft.is_due != 0 or has(state.built | ~rules.valued, card) != 0
    if not draft.lacking and not draft.is_due:
        draft.group_bound = card
        draft.lacking = group_value(draft, rules)
    draft.lacking = 0 if whole else draft.lacking - rules.table_value[card]
    draft.card_bound = card if draft.lacking else NO_BOUND
    draft.chosen |= with_builds(state, bit(card))


@kernel
def count_actions(draft: Draft) -> int:
    cards = count(draft.trails) + count(draft.captures) + count(draft.adds) + count(draft.builds)
    return cards + count(draft.values) + int(draft.finish)


@kernel
def nth_action(draft: Draft, index: int) -> int:
    """The legal action at ``index``, in rising order."""
    # Find the kind of action that `index` falls in, without a branch that could be mispredicted.
    first = TRAIL
    found = draft.trails
    before = 0
    total = count(draft.trails)
    for start, actions in (
        (CAPTURE, draft.captures),
        (ADD, draft.adds),
        (FINISH, int(draft.finish)),
        (BUILD, draft.builds),
        (ANNOUNCE - 1, int(draft.values)),
    ):
        reached = index >= total
        first = choose(reached, start, first)
        found = choose(reached, actions, found)
        before = choose(reached, total, before)
        total = total + count(actions)
    return first + pick(found, index - before)


@kernel
def draft_allows(draft: Draft, action: int) -> bool:
    """Whether an action that is in range is legal."""
    if action < CAPTURE:
        return has(draft.trails, action) != 0
    if action < ADD:
        return has(draft.captures, action - CAPTURE) != 0
    if action < FINISH:
        return has(draft.adds, action - ADD) != 0
    if action == FINISH:
        return bool(draft.finish)
    if action < ANNOUNCE:
        return has(draft.builds, action - BUILD) != 0
    return has(draft.values, action - ANNOUNCE + 1) != 0


@kernel
def extend_draft(draft: Draft, state: State, rules: RuleTable, action: int) -> int:
    """Take a legal action, and each sole legal one after it. Give the move, if that ends it."""
    if action < CAPTURE:
        return pack_move(action, 0, 0)
    while action != FINISH:
        if action < ADD:
            draft.verb = CAPTURING
            draft.card = action - CAPTURE
        elif action < FINISH:
            add_card(draft, state, rules, action - ADD)
        elif action < ANNOUNCE:
            draft.verb = BUILDING
            draft.card = action - BUILD
        else:
            draft.value = action - ANNOUNCE + 1
            if draft.verb == BUILDING:
                draft.lacking = draft.value - rules.hand_value[draft.card]
        offer(draft, state, rules)
        if count_actions(draft) > 1:
            return NO_MOVE
        action = nth_action(draft, 0)
    return pack_move(draft.card, draft.value if draft.verb == BUILDING else 0, draft.chosen)


@kernel
def random_move(state: State, rules: RuleTable, seed: int) -> int:
    """The ``random`` baseline: each legal action as likely, until they make a move."""
    draft = _spare_drafts()[0]
    open_draft(draft, state, rules)
    move = NO_MOVE
    draws = 0
    while move == NO_MOVE:
        action = nth_action(draft, draw(seed, draws, count_actions(draft)))
        move = extend_draft(draft, state, rules, action)
        draws += 1
    return move


@kernel
def action_towards(draft: Draft, state: State, rules: RuleTable, move: int) -> int:
    """The next action that leads to a legal move.

    If the draft can no longer become that move, this or a later action is illegal or ``NO_ACTION``.
    """
    card = card_of(move)
    value = value_of(move)
    left = cards_of(move) & ~draft.chosen
    if not draft.verb:
        if value:
            return BUILD + card
        return (CAPTURE if left else TRAIL) + card
    if draft.values:
        if draft.verb == CAPTURING:
            is_lower = takes_as(state, rules, card, lowest(draft.values), left)
            value = lowest(draft.values) if is_lower else highest(draft.values)
        return ANNOUNCE + value - 1 if value else NO_ACTION
    if not left:
        return FINISH
    loose = left & state.loose
    if not draft.lacking:
        names = left & builds_named(state, group_value(draft, rules), False)
        return ADD + highest(loose | names) if loose | names else NO_ACTION
    if left & draft.adds & state.built:
        return ADD + lowest(left & draft.adds & state.built)
    pool = loose & below(draft.card_bound)
    group = next_group(rules, pool, draft.lacking, 0, True)
    while group and not splits(rules, loose ^ group, group_value(draft, rules)):
        group = next_group(rules, pool, draft.lacking, group, True)
    return ADD + highest(group) if group else NO_ACTION
