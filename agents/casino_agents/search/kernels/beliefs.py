"""Hands that the other seats might hold, and how well each explains their moves in this deal."""

import math

from casino_agents.search.kernels.playouts import ROOMY
from casino_env.engine.compiler.bits import bit, count, has, lowest
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import copy_struct, scratch
from casino_env.engine.game.captures import capturing_cards
from casino_env.engine.game.chance import derive
from casino_env.engine.game.greedy import best_capture, capture_worth
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.hidden import imagine, unseen_by
from casino_env.engine.game.play import lay
from casino_env.engine.game.rule_table import RuleTable, worth_of
from casino_env.engine.game.state import (
    NO_MOVE,
    State,
    card_of,
    cards_of,
    pack_move,
    spare_states,
    value_of,
)
from casino_env.support.checks import Array

# A hand is unlikely if it holds a better move than the one that its seat made.
_WORTH_FOR_E_FOLD = 25.0  # each quarter of a point given up divides the hand's odds by e
_LEAST_ODDS = 0.1  # but one move never cuts them below this share, since seats may have other plans

_by_card = scratch("i8", 52)


@kernel
def rewind(state: State, rules: RuleTable, moves: Array) -> None:
    """Take back this deal's last ``moves``, as far as ``weigh`` looks.

    Hands then hold only the cards of those moves, and builds from before them are loose cards.
    """
    state.loose |= state.built
    state.built = 0
    state.build_count = 0
    for seat in range(rules.players):
        state.hands[seat] = 0
    for index in range(len(moves) - 1, -1, -1):
        state.to_move = (state.to_move + rules.players - 1) % rules.players
        played = bit(card_of(moves[index]))
        state.hands[state.to_move] |= played
        state.loose = (state.loose | cards_of(moves[index])) & ~played


@kernel
def appeal(state: State, rules: RuleTable, move: int) -> int:
    """The worth that a move takes or builds. For a trail, minus the worth of its card.

    With ``lowest_wins``, it is the other way round.
    """
    if not cards_of(move):
        return -rules.aim * int(rules.worth[card_of(move)])
    if value_of(move):
        return rules.aim * worth_of(rules, cards_of(move) | bit(card_of(move)))
    return rules.aim * capture_worth(state, rules, move)


@kernel
def best_appeal(appeals: Array, cards: int, least: int) -> int:
    """The greatest appeal among some cards, or ``least`` if that is more."""
    while cards:
        least = max(least, appeals[lowest(cards)])
        cards &= cards - 1
    return least


@kernel
def weigh(
    state: State, rules: RuleTable, move: int, unseen: int, hands: Array, odds: Array
) -> None:
    """Scale the odds of each of ``hands`` by how well it explains the mover's ``move``."""
    appeals = _by_card()
    mover = state.to_move
    shown = state.hands[mover] & ~bit(card_of(move))
    cards = unseen | shown
    captures = capturing_cards(state, rules, cards, subset_sums(rules, state.loose))
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        other = best_capture(state, rules, card) if has(captures, card) else NO_MOVE
        # These hands are only parts, so they may seem to break the owner's duty.
        appeals[card] = appeal(state, rules, pack_move(card, 0, 0) if other == NO_MOVE else other)
    # What it is known to have given up says nothing of the cards still hidden.
    made = best_appeal(appeals, shown, appeal(state, rules, move))
    for index in range(len(hands)):
        given_up = best_appeal(appeals, hands[index, mover], made) - made
        if given_up:
            odds[index] *= _LEAST_ODDS + (1 - _LEAST_ODDS) * math.exp(-given_up / _WORTH_FOR_E_FOLD)


@entry
def imagine_hands(
    rule_tables: Array, states: Array, moves: Array, seed: int, hands: Array, odds: Array
) -> None:
    """Fill in deals that a mover's view allows, and scale their odds by this deal's ``moves``."""
    rules = rule_tables[0]
    state = spare_states()[0]
    seat = states[0].to_move
    copy_struct(state, states[0])
    for index in range(len(hands)):
        imagine(state, rules, seat, derive(seed, index))
        for other in range(rules.players):
            hands[index, other] = state.hands[other]
    unseen = unseen_by(state, seat)
    rewind(state, rules, moves)
    for index in range(len(moves)):
        if state.to_move != seat and count(state.loose) <= ROOMY:
            weigh(state, rules, moves[index], unseen, hands, odds)
        lay(state, rules, moves[index])
