"""What a seat cannot see: removing it from a game, and imagining it again."""

from casino_env.engine.compiler.bits import (
    CARD_COUNT,
    bit,
    count,
    lowest,
    without_lowest,
)
from casino_env.engine.compiler.jit import kernel
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.chance import derive, draw, draw_card, shuffle
from casino_env.engine.game.duty import backs
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import State
from casino_env.rules.fields import MAX_SEATS

_spare_hands = scratch("int64", MAX_SEATS)


@kernel
def unseen_by(state: State, seat: int) -> int:
    """The cards in other hands and in the deck."""
    cards: int = state.stock
    for other in range(MAX_SEATS):
        cards |= state.hands[other]
    return cards & ~int(state.hands[seat])


@kernel
def redact(state: State, rules: RuleTable, seat: int) -> None:
    """Leave only what a seat knows. Other hands keep their sizes, filled in index order."""
    unseen = unseen_by(state, seat)
    for other in range(rules.players):
        if other != seat:
            before = unseen
            for _ in range(count(state.hands[other])):
                unseen = without_lowest(unseen)
            state.hands[other] = before ^ unseen
    state.stock = unseen
    state.seed = 0
    state.dealt = 0
    for place in range(CARD_COUNT):
        state.deck[place] = 0


@kernel
def imagine(state: State, rules: RuleTable, seat: int, seed: int) -> None:
    """Deal again what a seat cannot see. Every deal that keeps the promises is as likely."""
    unseen = unseen_by(state, seat)
    hands = _spare_hands()
    draws = 0
    while True:
        # Give each other seat a card of each value that it has promised.
        pool = unseen
        for other in range(rules.players):
            hands[other] = 0
            values = 0 if other == seat else state.promised[other] & ~rules.paired_values
            while values:
                draws += 1
                hands[other] |= bit(draw_card(seed, draws, pool & rules.in_hand[lowest(values)]))
                values = without_lowest(values)
            pool &= ~hands[other]
        # Fill up the hands from the rest.
        shuffle(state.deck, pool, derive(seed, draws + 1))
        draws += 1
        state.dealt = 0
        accepted = True
        for other in range(rules.players):
            if other == seat:
                hands[other] = state.hands[seat]
                continue
            for _ in range(count(state.hands[other]) - count(hands[other])):
                hands[other] |= bit(state.deck[state.dealt])
                state.dealt += 1
            pool &= ~hands[other]
            # A hand with k cards of a promised value is drawn k times too often, since any of them
            # may have been the one placed first. Keeping one such deal in k evens that out.
            values = state.promised[other] & ~rules.paired_values
            while values:
                draws += 1
                copies = count(hands[other] & rules.in_hand[lowest(values)])
                accepted &= draw(seed, draws, copies) == 0
                values = without_lowest(values)
            # Values that may share cards are left to chance, until it brings them.
            accepted &= backs(rules, hands[other], state.promised[other] & rules.paired_values)
        if accepted:
            break
    for other in range(rules.players):
        state.hands[other] = hands[other]
    state.stock = pool
    state.seed = derive(seed, 0)
