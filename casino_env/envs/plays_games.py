"""What the environments of many games offer beyond resetting and stepping."""

import numpy as np
from numpy.typing import NDArray

from casino_env._kernels.entries import batch_calls
from casino_env._support.arrays import Array
from casino_env._support.checks import integer
from casino_env.envs.games import Games
from casino_env.envs.settings import Configured
from casino_env.game import Game


class PlaysGames(Configured):
    _games: Games

    def sample_actions(self) -> NDArray[np.int64]:
        """A legal action for each game, each as likely, from the game's own stream."""
        games = self._games
        games.require_dealt()
        actions = np.empty(games.count, np.int64)
        games.run(batch_calls.sample_actions, (), games.turns, games.episodes, actions)
        return actions

    def state(self) -> Array:
        """For a centralised critic: each mover's observation, then all that it cannot see."""
        self._games.require_dealt()
        return self._games.observations(hidden=True)

    def hands(self) -> NDArray[np.int64]:
        """For a critic or an oracle: games × seats, with bit ``i`` set where card ``i`` is held."""
        self._games.require_dealt()
        return np.array(self._games.states["hands"][:, : self.rules.players])

    def game(self, index: int) -> Game:
        """A copy of a game as it stands. Its history has at least its round's moves."""
        self._games.require_dealt()
        return self._games.game(integer("a game's index", index, 0, self._games.count - 1))
