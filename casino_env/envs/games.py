"""The records of many games, and the threads that work on them."""

import collections
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from casino_env._kernels.encoding.episode import EPISODE
from casino_env._kernels.entries import batch_calls
from casino_env._kernels.game.chance import BATCH, derive_seeds
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import STATE, Array
from casino_env._model.packing import select
from casino_env._model.position import Past
from casino_env._support.checks import integer, seed_bits
from casino_env.envs.settings import Configured, Settings
from casino_env.errors import ResetNeeded
from casino_env.game import Game

__all__: list[str] = []

MAX_GAMES = 2**22
MAX_THREADS = 256
_LEAST_SHARE = 1024  # games: enough work to repay one more call

Result = TypeVar("Result")


@functools.cache
def _workers(process: int) -> ThreadPoolExecutor:
    # One pool for each process, since threads do not survive a fork. It starts them as needed.
    return ThreadPoolExecutor(MAX_THREADS, "casino-env")


def _shares(games: int, threads: int) -> list[slice]:
    """A large share for each thread, then ever smaller ones for whichever is free.

    Threads then finish together even if one core is slower.
    """
    edges = [0]
    while left := games - edges[-1]:
        part = left if left < 4 * _LEAST_SHARE * threads else left * 2 // 3
        start = edges[-1]
        edges += [start + part * thread // threads for thread in range(1, threads + 1)]
    return [slice(*pair) for pair in pairwise(edges)]


class Games:
    """Games side by side. Each has its own random streams, so none depends on the others."""

    def __init__(self, count: int, settings: Settings, threads: int) -> None:
        self.count = integer("the number of games", count, 1, MAX_GAMES)
        self.settings = settings
        self._threads = min(integer("threads", threads, 1, MAX_THREADS), self.count)
        self._shares = _shares(self.count, self._threads)
        self.tables, self.specs = rule_table(settings.rules), settings.specs()
        self.states = np.zeros(self.count, STATE)
        self.episodes = np.zeros(self.count, EPISODE)
        self.turns = settings.encoding._new_turns(self.count)
        self.dealt = False

    def run(
        self, call: Callable[..., Result], shared: tuple[Any, ...], *arrays: Array
    ) -> list[Result]:
        """Call an entry with ``shared`` and each share of the ``arrays``, in any order."""
        if self._threads == 1:
            return [call(*shared, *arrays)]
        waiting = collections.deque([array[share] for array in arrays] for share in self._shares)
        results = []

        def work() -> None:
            while True:
                try:
                    parts = waiting.popleft()
                except IndexError:
                    return
                results.append(call(*shared, *parts))

        pending = [_workers(os.getpid()).submit(work) for _ in range(self._threads - 1)]
        try:
            work()
        finally:
            for future in pending:
                future.result()
        return results

    def deal(self, seed: int | None) -> None:
        """Begin new episodes: from a seed, or else the next ones of each game's own series."""
        seeds = self.episodes["next_seed"].copy()
        if seed is not None or not self.dealt:
            derive_seeds(seed_bits(seed), BATCH, 0, seeds)
        self.run(
            batch_calls.deal_games, (self.tables, self.specs), self.states, self.episodes, seeds
        )
        self.dealt = True

    def require_dealt(self) -> None:
        if not self.dealt:
            raise ResetNeeded("there are no games yet: call reset() first")

    def check(self, actions: Any, running: Array = None) -> Array:
        """Actions that are safe for a kernel. Masks bind only the games that are ``running``."""
        self.require_dealt()
        bound = self.settings.illegal == "raise" and (True if running is None else running)
        return self.settings.encoding._check_actions(actions, self.turns, bound)

    def game(self, states: Array, index: int) -> Game:
        """A copy of one of ``states``, without its history."""
        self.require_dealt()
        index = integer("a game's index", index, 0, self.count - 1)
        return Game._of(self.settings.rules, select(states, [index]), Past([], [], []), self.tables)


class PlaysGames(Configured):
    """What the environments of many games offer beyond resetting and stepping."""

    _games: Games

    def sample_actions(self) -> NDArray[np.int64]:
        """A legal action for each game, each as likely, from the game's own stream."""
        games = self._games
        games.require_dealt()
        actions = np.empty(games.count, np.int64)
        games.run(batch_calls.sample_actions, (), games.turns, games.episodes, actions)
        return actions

    def state(self) -> NDArray[np.int8]:
        """For a centralised critic: each mover's observation, then all that it cannot see."""
        games = self._games
        games.require_dealt()
        return np.asarray(
            self.encoding._observe(games.tables, games.turns, games.states, hidden=True)[0]
        )

    def game(self, index: int) -> Game:
        """A copy of a game as it stands, without its history."""
        return self._games.game(self._games.states, index)
