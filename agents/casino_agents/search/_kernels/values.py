"""What a position is worth to a side."""

import math

from casino_agents.search._kernels.leads import lead
from casino_env._kernels.compiler.bits import scratch
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.builds import built_by
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.rule_table import POINT_WORTH, RuleTable, points_of, worth_of
from casino_env._kernels.game.scoring import leading_side
from casino_env._kernels.game.state import MAJORITY_COUNT, MAX_SEATS, NOBODY, State
from casino_env._support.arrays import Array

# The chance to win a match is estimated as a logistic function of the lead. With one round left,
# each lead of this size multiplies the odds by e, since a round's margin spreads by about five.
_LEAD_FOR_E_FOLD_ODDS = 3.0
_POINTS_A_ROUND = 7.0  # about what a round's winner gains, which tells how many rounds are left
POINTS_A_WIN = 4 * _LEAD_FOR_E_FOLD_ODDS
"""At even chances in the last round, so many points are worth as much as a whole win."""
_TIE_BREAK = 0.002  # the share of a win that a point of margin adds, so that points settle ties

spare_totals = scratch("f8", MAX_SEATS)


@kernel
def win_chance(totals: Array, state: State, rules: RuleTable, side: int, unplayed: float) -> float:
    """A side's share of the win: exact once the match is over, else an estimate."""
    if state.over:
        winner = leading_side(state, rules)
        if winner != NOBODY:
            return 1.0 if winner == side else 0.0
        return float(1.0 / rules.sides)
    most, best = 0.0, 0.0 if rules.aim > 0 else -math.inf
    for other in range(rules.sides):
        most, best = max(most, totals[other]), max(best, rules.aim * totals[other])
    later = max((rules.target - most) / _POINTS_A_ROUND, 0.0 if unplayed else 1.0)
    rounds = unplayed + min(later, rules.rounds - state.finished - (1 if unplayed else 0))
    scale, odds = _LEAD_FOR_E_FOLD_ODDS * math.sqrt(rounds), 0.0
    for other in range(rules.sides):
        odds += math.exp((rules.aim * totals[other] - best) / scale)
    return math.exp((rules.aim * totals[side] - best) / scale) / odds


@kernel
def value_of_totals(
    totals: Array, state: State, rules: RuleTable, side: int, unplayed: float, to_win: bool
) -> float:
    """A side's lead over the others' mean total, or its chance to win.

    ``totals`` are those expected after this round, of which a share is ``unplayed``.
    """
    margin: float = totals[side]
    for other in range(rules.sides):
        margin -= 0.0 if other == side else totals[other] / (rules.sides - 1)
    margin *= rules.aim
    if to_win:
        return win_chance(totals, state, rules, side, unplayed) + _TIE_BREAK * margin
    return margin


@kernel
def round_value(state: State, rules: RuleTable, side: int, to_win: bool) -> float:
    """What a round just scored is worth."""
    totals = spare_totals()
    for other in range(rules.sides):
        totals[other] = state.totals[other]
    return value_of_totals(totals, state, rules, side, 0.0, to_win)


@kernel
def pile_worth(state: State, rules: RuleTable, side: int) -> float:
    """What a side's cards are likely to score.

    ``greedy``'s worth is made for Casino's own majorities. Other games' are judged by their leads.
    """
    cards = state.piles[side] | built_by(state, rules, side)
    if not rules.is_beyond_casino:
        return worth_of(rules, cards) / POINT_WORTH
    points = float(points_of(rules, cards))
    open_cards = unseen_by(state, 0) | state.hands[0] | state.loose | state.built
    for majority in range(MAJORITY_COUNT):
        stake = rules.majority_points[majority] + state.carried[majority]
        if stake:
            points += stake * (1 + lead(state, rules, side, majority, open_cards)) / 2
    return points


@kernel
def margin_so_far(state: State, rules: RuleTable, side: int) -> float:
    """An estimate of the margin in the middle of a round, by the worth of the piles."""
    totals = spare_totals()
    for other in range(rules.sides):
        held = pile_worth(state, rules, other) + state.sweeps[other] * rules.sweep_points
        totals[other] = state.totals[other] + held
    return value_of_totals(totals, state, rules, side, 0.0, False)
