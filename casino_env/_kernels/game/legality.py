"""Whether one given move is legal, and if not, which rule it breaks."""

from enum import IntEnum, auto

from casino_env._kernels.compiler.bits import bit, count, has
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import builds_due, builds_named, values_held, with_builds
from casino_env._kernels.game.groups import splits
from casino_env._kernels.game.options import card_options, matching_faces, owner_on_duty
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import State, card_of, cards_of, value_of


class Verdict(IntEnum):
    LEGAL = 0
    GAME_OVER = auto()
    NOT_IN_HAND = auto()
    OWNER_TRAILS = auto()
    MUST_PLAY = auto()
    NOT_ON_TABLE = auto()
    PART_OF_BUILD = auto()
    OTHER_RANK = auto()
    SEVERAL_FACES = auto()
    FACE_IN_SUM = auto()
    OTHER_BUILD_VALUE = auto()
    NO_SPLIT = auto()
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
        if owner_on_duty(state, rules):
            return Verdict.OWNER_TRAILS
        trails = rules.free_trail or card_options(state, rules)[0]
        return Verdict.LEGAL if trails else Verdict.MUST_PLAY
    if value_of(move) and not rules.building:
        return Verdict.NO_BUILDING
    if cards & ~(state.loose | state.built):
        return Verdict.NOT_ON_TABLE
    if with_builds(state, cards) != cards:
        return Verdict.PART_OF_BUILD
    if rules.hand_value[card] == 0 and not value_of(move):
        if cards & ~matching_faces(state, rules, card):
            return Verdict.OTHER_RANK
        return Verdict.SEVERAL_FACES if rules.one_face and count(cards) > 1 else Verdict.LEGAL
    if (cards | bit(card)) & ~rules.valued:
        return Verdict.FACE_IN_SUM
    verdict = judge_groups(state, rules, move)
    if verdict == Verdict.LEGAL and builds_due(state, rules, card) & ~cards:
        return Verdict.ABANDONS_BUILD
    return verdict


@kernel
def judge_groups(state: State, rules: RuleTable, move: int) -> Verdict:
    """Whether the cards of a capture or a build form the groups that it needs."""
    card, cards, announced = card_of(move), cards_of(move), value_of(move)
    value = announced if announced else rules.hand_value[card]
    loose = cards & state.loose
    other_builds = cards & state.built & ~with_builds(state, builds_named(state, value, False))
    if not announced:
        if other_builds:
            return Verdict.OTHER_BUILD_VALUE
    elif not has(values_held(rules, state.hands[state.to_move] & ~bit(card)), value):
        return Verdict.VALUE_NOT_HELD
    elif other_builds:
        raised = other_builds & builds_named(state, value - rules.hand_value[card], True)
        if count(raised) != 1 or with_builds(state, raised) != other_builds:
            return Verdict.BAD_RAISE
    else:
        loose |= bit(card)
    return Verdict.LEGAL if splits(rules, loose, value) else Verdict.NO_SPLIT
