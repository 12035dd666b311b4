"""Making a legal move, and all that follows from it."""

from casino_env.engine.compiler.bits import NOT_ZERO, bit
from casino_env.engine.compiler.jit import inlined, kernel
from casino_env.engine.game.capture_estimates import capturing_kinds
from casino_env.engine.game.dealing import deal, is_final_deal, next_seat, start_round
from casino_env.engine.game.duty import backers_of, values_held
from casino_env.engine.game.hidden import note_proofs
from casino_env.engine.game.rule_table import RuleTable, total_of
from casino_env.engine.game.scoring import award_sweep, earns_sweep, match_ends, score_round
from casino_env.engine.game.state import (
    State,
    card_of,
    cards_of,
    pack_build,
    value_of,
    values_owned,
)


@kernel
def lift(state: State, cards: int) -> None:
    """Take loose cards and whole builds off the table."""
    state.loose &= ~cards
    if cards & state.built:
        state.built &= ~cards
        kept = 0
        for index in range(state.build_count):
            build = state.builds[index]
            state.builds[index] = 0
            if not cards & build:
                state.builds[kept] = build
                kept += 1
        state.build_count = kept


@kernel
def add_build(state: State, rules: RuleTable, cards: int, value: int, owner: int) -> None:
    """Put a build on the table. It is multiple unless its cards add up to just its value."""
    multiple = 1 if total_of(rules, cards) != value else 0
    state.builds[state.build_count] = pack_build(cards, value, owner, multiple)
    state.build_count += 1
    state.built |= cards


@kernel
def renew_promises(state: State, rules: RuleTable, move: int) -> None:
    """Note which values the mover is known to hold after a move, whoever takes the builds.

    Each has a card of its own. So an older promise is let go if one card could keep a new one too.
    """
    seat = state.to_move
    older = state.promised[seat] & ~rules.values[card_of(move)]
    announced = bit(value_of(move)) & NOT_ZERO
    owned = values_owned(state, seat) if rules.build_duty else 0
    needed = announced | owned
    if needed & ~older & rules.paired_values:
        older &= ~values_held(rules, backers_of(rules, needed))
    state.promised[seat] = older | needed


@kernel
def lay(state: State, rules: RuleTable, move: int) -> None:
    """Carry out a move on the table, and pass the turn. No cards are dealt and no round ends."""
    seat = state.to_move
    played = bit(card_of(move))
    cards = cards_of(move)
    if earns_sweep(state, rules, move):
        award_sweep(state, rules, rules.side_of[seat])
    state.hands[seat] ^= played
    state.played[seat] |= played
    lift(state, cards)
    if value_of(move):
        add_build(state, rules, cards | played, value_of(move), seat)
    elif cards:
        state.piles[rules.side_of[seat]] |= cards | played
        state.last_capturer = seat
    else:
        state.loose |= played
    if rules.building:
        renew_promises(state, rules, move)
    state.to_move = next_seat(rules, seat)


@kernel
def close_round(state: State, rules: RuleTable) -> None:
    """Score a round whose last card has been laid."""
    score_round(state, rules)
    state.finished += 1
    state.over = match_ends(state, rules)


@inlined
def play_in_round(state: State, rules: RuleTable, move: int) -> bool:
    """Make a move and deal if hands are empty. If it ends the round, score that and say so."""
    if not cards_of(move):
        state.passed[state.to_move] |= capturing_kinds(state, rules)
    if not rules.free_trail:
        note_proofs(state, rules, move)
    lay(state, rules, move)
    if state.hands[state.to_move]:
        return False
    if not is_final_deal(state, rules):
        deal(state, rules, 0)
        return False
    close_round(state, rules)
    return True


@inlined
def play(state: State, rules: RuleTable, move: int) -> bool:
    """Make a move, going on to the next round if there is one. Say whether a round ended."""
    if not play_in_round(state, rules, move):
        return False
    if not state.over:
        state.leader = next_seat(rules, state.leader)
        start_round(state, rules)
    return True
