"""Sweeps, the score sheet, and the end of a match."""

from casino_env._kernels.compiler.bits import ALL_CARDS, SPADES, count
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.dealing import is_final_deal
from casino_env._kernels.game.rule_table import CANCEL_ALL, CANCEL_NEVER, RuleTable, points_of
from casino_env._kernels.game.state import (
    CARD_POINTS,
    LEFTOVERS,
    MOST_CARDS,
    MOST_SPADES,
    NOBODY,
    SWEEPS,
    State,
)


@kernel
def highest_total(state: State, rules: RuleTable) -> int:
    best = 0
    for side in range(rules.sides):
        best = max(best, state.totals[side])
    return best


@kernel
def sweep_counts(state: State, rules: RuleTable) -> bool:
    """Whether clearing the table now would earn a sweep."""
    if is_final_deal(state, rules) and not rules.final_deal_sweeps:
        return False
    return bool(highest_total(state, rules) <= rules.sweep_limit)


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
def score_majority(state: State, rules: RuleTable, majority: int, counted: int) -> None:
    """Give a majority's points to the one side with most of the ``counted`` cards."""
    most, holder = -1, NOBODY
    for side in range(rules.sides):
        state.sheet[majority, side] = 0
        size = count(state.piles[side] & counted)
        if size >= most:
            holder = side if size > most else NOBODY
            most = size
    points = rules.majority_points[majority] + state.carried[majority]
    if holder != NOBODY:
        state.sheet[majority, holder] = points
        state.carried[majority] = 0
    elif rules.carry_ties:
        state.carried[majority] = points


@kernel
def score_round(state: State, rules: RuleTable) -> None:
    """Give out the leftovers, fill in the sheet, and add it to the totals."""
    leftovers = state.loose | state.built
    taker = NOBODY
    if leftovers and state.last_capturer != NOBODY:
        taker = rules.side_of[state.last_capturer]
        state.piles[taker] |= leftovers
        state.loose = state.built = state.build_count = 0
    score_majority(state, rules, MOST_CARDS, ALL_CARDS)
    score_majority(state, rules, MOST_SPADES, SPADES)
    for side in range(rules.sides):
        state.final_piles[side] = state.piles[side]
        state.sheet[CARD_POINTS, side] = points_of(rules, state.piles[side])
        state.sheet[SWEEPS, side] = state.sweeps[side] * rules.sweep_points
        state.sheet[LEFTOVERS, side] = rules.leftover_points if side == taker else 0
        for category in range(LEFTOVERS + 1):
            state.totals[side] += state.sheet[category, side]


@kernel
def leading_side(state: State, rules: RuleTable) -> int:
    """The side that alone has the highest total, or ``NOBODY``."""
    best = highest_total(state, rules)
    leader = NOBODY
    for side in range(rules.sides):
        if state.totals[side] == best:
            if leader != NOBODY:
                return NOBODY
            leader = side
    return leader


@kernel
def match_ends(state: State, rules: RuleTable) -> bool:
    """Whether the round just scored was the last."""
    if state.finished >= rules.rounds:
        return True
    return highest_total(state, rules) >= rules.target and leading_side(state, rules) != NOBODY
