"""Shuffling and dealing."""

from casino_env.engine.compiler.bits import ACES, bit, count, shift_left
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.game.chance import derive, shuffle, skip
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.scoring import SUIT_COUNT, let_dealer_sweep
from casino_env.engine.game.state import NOBODY, State
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

_DRAWS_PER_SHUFFLE = 52
_SUIT_BITS = 2  # a card's index is its rank, and below that its suit


@kernel
def next_seat(rules: RuleTable, seat: int) -> int:
    return seat + 1 if seat + 1 < rules.players else 0


@kernel
def is_final_deal(state: State, rules: RuleTable) -> bool:
    """Whether the deck has no card left for each seat."""
    return bool(count(state.stock) < rules.players)


@kernel
def hand_size_from(rules: RuleTable, cards: int) -> int:
    """How many cards each seat gets from so many: a deck too short is shared equally."""
    size: int = rules.hand_size
    return size if cards >= size * rules.players else cards // rules.players


@kernel
def take_from_deck(state: State, size: int) -> int:
    """Remove so many cards from the top of the stock, and give their set."""
    cards = 0
    for place in range(state.dealt, state.dealt + size):
        cards |= bit(state.deck[place])
    state.dealt += size
    state.stock &= ~cards
    return cards


@kernel
def deal(state: State, rules: RuleTable, table_size: int) -> None:
    """Give each seat a hand, leader first, and then ``table_size`` cards to the table."""
    size = hand_size_from(rules, count(state.stock) - table_size)
    seat = state.leader
    state.to_move = seat
    for _ in range(rules.players):
        state.hands[seat] = take_from_deck(state, size)
        state.played[seat] = 0
        state.passed[seat] = 0
        if not rules.free_trail:
            state.barred[seat] = 0
            state.gaps[seat] = 0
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
    let_dealer_sweep(state, rules)


@kernel
def needs_redeal(deck: Array, rules: RuleTable) -> bool:
    """Whether the first table of a deck shows more of some rank than its limit."""
    first = hand_size_from(rules, count(rules.deck) - rules.table_size) * rules.players
    table = 0
    for place in range(first, first + rules.table_size):
        rank = deck[place] >> _SUIT_BITS
        table |= bit(deck[place])
        of_rank = shift_left(ACES, SUIT_COUNT * rank)
        if count(table & of_rank) > rules.table_limit[rank]:
            return True
    return False


@kernel
def shuffle_round(deck: Array, rules: RuleTable, seed: int, index: int) -> None:
    """Lay out the deck of a match's round. It depends on the seed and the round, never on play."""
    seed = derive(seed, index)
    while True:
        shuffle(deck, rules.deck, seed)
        if not (rules.limits_table and needs_redeal(deck, rules)):
            return
        seed = skip(seed, _DRAWS_PER_SHUFFLE)


@kernel
def start_round(state: State, rules: RuleTable) -> None:
    """Shuffle and deal the round that follows those finished."""
    shuffle_round(state.deck, rules, state.seed, state.finished)
    deal_round(state, rules)


@kernel
def start_match(state: State, rules: RuleTable, seed: int, leader: int) -> None:
    state.seed = seed
    state.leader = leader
    state.finished = 0
    state.over = 0
    for majority in range(MAJORITY_COUNT):
        state.carried[majority] = 0
    for side in range(MAX_SEATS):
        state.totals[side] = 0
    start_round(state, rules)
