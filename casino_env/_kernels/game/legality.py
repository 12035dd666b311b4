"""Whether one given move is legal, and if not, which rule it breaks."""

from enum import IntEnum, auto

from casino_env._kernels.compiler.bits import bit, count, has, lowest
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import builds_named, with_builds
from casino_env._kernels.game.captures import capture_terms
from casino_env._kernels.game.duty import due_to_build, values_held, values_on_duty
from casino_env._kernels.game.groups import splits, subset_sums
from casino_env._kernels.game.options import card_options
from casino_env._kernels.game.rule_table import RuleTable, total_of
from casino_env._kernels.game.state import State, card_of, cards_of, value_of


class Verdict(IntEnum):
    """Of a card's two values, the one with the later verdict came nearer to being legal."""

    LEGAL = 0
    GAME_OVER = auto()
    NOT_IN_HAND = auto()
    OWNER_TRAILS = auto()
    MUST_PLAY = auto()
    MUST_CAPTURE = auto()
    NOT_ON_TABLE = auto()
    PART_OF_BUILD = auto()
    OTHER_RANK = auto()
    SEVERAL_FACES = auto()
    SWEEPER_STOPS = auto()
    FACE_IN_SUM = auto()
    OTHER_BUILD_VALUE = auto()
    NO_SPLIT = auto()
    SEVERAL_GROUPS = auto()
    SKIPS_MATCH = auto()
    LEAVES_GROUP = auto()
    NO_BUILDING = auto()
    VALUE_OUT_OF_RANGE = auto()  # found before a move is packed
    VALUE_NOT_HELD = auto()
    BAD_RAISE = auto()
    ABANDONS_BUILD = auto()


@kernel
def judge(state: State, rules: RuleTable, move: int) -> Verdict:
    """The first rule that a move breaks, or ``LEGAL``. It lists no moves."""
    card, cards = card_of(move), cards_of(move)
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
    values, nearest = rules.values[card], Verdict.LEGAL
    while values:
        verdict = judge_capture(state, rules, card, lowest(values), cards)
        if verdict == Verdict.LEGAL:
            return verdict
        nearest, values = verdict if verdict > nearest else nearest, values & values - 1
    return nearest


@kernel
def judge_trail(state: State, rules: RuleTable, card: int) -> Verdict:
    if values_on_duty(state, rules):
        return Verdict.OWNER_TRAILS
    if (rules.free_trail and not rules.must_capture) or has(card_options(state, rules)[0], card):
        return Verdict.LEGAL
    return Verdict.MUST_CAPTURE if rules.free_trail else Verdict.MUST_PLAY


@kernel
def judge_valueless(state: State, rules: RuleTable, card: int, cards: int) -> Verdict:
    terms = capture_terms(state, rules, card, 0)
    if cards & ~terms.wholes:
        return Verdict.OTHER_RANK
    if terms.only_one and count(cards) > 1:
        return Verdict.SEVERAL_FACES
    return Verdict.SWEEPER_STOPS if terms.due & ~cards else Verdict.LEGAL


@kernel
def judge_capture(state: State, rules: RuleTable, card: int, value: int, cards: int) -> Verdict:
    """Whether ``card``, as one of its values, may take some loose cards and whole builds."""
    terms, loose = capture_terms(state, rules, card, value), cards & state.loose
    if cards & state.built & ~with_builds(state, terms.wholes):
        return Verdict.OTHER_BUILD_VALUE
    if not splits(rules, loose, value):
        return Verdict.NO_SPLIT
    if terms.only_one and total_of(rules, loose) != value:
        return Verdict.SEVERAL_GROUPS
    if loose & ~terms.pool:
        return Verdict.SKIPS_MATCH
    if terms.leaves_none and has(subset_sums(rules, terms.pool & ~loose), value):
        return Verdict.LEAVES_GROUP
    return Verdict.ABANDONS_BUILD if terms.due & ~cards else Verdict.LEGAL


@kernel
def takes_as(state: State, rules: RuleTable, card: int, value: int, cards: int) -> bool:
    return judge_capture(state, rules, card, value, cards) == Verdict.LEGAL


@kernel
def judge_build(state: State, rules: RuleTable, card: int, value: int, cards: int) -> Verdict:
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
