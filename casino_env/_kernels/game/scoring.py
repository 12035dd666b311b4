"""The score sheet, and the end of a match. This is the one statement of what each line pays."""

from casino_env._definition.categories import CATEGORIES, MAJORITIES
from casino_env._kernels.compiler.bits import SPADES, count, lowest, shift_left
from casino_env._kernels.compiler.jit import kernel, rare
from casino_env._kernels.game.rule_table import RuleTable, points_of
from casino_env._kernels.game.state import MAJORITY_COUNT, NOBODY, SHEET_ROWS, State
from casino_env._kernels.game.sweeps import highest_total
from casino_env.cards import SUITS

MOST_CARDS, MOST_OF_SUIT, PRIMIERA = range(MAJORITY_COUNT)
SUIT_COUNT = len(SUITS)
# Rows of the sheet.
_MAJORITY_ROWS = tuple(CATEGORIES.index(each.category) for each in MAJORITIES)
_CARD_POINTS, _SWEEPS, _LEFTOVERS = map(CATEGORIES.index, ("card_points", "sweeps", "leftovers"))


@kernel
def best_in_suit(rules: RuleTable, cards: int, suit: int) -> int:
    """The highest primiera value among a set's cards of one suit, or 0."""
    cards &= shift_left(SPADES, suit)
    best = 0
    while cards:
        best = max(best, rules.primiera[lowest(cards)])
        cards &= cards - 1
    return best


@kernel
def standing(rules: RuleTable, majority: int, pile: int) -> int:
    """The measure of a pile by which a majority is decided."""
    if majority == MOST_CARDS:
        return count(pile)
    if majority == MOST_OF_SUIT:
        return count(pile & rules.suit)
    total = 0
    for suit in range(SUIT_COUNT):
        best = best_in_suit(rules, pile, suit)
        if not best:
            return 0
        total += best
    return total


@kernel
def score_majority(state: State, rules: RuleTable, majority: int) -> None:
    """Give a majority's points to the one side that stands highest."""
    points = rules.majority_points[majority] + state.carried[majority]
    row, most, holder = _MAJORITY_ROWS[majority], -1, NOBODY
    for side in range(rules.sides):
        state.sheet[row, side] = 0
        size = standing(rules, majority, state.piles[side]) if points else 0
        if size >= most:
            holder = side if size > most else NOBODY
            most = size
    if holder != NOBODY:
        state.sheet[row, holder] = points
        state.carried[majority] = 0
    elif rules.carry_ties:
        state.carried[majority] = points


@rare
def score_round(state: State, rules: RuleTable) -> None:
    """Give out the leftovers, fill in the sheet, and add it to the totals."""
    leftovers = state.loose | state.built
    taker = NOBODY
    if leftovers and state.last_capturer != NOBODY:
        taker = rules.side_of[state.last_capturer]
        state.piles[taker] |= leftovers
        state.loose = state.built = state.build_count = 0
    for majority in range(MAJORITY_COUNT):
        score_majority(state, rules, majority)
    for side in range(rules.sides):
        state.final_piles[side] = state.piles[side]
        state.sheet[_CARD_POINTS, side] = points_of(rules, state.piles[side])
        state.sheet[_SWEEPS, side] = state.sweeps[side] * rules.sweep_points
        state.sheet[_LEFTOVERS, side] = rules.leftover_points if side == taker else 0
        for row in range(SHEET_ROWS):
            state.totals[side] += state.sheet[row, side]


@kernel
def leading_side(state: State, rules: RuleTable) -> int:
    """The side that alone has the highest total, or with ``lowest_wins`` the lowest; or nobody."""
    best, leader = rules.aim * state.totals[0], 0
    for side in range(1, rules.sides):
        total = rules.aim * state.totals[side]
        if total >= best:
            best, leader = total, side if total > best else NOBODY
    return leader


@kernel
def match_ends(state: State, rules: RuleTable) -> bool:
    """Whether the round just scored was the last."""
    if state.finished >= rules.rounds:
        return True
    return highest_total(state, rules) >= rules.target and leading_side(state, rules) != NOBODY
