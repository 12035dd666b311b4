"""Shuffling and dealing."""

from casino_env._kernels.compiler.bits import bit, count
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.game.chance import derive, shuffle
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import MAX_SEATS, NOBODY, State


@kernel
def next_seat(rules: RuleTable, seat: int) -> int:
    return seat + 1 if seat + 1 < rules.players else 0


@kernel
def is_final_deal(state: State, rules: RuleTable) -> bool:
    """Whether the deck has no card left for each seat."""
    return bool(count(state.stock) < rules.players)


@kernel
def share(rules: RuleTable, cards: int) -> int:
    """How many cards each seat gets from so many: a deck too short is shared equally."""
    size: int = rules.hand_size
    return size if cards >= size * rules.players else cards // rules.players


@kernel
def take_from_deck(state: State, size: int) -> int:
    cards = 0
    for place in range(state.dealt, state.dealt + size):
        cards |= bit(state.deck[place])
    state.dealt += size
    state.stock &= ~cards
    return cards


@kernel
def deal(state: State, rules: RuleTable, table_size: int) -> None:
    """Give each seat a hand, leader first, and then ``table_size`` cards to the table."""
    size = share(rules, count(state.stock) - table_size)
    seat = state.to_move = state.leader
    for _ in range(rules.players):
        state.hands[seat] = take_from_deck(state, size)
        state.played[seat] = state.passed[seat] = 0
        seat = next_seat(rules, seat)
    state.loose |= take_from_deck(state, table_size)


@kernel
def clear_table(state: State) -> None:
    """Put away all that belongs to one round."""
    state.loose = state.built = 0
    for index in range(state.build_count):
        state.builds[index] = 0
    state.build_count = 0
    state.last_capturer = NOBODY
    for seat in range(MAX_SEATS):
        state.piles[seat] = 0
        state.sweeps[seat] = 0
        state.promised[seat] = 0


@kernel
def deal_round(state: State, rules: RuleTable) -> None:
    """Begin a round from the deck as it lies."""
    clear_table(state)
    state.stock = rules.deck
    state.dealt = 0
    deal(state, rules, rules.table_size)


@kernel
def start_round(state: State, rules: RuleTable) -> None:
    """Shuffle and deal. The deck depends on the seed and the round alone, never on play."""
    shuffle(state.deck, rules.deck, derive(state.seed, state.finished))
    deal_round(state, rules)


@kernel
def start_match(state: State, rules: RuleTable, seed: int, leader: int) -> None:
    state.seed = seed
    state.leader = leader
    state.finished = state.over = 0
    state.carried[0] = state.carried[1] = 0
    for side in range(MAX_SEATS):
        state.totals[side] = 0
    start_round(state, rules)
