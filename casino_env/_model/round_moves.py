"""A round's moves, between a position's past and the episode that holds them in a batch."""

from collections.abc import Sequence

import numpy as np

from casino_env._kernels.encoding.episode import EPISODE
from casino_env._model.position import Past, Position
from casino_env._support.arrays import Array


def write_round_moves(episodes: Array, index: int, position: Position) -> None:
    """Give an episode those moves of a position's round that its past holds."""
    rules, moves = position.rules, position._past.moves
    played = len(rules.deck) - rules.table_size - position.deck_size - sum(position.hand_sizes)
    # A first round may have begun from a described position, whose cards do not add up.
    length = min(played, len(moves)) if position._number("finished") else len(moves)
    episodes["round_length"][index] = length
    episodes["round_moves"][index, :length] = moves[len(moves) - length :]


def episodes_of(positions: Sequence[Position]) -> Array:
    """Episodes that hold nothing but each position's round's moves."""
    episodes = np.zeros(len(positions), EPISODE)
    for index, position in enumerate(positions):
        write_round_moves(episodes, index, position)
    return episodes


def past_of(episodes: Array, states: Array, index: int, players: int) -> Past:
    """The past of a game in a batch, which begins with its round."""
    length, to_move = int(episodes["round_length"][index]), int(states["to_move"][index])
    # Every deal gives each seat as many cards, so within a round the turn goes round and round.
    movers = [seat % players for seat in range(to_move - length, to_move)]
    return Past(episodes["round_moves"][index, :length].tolist(), movers, [])
