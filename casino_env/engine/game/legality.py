"""Whether one given move is legal, and which cards the mover may trail, capture and build with.

Neither lists any move. ``sums`` is always ``subset_sums`` of the loose cards.
"""

from casino_env.engine.compiler.bits import (
    NOT_ZERO,
    bit,
    count,
    has,
    lowest,
    only_lowest,
    shift_left,
    without_lowest,
)
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.game.captures import (
    capturing_cards,
    judge_capture,
    judge_valueless,
    values_within_reach,
)
from casino_env.engine.game.duty import BARRED, due_to_build, values_held, values_on_duty
from casino_env.engine.game.groups import splits, subset_sums
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import (
    State,
    builds_named,
    card_of,
    cards_of,
    value_of,
    values_built,
    with_builds,
)
from casino_env.rules.refusals import Verdict


@kernel
def judge(state: State, rules: RuleTable, move: int) -> Verdict:
    """The first rule that a move breaks, or ``LEGAL``. It lists no moves."""
    card = card_of(move)
    cards = cards_of(move)
    if state.over:
        return Verdict.GAME_OVER
    if not has(state.hands[state.to_move], card):
        return Verdict.NOT_IN_HAND
    if not cards:
        return judge_trail(state, rules, card)
    if value_of(move) and not rules.building:
        return Verdict.NO_BUILDING
    if cards & ~(state.loose | state.built):
        return Verdict.NOT_ON_TABLE
    if with_builds(state, cards) != cards:
        return Verdict.PART_OF_BUILD
    if rules.hand_value[card] == 0 and not value_of(move):
        return judge_valueless(state, rules, card, cards)
    if (cards | bit(card)) & ~rules.valued:
        return Verdict.FACE_IN_SUM
    if value_of(move):
        return judge_build(state, rules, card, value_of(move), cards)
    values = rules.values[card]
    nearest = Verdict.LEGAL  # of the faults found, the one that came nearest to being legal
    while values:
        verdict = judge_capture(state, rules, card, lowest(values), cards)
        if verdict == Verdict.LEGAL:
            return verdict
        nearest = verdict if verdict > nearest else nearest
        values = without_lowest(values)
    return nearest


@kernel
def judge_trail(state: State, rules: RuleTable, card: int) -> Verdict:
    """Whether a card of the mover's may trail."""
    if values_on_duty(state, rules):
        return Verdict.OWNER_TRAILS
    if rules.free_trail and not rules.must_capture:
        return Verdict.LEGAL
    trails, _, _ = card_options(state, rules)
    if has(trails, card):
        return Verdict.LEGAL
    return Verdict.MUST_CAPTURE if rules.free_trail else Verdict.MUST_PLAY


@kernel
def judge_build(state: State, rules: RuleTable, card: int, value: int, cards: int) -> Verdict:
    """Whether ``card`` may build a value on some loose cards and whole builds."""
    if not has(values_held(rules, state.hands[state.to_move] & ~bit(card)), value):
        return Verdict.VALUE_NOT_HELD
    loose = cards & state.loose
    other_builds = cards & state.built & ~with_builds(state, builds_named(state, value, False))
    if other_builds:
        raised = other_builds & builds_named(state, value - rules.hand_value[card], True)
        if count(raised) != 1 or with_builds(state, raised) != other_builds:
            return Verdict.BAD_RAISE
    else:
        loose |= bit(card)
    if not splits(rules, loose, value):
        return Verdict.NO_SPLIT
    abandons = due_to_build(state, rules, card, value) & ~cards
    return Verdict.ABANDONS_BUILD if abandons else Verdict.LEGAL


@kernel
def build_values(state: State, rules: RuleTable, card: int, sums: int) -> int:
    """A bit for each value that the mover may build with ``card``."""
    value = rules.hand_value[card]
    if value == 0:
        return 0
    # The card is added to loose cards or a single build, or it lies beside others of its value.
    on_top = shift_left((sums | values_built(state, True)) & NOT_ZERO, value)
    beside = values_within_reach(state, sums) & bit(value)
    values = values_held(rules, state.hands[state.to_move] & ~bit(card)) & (on_top | beside)
    untried = values if state.build_count else 0
    while untried:
        if due_to_build(state, rules, card, lowest(untried)) == BARRED:
            values ^= only_lowest(untried)
        untried = without_lowest(untried)
    return values


@kernel
def building_cards(state: State, rules: RuleTable, sums: int) -> int:
    """The mover's cards that can build."""
    hand = state.hands[state.to_move] if rules.building else 0
    cards = 0
    while hand:
        card = lowest(hand)
        hand = without_lowest(hand)
        cards |= shift_left(1 if build_values(state, rules, card, sums) else 0, card)
    return cards


@kernel
def card_options(state: State, rules: RuleTable) -> tuple[int, int, int]:
    """The mover's cards that may trail, that may capture, and that may build."""
    hand = state.hands[state.to_move]
    sums = subset_sums(rules, state.loose)
    captures = capturing_cards(state, rules, hand, sums)
    builds = building_cards(state, rules, sums)
    if values_on_duty(state, rules) or (not rules.free_trail and (captures | builds)):
        return 0, captures, builds
    trails = hand & ~captures if rules.must_capture else hand
    return trails, captures, builds
