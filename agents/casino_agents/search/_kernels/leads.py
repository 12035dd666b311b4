"""How safely a side leads in each majority, from -1 to 1, while cards are still to be captured."""

import math

from casino_env._kernels.compiler.bits import SPADES, count, lowest, shift_left
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.scoring import MOST_CARDS, PRIMIERA, SUIT_COUNT, best_in_suit
from casino_env._kernels.game.state import State


@kernel
def lead(state: State, rules: RuleTable, side: int, majority: int, open_cards: int) -> float:
    if majority == PRIMIERA:
        return primiera_lead(state, rules, side, open_cards)
    counted, rival = rules.deck if majority == MOST_CARDS else rules.suit, 0
    for other in range(rules.sides):
        rival = max(rival, 0 if other == side else count(state.piles[other] & counted))
    ahead, left = count(state.piles[side] & counted) - rival, count(open_cards & counted)
    return float(ahead / math.sqrt(ahead * ahead + 1.5 * left + 0.1))


@kernel
def primiera_range(rules: RuleTable, pile: int, open_cards: int) -> tuple[float, float]:
    """The mean and the variance of a pile's primiera, if it gets one of each suit's best two."""
    mean = variance = 0.0
    for suit in range(SUIT_COUNT):
        first = second = best_in_suit(rules, pile, suit)
        cards = open_cards & shift_left(SPADES, suit)
        while cards:
            value = rules.primiera[lowest(cards)]
            first, second = max(first, value), max(second, min(first, value))
            cards &= cards - 1
        mean += (first + second) / 2
        variance += (first - second) * (first - second) / 4
    return mean, variance


@kernel
def primiera_lead(state: State, rules: RuleTable, side: int, open_cards: int) -> float:
    own, doubt = primiera_range(rules, state.piles[side], open_cards)
    rival = rivals_doubt = 0.0
    for other in range(rules.sides):
        mean, variance = primiera_range(rules, state.piles[other], open_cards)
        if other != side and mean > rival:
            rival, rivals_doubt = mean, variance
    # A card that one side gets, the other loses, so their doubts weigh more than their sum.
    ahead, doubt = own - rival, 3 * (doubt + rivals_doubt) + count(open_cards) / 2
    return ahead / math.sqrt(ahead * ahead + doubt + 0.1)
