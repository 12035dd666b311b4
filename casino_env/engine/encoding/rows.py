"""The part of an observation that the ``menu`` encoding adds: a summary, and a row a move."""

from casino_env.engine.compiler.bits import bit, count, has
from casino_env.engine.compiler.jit import inlined, kernel
from casino_env.engine.compiler.lanes import counts_in, store, sum_of, where
from casino_env.engine.compiler.structs import copy_struct
from casino_env.engine.encoding.fields import IN_PRIMIERA_MOVE, IN_ROW, IN_SUMMARY, Spec
from casino_env.engine.encoding.lookahead import (
    among,
    count_unseen,
    rule_out_passed,
    spare_knowledge,
    write_lookahead,
)
from casino_env.engine.encoding.menu import Menu
from casino_env.engine.encoding.observe import clipped, verb_flag
from casino_env.engine.game.dealing import is_final_deal, next_seat
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.play import lay
from casino_env.engine.game.rule_table import RuleTable, points_of
from casino_env.engine.game.scoring import (
    MOST_CARDS,
    MOST_OF_SUIT,
    PRIMIERA,
    SUIT_COUNT,
    best_in_suit,
    earns_sweep,
    sweep_counts,
)
from casino_env.engine.game.state import (
    NOBODY,
    State,
    built_by,
    card_of,
    cards_of,
    is_multiple,
    spare_states,
    value_of,
)
from casino_env.support.checks import Array

_CARDS, _OF_SUIT, _POINTS = range(3)  # places in a tally
_OWN, _RIVAL = range(2)  # places in a field that compares sides


@kernel
def write_tally(out: Array, start: int, rules: RuleTable, cards: int) -> None:
    """Count a set's cards, those of the majority suit, and its points. Higher counts stay."""
    out[start + _CARDS] = max(out[start + _CARDS], count(cards))
    out[start + _OF_SUIT] = max(out[start + _OF_SUIT], count(cards & rules.suit))
    out[start + _POINTS] = max(out[start + _POINTS], clipped(points_of(rules, cards)))


@kernel
def write_summary(out: Array, state: State, rules: RuleTable, seat: int) -> None:
    """The standing of the round, in a form that does not depend on the number of players."""
    unseen = unseen_by(state, seat)
    kinds = counts_in(rules.in_hand, 1, unseen)
    passed = state.passed[next_seat(rules, seat)]
    store(out, IN_SUMMARY.unseen_kinds, kinds)
    out[IN_SUMMARY.passed] = sum_of(where(among(passed), kinds, 0))
    write_tally(out, IN_SUMMARY.unseen_tally, rules, unseen)
    write_tally(out, IN_SUMMARY.table_tally, rules, state.loose | state.built)
    own_total = rival_total = 0
    for side in range(rules.sides):
        whose = _OWN if side == rules.side_of[seat] else _RIVAL
        tally = IN_SUMMARY.rival_tally if whose == _RIVAL else IN_SUMMARY.own_tally
        write_tally(out, tally, rules, state.piles[side])
        sweeps = IN_SUMMARY.sweeps + whose
        out[sweeps] = max(out[sweeps], clipped(state.sweeps[side]))
        if whose == _RIVAL:
            rival_total = max(rival_total, state.totals[side])
        else:
            own_total = state.totals[side]
        if state.last_capturer != NOBODY and rules.side_of[state.last_capturer] == side:
            out[IN_SUMMARY.last_capture + whose] = 1
    for whose in (_OWN, _RIVAL):
        total = rival_total if whose == _RIVAL else own_total
        out[IN_SUMMARY.totals + whose] = clipped(total)
        out[IN_SUMMARY.needed + whose] = clipped(rules.target - total)
    for majority in (MOST_CARDS, MOST_OF_SUIT):
        out[IN_SUMMARY.carried + majority] = clipped(state.carried[majority])
    out[IN_SUMMARY.hand_size] = count(state.hands[seat])
    out[IN_SUMMARY.deck_size] = count(state.stock)
    out[IN_SUMMARY.seats_after] = (state.leader + rules.players - 1 - seat) % rules.players
    out[IN_SUMMARY.final_deal] = is_final_deal(state, rules)
    out[IN_SUMMARY.sweep_counts] = sweep_counts(state, rules)
    if rules.primiera_points:
        write_primiera_summary(out, state, rules, seat)


@inlined
def write_move(row: Array, state: State, after: State, rules: RuleTable, move: int) -> None:
    """Describe a move, and the table and hand that it leaves."""
    card = card_of(move)
    cards = cards_of(move)
    value = value_of(move)
    side = rules.side_of[state.to_move]
    hand = after.hands[state.to_move]
    row[IN_ROW.verb + verb_flag(move)] = 1
    row[IN_ROW.card_kind + rules.hand_kind[card] - 1] = 1
    row[IN_ROW.card_tally] = has(rules.suit, card)
    row[IN_ROW.card_tally + 1] = points_of(rules, bit(card))
    write_tally(row, IN_ROW.tally, rules, cards | bit(card) if cards else 0)
    row[IN_ROW.sweep] = earns_sweep(state, rules, move)
    store(row, IN_ROW.table_left, counts_in(rules.on_table, 1, after.loose))
    write_tally(row, IN_ROW.table_tally, rules, after.loose)
    store(row, IN_ROW.hand_left, counts_in(rules.in_hand, 1, hand))
    write_tally(row, IN_ROW.hand_tally, rules, hand)
    if state.built | after.built:
        row[IN_ROW.build_value] = value
        row[IN_ROW.multiple] = is_multiple(after.builds[after.build_count - 1]) if value else 0
        row[IN_ROW.stolen] = count(cards & state.built & ~built_by(state, rules, side))
        own = built_by(after, rules, side)
        write_tally(row, IN_ROW.own_builds, rules, own)
        write_tally(row, IN_ROW.rival_builds, rules, after.built ^ own)


@kernel
def write_menu(
    menu: Menu, out: Array, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    """Write the summary and, for the mover, a row for each move on the menu."""
    write_summary(out[spec.summary :], state, rules, seat)
    if seat != state.to_move or state.over:
        return
    out[spec.summary + IN_SUMMARY.cut] = menu.cut
    after = spare_states()[0]
    known = spare_knowledge()[0]
    informed = spare_knowledge()[0]
    if spec.lookahead:
        count_unseen(known, state, rules)
        rule_out_passed(informed, known, state.passed[next_seat(rules, seat)])
    for index in range(menu.length):
        row = out[spec.rows + index * spec.row_size :]
        copy_struct(after, state)
        lay(after, rules, menu.moves[index])
        write_move(row, state, after, rules, menu.moves[index])
        if spec.lookahead:
            write_lookahead(row, known, informed, after, rules)
        if rules.primiera_points:
            last_part = row[spec.row_size - IN_PRIMIERA_MOVE.end :]
            write_primiera_move(last_part, out[spec.summary :], after, rules, seat)


@kernel
def write_menu_mask(menu: Menu, mask: Array) -> None:
    length = menu.length
    for action in range(len(mask)):
        mask[action] = action < length


@kernel
def primiera_so_far(rules: RuleTable, pile: int) -> int:
    """The sum of a pile's best values, whether or not it has every suit yet."""
    total = 0
    for suit in range(SUIT_COUNT):
        total += best_in_suit(rules, pile, suit)
    return total


@kernel
def best_rival_pile(state: State, rules: RuleTable, side: int) -> int:
    """The other side's pile that has the best primiera so far."""
    best = 0
    for other in range(rules.sides):
        pile = 0 if other == side else state.piles[other]
        if primiera_so_far(rules, pile) > primiera_so_far(rules, best):
            best = pile
    return best


@kernel
def write_primiera_summary(summary: Array, state: State, rules: RuleTable, seat: int) -> None:
    own = state.piles[rules.side_of[seat]]
    rival = best_rival_pile(state, rules, rules.side_of[seat])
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
