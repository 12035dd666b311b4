"""A round's moves, between a position's past and the log that holds them for the kernels."""

from collections.abc import Sequence

import numpy as np

from casino_env._kernels.encoding.history import LOG_SIZE
from casino_env._kernels.game.state import NO_MOVE
from casino_env._model.position import Past, Position
from casino_env._support.arrays import Array


def empty_logs(count: int) -> Array:
    return np.full((count, LOG_SIZE), NO_MOVE)


def logs_of(positions: Sequence[Position]) -> Array:
    """For each position, those moves of its round that its past holds."""
    logs = empty_logs(len(positions))
    for log, position in zip(logs, positions, strict=True):
        rules, moves = position.rules, position._past.moves
        played = len(rules.deck) - rules.table_size - position.deck_size - sum(position.hand_sizes)
        # A first round may have begun from a described position, whose cards do not add up.
        length = min(played, len(moves)) if position._number("finished") else len(moves)
        log[:length] = moves[len(moves) - length :]
    return logs


def past_of(log: Array, to_move: int, players: int) -> Past:
    """The past of a game in a batch, which begins with its round."""
    moves = log.tolist()
    del moves[moves.index(NO_MOVE) :]
    # Every deal gives each seat as many cards, so within a round the turn goes round and round.
    return Past(moves, [seat % players for seat in range(to_move - len(moves), to_move)], [])
