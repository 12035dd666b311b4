"""Asking an agent about one game, which a person may resume, take back or browse."""

from typing import Any

import numpy as np

from casino_env import Game, Move, Record, View
from casino_env._batch.choosing import choose_one, is_recurrent
from casino_env._batch.players import Player
from casino_env._batch.views import Views
from casino_env._model.packing import unpack


def restart(agent: Any, seed: int, view: View) -> None:
    """Give an agent a random stream for this turn, whatever it was asked before."""
    if hasattr(agent, "reseed"):
        agent.reseed(((seed << 20) + len(view._past.moves)) % 2**63)


class Recall:
    """An agent whose move follows from the game alone.

    A recurrent one is first shown its seat's earlier turns, so its state is what play would have
    made it.
    """

    def __init__(self, agent: Any, seed: int) -> None:
        self._agent = agent
        self._seed = seed
        # By seat: the moves before the last turn that was asked about, and the agent after them.
        self._shown: dict[int, tuple[tuple[Move, ...], Player]] = {}

    def choose(self, game: Game) -> Move:
        """The agent's move for the seat to move, or ``ChoiceFailed``."""
        view = game.view(game.to_move)
        player = self._caught_up(game) if is_recurrent(self._agent) else None
        restart(self._agent, self._seed, view)
        if player is None:
            return choose_one(self._agent, view)
        trial = player.with_memories([np.asarray(player.memories)])  # its move may not be made
        return unpack(int(trial.choose(Views.of_view(view), np.zeros(1, int))[0]))

    def _caught_up(self, game: Game) -> Player:
        seat = game.to_move
        moves = tuple(game.history)
        shown, player = self._shown.pop(seat, ((), None))
        if player is None or moves[: len(shown)] != shown:
            shown = ()
            player = Player(self._agent, 1, game.rules.players)
        earlier = Record(game).start()
        for number, move in enumerate(moves):
            if number >= len(shown) and earlier.to_move == seat:
                view = earlier.view(seat)
                restart(self._agent, self._seed, view)
                player.follow(view, move)
            earlier.play(move)
        self._shown[seat] = moves, player
        return player
