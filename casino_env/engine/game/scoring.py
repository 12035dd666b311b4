"""What scores: majorities, card points and sweeps. Also the score sheet, and the match's end."""

from casino_env.cards import SUITS
from casino_env.engine.compiler.bits import SPADES, count, has, lowest, shift_left, without_lowest
from casino_env.engine.compiler.jit import kernel, rare
from casino_env.engine.game.rule_table import (
    CANCEL_ALL,
    CANCEL_NEVER,
    RuleTable,
    points_of,
    total_of,
)
from casino_env.engine.game.state import NOBODY, SHEET_ROWS, State, card_of, cards_of, value_of
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.scoring import CATEGORIES, MAJORITIES, MAJORITY_COUNT

MOST_CARDS, MOST_OF_SUIT, PRIMIERA, MOST_SEVENS = range(4)  # places in MAJORITIES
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
        cards = without_lowest(cards)
    return best


@kernel
def standing(rules: RuleTable, majority: int, pile: int) -> int:
    """The measure of a pile by which a majority is decided."""
    if majority != PRIMIERA:
        return count(pile & rules.majority_cards[majority])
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
    row = _MAJORITY_ROWS[majority]
    most = -1
    holder = NOBODY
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
        state.loose = 0
        state.built = 0
        state.build_count = 0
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
    best = rules.aim * state.totals[0]
    winner = 0
    for side in range(1, rules.sides):
        total = rules.aim * state.totals[side]
        if total >= best:
            winner = side if total > best else NOBODY
            best = total
    return winner


@kernel
def match_ends(state: State, rules: RuleTable) -> bool:
    """Whether the round just scored was the last."""
    if state.finished >= rules.rounds:
        return True
    return highest_total(state, rules) >= rules.target and leading_side(state, rules) != NOBODY


@kernel
def highest_total(state: State, rules: RuleTable) -> int:
    best = 0
    for side in range(rules.sides):
        best = max(best, state.totals[side])
    return best


@kernel
def cards_in_hands(state: State) -> int:
    """How many cards the seats hold in all."""
    held = 0
    for seat in range(MAX_SEATS):
        held |= state.hands[seat]
    return count(held)


@kernel
def sweep_counts_at(state: State, rules: RuleTable, undealt: int, held: int) -> bool:
    """Whether a sweep would count in this round, with so many cards in the deck and the hands."""
    if undealt < rules.players:  # the final deal
        if not rules.final_deal_sweeps:
            return False
        if not rules.last_play_sweeps and held == 1:
            return False
    return bool(highest_total(state, rules) <= rules.sweep_limit)


@kernel
def sweep_counts(state: State, rules: RuleTable) -> bool:
    """Whether clearing the table now would earn a sweep, unless a sweeper does it."""
    return sweep_counts_at(state, rules, count(state.stock), cards_in_hands(state))


@kernel
def earns_sweep(state: State, rules: RuleTable, move: int) -> bool:
    """Whether a move that is about to be made earns a sweep."""
    if cards_of(move) != (state.loose | state.built) or not cards_of(move) or value_of(move):
        return False
    return not has(rules.sweepers, card_of(move)) and sweep_counts(state, rules)


@kernel
def award_sweep(state: State, rules: RuleTable, side: int) -> None:
    """Count a sweep, and cancel once every side holds one."""
    state.sweeps[side] += 1
    if rules.sweep_cancel == CANCEL_NEVER:
        return
    for other in range(rules.sides):
        if state.sweeps[other] == 0:
            return
    for other in range(rules.sides):
        state.sweeps[other] = 0 if rules.sweep_cancel == CANCEL_ALL else state.sweeps[other] - 1


@kernel
def let_dealer_sweep(state: State, rules: RuleTable) -> None:
    """Give the dealer a first table that totals a multiple of ``dealer_sweep``."""
    if not rules.dealer_sweep or not state.loose or state.loose & ~rules.valued:
        return
    total = total_of(rules, state.loose)
    if total % rules.dealer_sweep == 0:
        state.last_capturer = (state.leader + rules.players - 1) % rules.players
        side = rules.side_of[state.last_capturer]
        state.piles[side] = state.loose
        state.loose = 0
        if sweep_counts(state, rules):
            state.sweeps[side] = total // rules.dealer_sweep
