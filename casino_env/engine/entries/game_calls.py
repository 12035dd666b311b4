"""The entries behind ``Game`` and ``View``. ``states`` and ``rule_tables`` hold one struct each."""

from casino_env.engine.compiler.jit import entry
from casino_env.engine.compiler.structs import copy_struct
from casino_env.engine.game.dealing import deal_round, shuffle_round, start_match
from casino_env.engine.game.duty import backs
from casino_env.engine.game.groups import splits
from casino_env.engine.game.hidden import imagine, redact
from casino_env.engine.game.legality import judge
from casino_env.engine.game.listing import list_moves
from casino_env.engine.game.play import add_build, play
from casino_env.engine.game.scoring import let_dealer_sweep, standing, sweep_counts
from casino_env.engine.game.state import values_owned
from casino_env.rules.refusals import Verdict
from casino_env.support.checks import Array


@entry
def new_match(states: Array, rule_tables: Array, seed: int, leader: int) -> None:
    start_match(states[0], rule_tables[0], seed, leader)


@entry
def deal_stacked(states: Array, rule_tables: Array) -> None:
    deal_round(states[0], rule_tables[0])


@entry
def place_build(states: Array, rule_tables: Array, cards: int, value: int, owner: int) -> bool:
    """Put a build on the table, if its cards split into its value."""
    state = states[0]
    rules = rule_tables[0]
    if not splits(rules, cards, value):
        return False
    add_build(state, rules, cards, value, owner)
    if rules.build_duty:
        state.promised[owner] = values_owned(state, owner)
    return True


@entry
def holds_promised(states: Array, rule_tables: Array, seat: int) -> bool:
    return backs(rule_tables[0], states[0].hands[seat], states[0].promised[seat])


@entry
def finish_first_deal(states: Array, rule_tables: Array) -> None:
    let_dealer_sweep(states[0], rule_tables[0])


@entry
def standing_of(rule_tables: Array, majority: int, pile: int) -> int:
    return standing(rule_tables[0], majority, pile)


@entry
def judge_move(states: Array, rule_tables: Array, move: int) -> int:
    return judge(states[0], rule_tables[0], move).value


@entry
def play_move(states: Array, rule_tables: Array, move: int) -> bool:
    return play(states[0], rule_tables[0], move)


@entry
def legal_moves(states: Array, rule_tables: Array, moves: Array, seen: Array) -> int:
    return list_moves(states[0], rule_tables[0], moves, seen)


@entry
def would_earn_sweep(states: Array, rule_tables: Array) -> bool:
    return sweep_counts(states[0], rule_tables[0])


@entry
def copy_redacted(states: Array, rule_tables: Array, seat: int, out: Array) -> None:
    copy_struct(out[0], states[0])
    redact(out[0], rule_tables[0], seat)


@entry
def imagine_hidden(states: Array, rule_tables: Array, seat: int, seed: int) -> None:
    imagine(states[0], rule_tables[0], seat, seed)


@entry
def shuffled_deck(rule_tables: Array, seed: int, round_index: int, deck: Array) -> None:
    shuffle_round(deck, rule_tables[0], seed, round_index)


@entry
def replay_round(states: Array, rule_tables: Array, moves: Array) -> tuple[int, bool]:
    """Make moves until one is illegal or a round ends. Give how many, and whether it ended."""
    for index in range(len(moves)):
        if judge(states[0], rule_tables[0], moves[index]) != Verdict.LEGAL:
            return index, False
        if play(states[0], rule_tables[0], moves[index]):
            return index + 1, True
    return len(moves), False
