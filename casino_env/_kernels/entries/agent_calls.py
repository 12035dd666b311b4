"""The entries that let agents play many games at once."""

from casino_env._kernels.compiler.bits import copy_struct
from casino_env._kernels.compiler.jit import entry
from casino_env._kernels.encoding.draft import random_move
from casino_env._kernels.encoding.turns import take_action
from casino_env._kernels.game.dealing import start_match
from casino_env._kernels.game.greedy import greedy_move
from casino_env._kernels.game.hidden import redact
from casino_env._kernels.game.play import play_in_round
from casino_env._kernels.game.state import NO_MOVE
from casino_env._support.arrays import Array


@entry
def movers_views(rule_tables: Array, states: Array, games: Array, out: Array) -> None:
    """Copy what the mover knows in each of some games."""
    for index in range(len(games)):
        copy_struct(out[index], states[games[index]])
        redact(out[index], rule_tables[0], out[index].to_move)


@entry
def greedy_moves(rule_tables: Array, states: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = greedy_move(states[game], rule_tables[0])


@entry
def random_moves(rule_tables: Array, states: Array, seeds: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = random_move(states[game], rule_tables[0], seeds[game])


@entry
def take_actions(
    rule_tables: Array, turns: Array, states: Array, actions: Array, moves: Array
) -> int:
    """Take a legal action in each game, and note the move that it ends. Give how many go on."""
    unfinished = 0
    for game in range(len(states)):
        moves[game] = take_action(turns[game], states[game], rule_tables[0], actions[game])
        unfinished += moves[game] == NO_MOVE
    return unfinished


@entry
def greedy_playouts(rule_tables: Array, states: Array, seeds: Array) -> int:
    """Deal a round from each seed and let ``greedy`` play it out. Give the moves made."""
    state, rules, moves = states[0], rule_tables[0], 0
    for index in range(len(seeds)):
        start_match(state, rules, seeds[index], 0)
        moves += 1
        while not play_in_round(state, rules, greedy_move(state, rules)):
            moves += 1
    return moves
