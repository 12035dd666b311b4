"""What a position is worth to a side, and how safely it leads in each majority."""

import math

from casino_env.engine.compiler.bits import SPADES, count, lowest, shift_left
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, points_of, worth_of
from casino_env.engine.game.scoring import (
    PRIMIERA,
    SUIT_COUNT,
    best_in_suit,
    leading_side,
)
from casino_env.engine.game.state import NOBODY, State, built_by
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

# The chance to win a match is estimated as a logistic function of the lead. With one round left,
# each lead of this size multiplies the odds by e, since a round's margin spreads by about five.
_LEAD_FOR_E_FOLD_ODDS = 3.0
_POINTS_A_ROUND = 7.0  # about what a round's winner gains, which tells how many rounds are left
POINTS_A_WIN = 4 * _LEAD_FOR_E_FOLD_ODDS
"""At even chances in the last round, so many points are worth as much as a whole win."""
_TIE_BREAK = 0.002  # the share of a win that a point of margin adds, so that points settle ties

spare_totals = scratch("f8", MAX_SEATS)


@kernel
def lead(state: State, rules: RuleTable, side: int, majority: int, open_cards: int) -> float:
    """How safely a side leads in a majority, from −1 to 1, with ``open_cards`` still to win."""
    if majority == PRIMIERA:
        return primiera_lead(state, rules, side, open_cards)
    counted = rules.majority_cards[majority]
    rival = 0
    for other in range(rules.sides):
        if other != side:
            rival = max(rival, count(state.piles[other] & counted))
    ahead = count(state.piles[side] & counted) - rival
    left = count(open_cards & counted)
    return float(ahead / math.sqrt(ahead * ahead + 1.5 * left + 0.1))


@kernel
def primiera_range(rules: RuleTable, pile: int, open_cards: int) -> tuple[float, float]:
    """The mean and the variance of a pile's primiera, if it gets one of each suit's best two."""
    mean = 0.0
    variance = 0.0
    for suit in range(SUIT_COUNT):
        first = best_in_suit(rules, pile, suit)
        second = first
        cards = open_cards & shift_left(SPADES, suit)
        while cards:
            value = rules.primiera[lowest(cards)]
            second = max(second, min(first, value))
            first = max(first, value)
            cards &= cards - 1
        mean += (first + second) / 2
        variance += (first - second) * (first - second) / 4
    return mean, variance


@kernel
def primiera_lead(state: State, rules: RuleTable, side: int, open_cards: int) -> float:
    """``lead`` for the primiera."""
    own, own_variance = primiera_range(rules, state.piles[side], open_cards)
    rival = 0.0
    rival_variance = 0.0
    for other in range(rules.sides):
        mean, variance = primiera_range(rules, state.piles[other], open_cards)
        if other != side and mean > rival:
            rival = mean
            rival_variance = variance
    # A card that one side gets, the other loses, so their variances weigh more than their sum.
    ahead = own - rival
    doubt = 3 * (own_variance + rival_variance) + count(open_cards) / 2
    return ahead / math.sqrt(ahead * ahead + doubt + 0.1)


@kernel
def win_chance(totals: Array, state: State, rules: RuleTable, side: int, unplayed: float) -> float:
    """A side's share of the win: exact once the match is over, else an estimate."""
    if state.over:
        winner = leading_side(state, rules)
        if winner != NOBODY:
            return 1.0 if winner == side else 0.0
        return float(1.0 / rules.sides)
    most = 0.0
    best = 0.0 if rules.aim > 0 else -math.inf
    for other in range(rules.sides):
        most = max(most, totals[other])
        best = max(best, rules.aim * totals[other])
    later = max((rules.target - most) / _POINTS_A_ROUND, 0.0 if unplayed else 1.0)
    rounds = unplayed + min(later, rules.rounds - state.finished - (1 if unplayed else 0))
    scale = _LEAD_FOR_E_FOLD_ODDS * math.sqrt(rounds)
    odds = 0.0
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
        if other != side:
            margin -= totals[other] / (rules.sides - 1)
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
