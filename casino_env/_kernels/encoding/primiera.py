"""What the ``menu``'s summary and rows add under rules with a primiera."""

from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.encoding.fields import IN_PRIMIERA_MOVE, IN_SUMMARY
from casino_env._kernels.encoding.observe import clipped
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.scoring import PRIMIERA, SUIT_COUNT, best_in_suit
from casino_env._kernels.game.state import State
from casino_env._support.arrays import Array


@kernel
def primiera_so_far(rules: RuleTable, pile: int) -> int:
    """The sum of a pile's best values, whether or not it has every suit yet."""
    total = 0
    for suit in range(SUIT_COUNT):
        total += best_in_suit(rules, pile, suit)
    return total


@kernel
def best_rival_pile(state: State, rules: RuleTable, side: int) -> int:
    best = 0
    for other in range(rules.sides):
        pile = 0 if other == side else state.piles[other]
        if primiera_so_far(rules, pile) > primiera_so_far(rules, best):
            best = pile
    return best


@kernel
def write_primiera_summary(summary: Array, state: State, rules: RuleTable, seat: int) -> None:
    own, rival = (
        state.piles[rules.side_of[seat]],
        best_rival_pile(state, rules, rules.side_of[seat]),
    )
    uncaptured = unseen_by(state, seat) | state.hands[seat] | state.loose | state.built
    for suit in range(SUIT_COUNT):
        summary[IN_SUMMARY.own_primiera + suit] = best_in_suit(rules, own, suit)
        summary[IN_SUMMARY.rival_primiera + suit] = best_in_suit(rules, rival, suit)
        summary[IN_SUMMARY.open_primiera + suit] = best_in_suit(rules, uncaptured, suit)
    summary[IN_SUMMARY.primiera_carried] = clipped(state.carried[PRIMIERA])


@kernel
def write_primiera_move(
    out: Array, summary: Array, after: State, rules: RuleTable, seat: int
) -> None:
    """Describe the move by ``seat`` that led to ``after``, against the summary from before it."""
    for suit in range(SUIT_COUNT):
        own = best_in_suit(rules, after.piles[rules.side_of[seat]], suit)
        held = best_in_suit(rules, after.hands[seat], suit)
        left = best_in_suit(rules, after.loose | after.built, suit)
        rival = summary[IN_SUMMARY.rival_primiera + suit]
        out[IN_PRIMIERA_MOVE.primiera_gain + suit] = own - summary[IN_SUMMARY.own_primiera + suit]
        out[IN_PRIMIERA_MOVE.primiera_in_hand + suit] = max(held - own, 0)
        out[IN_PRIMIERA_MOVE.primiera_on_table + suit] = max(left - rival, 0)
