"""When clearing the table earns a sweep, and how sweeps cancel."""

from casino_env._kernels.compiler.bits import count, has
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.rule_table import CANCEL_ALL, CANCEL_NEVER, RuleTable, total_of
from casino_env._kernels.game.state import MAX_SEATS, State, card_of, cards_of, value_of


@kernel
def highest_total(state: State, rules: RuleTable) -> int:
    best = 0
    for side in range(rules.sides):
        best = max(best, state.totals[side])
    return best


@kernel
def cards_in_hands(state: State) -> int:
    held = 0
    for seat in range(MAX_SEATS):
        held |= state.hands[seat]
    return count(held)


@kernel
def sweep_counts_at(state: State, rules: RuleTable, undealt: int, held: int) -> bool:
    """Whether a sweep would count in this round, with so many cards in the deck and the hands."""
    if undealt < rules.players and not (
        rules.final_deal_sweeps and (rules.last_play_sweeps or held != 1)
    ):
        return False
    return bool(highest_total(state, rules) <= rules.sweep_limit)


@kernel
def sweep_counts(state: State, rules: RuleTable) -> bool:
    """Whether clearing the table now would earn a sweep, unless a sweeper does it."""
    return sweep_counts_at(state, rules, count(state.stock), cards_in_hands(state))


@kernel
def earns_sweep(state: State, rules: RuleTable, move: int) -> bool:
    """Whether a move that is about to be made does."""
    if cards_of(move) != state.loose | state.built or not cards_of(move) or value_of(move):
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
        state.piles[side], state.loose = state.loose, 0
        if sweep_counts(state, rules):
            state.sweeps[side] = total // rules.dealer_sweep
