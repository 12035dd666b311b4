"""The part of an observation that the ``menu`` encoding adds: a summary, and a row a move."""

from casino_env._kernels.compiler.bits import SPADES, bit, copy_struct, count, has, lowest
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.encoding.fields import IN_ROW, IN_SUMMARY
from casino_env._kernels.encoding.lookahead import write_lookahead
from casino_env._kernels.encoding.menu import Menu
from casino_env._kernels.encoding.observe import clipped
from casino_env._kernels.encoding.odds import KINDS, count_unseen, rule_out_passed, spare_odds
from casino_env._kernels.encoding.spec import Spec
from casino_env._kernels.game.builds import built_by
from casino_env._kernels.game.dealing import is_final_deal, next_seat
from casino_env._kernels.game.hidden import unseen_by
from casino_env._kernels.game.play import lay
from casino_env._kernels.game.rule_table import RuleTable, points_of
from casino_env._kernels.game.scoring import sweep_counts
from casino_env._kernels.game.state import (
    NOBODY,
    State,
    card_of,
    cards_of,
    is_multiple,
    spare_states,
    value_of,
)
from casino_env._support.arrays import Array


@kernel
def write_tally(out: Array, start: int, rules: RuleTable, cards: int) -> None:
    """Raise three counts to a set's cards, spades and points."""
    out[start] = max(out[start], count(cards))
    out[start + 1] = max(out[start + 1], count(cards & SPADES))
    out[start + 2] = max(out[start + 2], clipped(points_of(rules, cards)))


@kernel
def write_kinds(out: Array, start: int, kinds: Array, cards: int) -> None:
    while cards:
        out[start + kinds[lowest(cards)] - 1] += 1
        cards &= cards - 1


@kernel
def write_summary(out: Array, state: State, rules: RuleTable, seat: int) -> None:
    """The standing of the round, in a form that does not depend on the number of players."""
    unseen = unseen_by(state, seat)
    passed, passed_cards = state.passed[next_seat(rules, seat)], 0
    for kind in range(1, KINDS):
        cards = out[IN_SUMMARY.unseen_kinds + kind - 1] = count(unseen & rules.in_hand[kind])
        passed_cards += cards * has(passed, kind)
    out[IN_SUMMARY.passed] = passed_cards
    write_tally(out, IN_SUMMARY.unseen_tally, rules, unseen)
    write_tally(out, IN_SUMMARY.table_tally, rules, state.loose | state.built)
    own_total = rival_total = 0
    for side in range(rules.sides):
        rival = 0 if side == rules.side_of[seat] else 1
        tally = IN_SUMMARY.rival_tally if rival else IN_SUMMARY.own_tally
        write_tally(out, tally, rules, state.piles[side])
        sweeps = IN_SUMMARY.sweeps + rival
        out[sweeps] = max(out[sweeps], clipped(state.sweeps[side]))
        if rival:
            rival_total = max(rival_total, state.totals[side])
        else:
            own_total = state.totals[side]
        if state.last_capturer != NOBODY and rules.side_of[state.last_capturer] == side:
            out[IN_SUMMARY.last_capture + rival] = 1
    for index in range(2):
        total = rival_total if index else own_total
        out[IN_SUMMARY.totals + index] = clipped(total)
        out[IN_SUMMARY.needed + index] = clipped(rules.target - total)
        out[IN_SUMMARY.carried + index] = clipped(state.carried[index])
    out[IN_SUMMARY.hand_size] = count(state.hands[seat])
    out[IN_SUMMARY.deck_size] = count(state.stock)
    out[IN_SUMMARY.seats_after] = (state.leader + rules.players - 1 - seat) % rules.players
    out[IN_SUMMARY.final_deal] = is_final_deal(state, rules)
    out[IN_SUMMARY.sweep_counts] = sweep_counts(state, rules)


@kernel
def write_move(row: Array, state: State, after: State, rules: RuleTable, move: int) -> None:
    """Describe a move, and the table and hand that it leaves."""
    card, cards, value = card_of(move), cards_of(move), value_of(move)
    side, hand = rules.side_of[state.to_move], after.hands[state.to_move]
    row[IN_ROW.verb + (1 if value else 0 if cards else 2)] = 1
    row[IN_ROW.card_kind + rules.hand_kind[card] - 1] = 1
    row[IN_ROW.card_tally] = count(bit(card) & SPADES)
    row[IN_ROW.card_tally + 1] = points_of(rules, bit(card))
    write_tally(row, IN_ROW.tally, rules, cards | bit(card) if cards else 0)
    row[IN_ROW.sweep] = not after.loose | after.built and sweep_counts(state, rules)
    write_kinds(row, IN_ROW.table_left, rules.table_kind, after.loose)
    write_tally(row, IN_ROW.table_tally, rules, after.loose)
    write_kinds(row, IN_ROW.hand_left, rules.hand_kind, hand)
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
    write_summary(out[spec.summary :], state, rules, seat)
    if seat != state.to_move or state.over:
        return
    out[spec.summary + IN_SUMMARY.cut] = menu.cut
    after, odds, informed = spare_states()[0], spare_odds()[0], spare_odds()[0]
    if spec.lookahead:
        count_unseen(odds, state, rules)
        rule_out_passed(informed, odds, state.passed[next_seat(rules, seat)])
    for index in range(menu.length):
        row = out[spec.rows + index * spec.row_size :]
        copy_struct(after, state)
        lay(after, rules, menu.moves[index])
        write_move(row, state, after, rules, menu.moves[index])
        if spec.lookahead:
            write_lookahead(row, odds, informed, after, rules)


@kernel
def write_menu_mask(menu: Menu, mask: Array) -> None:
    length = menu.length
    for action in range(len(mask)):
        mask[action] = action < length
