"""What a position is worth to a side."""

import math

from casino_env._kernels.jit import kernel
from casino_env._kernels.rule_table import POINT_WORTH, RuleTable, worth_of
from casino_env._kernels.scoring import highest_total, leading_side
from casino_env._kernels.state import NOBODY, State, cards_of, owner_of

# A match's chances, as a logistic function of the lead: a round's margin spreads by about five
# points, and its winner gains about seven.
_LEAD_FOR_E_FOLD_ODDS = 3.0
_POINTS_A_ROUND = 7.0
_TIE_BREAK = 0.002  # of a win, for each point of margin


@kernel
def margin_after_round(state: State, rules: RuleTable, side: int) -> float:
    """A side's total less the others' mean."""
    others = 0
    for other in range(rules.sides):
        others += 0 if other == side else state.totals[other]
    return float(state.totals[side] - others / (rules.sides - 1))


@kernel
def win_chance(state: State, rules: RuleTable, side: int) -> float:
    """A side's share of the win after a round: exact if that was the last, else an estimate."""
    best = highest_total(state, rules)
    if state.over:
        winner = leading_side(state, rules)
        if winner != NOBODY:
            return 1.0 if winner == side else 0.0
        return float(1.0 / rules.sides)
    rounds = min(max((rules.target - best) / _POINTS_A_ROUND, 1.0), rules.rounds - state.finished)
    scale, odds = _LEAD_FOR_E_FOLD_ODDS * math.sqrt(rounds), 0.0
    for other in range(rules.sides):
        odds += math.exp((state.totals[other] - best) / scale)
    return math.exp((state.totals[side] - best) / scale) / odds


@kernel
def round_value(state: State, rules: RuleTable, side: int, to_win: bool) -> float:
    """What a round just scored is worth."""
    margin = margin_after_round(state, rules, side)
    return win_chance(state, rules, side) + _TIE_BREAK * margin if to_win else margin


@kernel
def margin_so_far(state: State, rules: RuleTable, side: int) -> float:
    """An estimate of the margin in the middle of a round, by the worth of the piles."""
    margin = 0.0
    for other in range(rules.sides):
        cards = state.piles[other]
        for index in range(state.build_count):
            if rules.side_of[owner_of(state.builds[index])] == other:
                cards |= cards_of(state.builds[index])
        held = worth_of(rules, cards) / POINT_WORTH + state.sweeps[other] * rules.sweep_points
        margin += held if other == side else -held / (rules.sides - 1)
    return margin + margin_after_round(state, rules, side)
