"""The entries that let agents play many games at once."""

from casino_env._kernels.bits import copy_record
from casino_env._kernels.draft import random_move
from casino_env._kernels.greedy import greedy_move
from casino_env._kernels.hidden import redact
from casino_env._kernels.jit import entry
from casino_env._kernels.state import NO_MOVE, Array
from casino_env._kernels.turns import take_action


@entry
def movers_views(tables: Array, states: Array, games: Array, out: Array) -> None:
    """Copy what the mover knows in each of some games."""
    for index in range(len(games)):
        copy_record(out[index], states[games[index]])
        redact(out[index], tables[0], out[index].to_move)


@entry
def greedy_moves(tables: Array, states: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = greedy_move(states[game], tables[0])


@entry
def random_moves(tables: Array, states: Array, seeds: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = random_move(states[game], tables[0], seeds[game])


@entry
def take_actions(tables: Array, turns: Array, states: Array, actions: Array, moves: Array) -> int:
    """Take a legal action in each game, and note the move that it ends. Give how many go on."""
    unfinished = 0
    for game in range(len(states)):
        moves[game] = take_action(turns[game], states[game], tables[0], actions[game])
        unfinished += moves[game] == NO_MOVE
    return unfinished
