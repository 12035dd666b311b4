"""What a seat cannot see: removing it from a game, what play proves of it, and imagining it."""

from casino_env.engine.compiler.bits import (
    CARD_COUNT,
    NOT_ZERO,
    below,
    bit,
    count,
    lowest,
    shift_left,
    without_lowest,
)
from casino_env.engine.compiler.jit import kernel, rare
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.game.captures import capturing_cards
from casino_env.engine.game.chance import derive, draw, draw_card, pick, shuffle
from casino_env.engine.game.duty import backs, values_held
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import State, card_of, cards_of, values_built
from casino_env.rules.fields import MAX_SEATS, MAX_VALUE
from casino_env.support.checks import Array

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
def builds_for(rules: RuleTable, card: int, values: int, gaps: int) -> bool:
    """Whether a card could build one of some values, on table cards that add up to a gap."""
    value = rules.hand_value[card]
    return bool(value != 0 and shift_left(gaps, value) & values != 0)


@rare
def note_proofs(state: State, rules: RuleTable, move: int) -> None:
    """Note what a move that is about to be made proves, where only a forced trail is allowed."""
    seat = state.to_move
    if not cards_of(move):
        sums = subset_sums(rules, state.loose)
        state.barred[seat] |= capturing_cards(state, rules, rules.deck, sums)
        if rules.building:
            state.gaps[seat] |= (sums | values_built(state, True)) & NOT_ZERO & below(MAX_VALUE)
    # The card was held at each of those trails, beside all that are still hidden.
    card = card_of(move)
    gaps = state.gaps[seat]
    for other in range(CARD_COUNT if gaps else 0):
        is_built_on = builds_for(rules, card, rules.values[other], gaps)
        if is_built_on or builds_for(rules, other, rules.values[card], gaps):
            state.barred[seat] |= bit(other)


@kernel
def could_hold(state: State, rules: RuleTable, seat: int, hand: int) -> bool:
    """Whether a hand fits what a seat's builds and forced trails have proved."""
    if hand & state.barred[seat] or not backs(rules, hand, state.promised[seat]):
        return False
    cards = hand if state.gaps[seat] else 0
    while cards:
        card = lowest(cards)
        if builds_for(rules, card, values_held(rules, hand ^ bit(card)), state.gaps[seat]):
            return False
        cards = without_lowest(cards)
    return True


@rare
def fill_barred(state: State, hands: Array, seat: int, pool: int, seed: int) -> int:
    """Fill the other hands that have barred cards. Give the cards left, or -1 to begin again.

    How many cards a seat may get depends on those dealt before. Each draw is therefore made among
    a number of places that does not, and fails on an empty one. So every deal is as likely.
    """
    unseen = unseen_by(state, seat)
    for other in range(MAX_SEATS):
        while other != seat and state.barred[other]:
            if count(hands[other]) == count(state.hands[other]):
                break
            allowed = pool & ~state.barred[other]
            places = min(count(unseen & ~state.barred[other] & ~hands[other]), count(pool))
            place = draw(seed, count(pool), places)
            if place >= count(allowed):
                return -1
            hands[other] |= bit(pick(allowed, place))
            pool &= ~hands[other]
    return pool


@kernel
def imagine(state: State, rules: RuleTable, seat: int, seed: int) -> None:
    """Deal again what a seat cannot see. Every deal that fits what play has proved is as likely."""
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
        if not rules.free_trail:
            draws += 1
            pool = fill_barred(state, hands, seat, pool, derive(seed, draws))
            if pool < 0:
                continue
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
            # The rest, such as values that may share cards, is left to chance until it fits.
            accepted &= could_hold(state, rules, other, hands[other])
        if accepted:
            break
    for other in range(rules.players):
        state.hands[other] = hands[other]
    state.stock = pool
    state.seed = derive(seed, 0)
