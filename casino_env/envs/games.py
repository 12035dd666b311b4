"""The states of many games, and the threads that work on them."""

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
from casino_env._kernels.entries import batch_calls, env_calls
from casino_env._kernels.entries.batch_calls import derive_seeds
from casino_env._kernels.game.chance import BATCH
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import STATE
from casino_env._model.packing import select
from casino_env._model.position import Past
from casino_env._model.setup import listed
from casino_env._support.arrays import Array
from casino_env._support.checks import integer, seed_bits
from casino_env.envs.settings import Configured, Settings
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.game import Game

__all__: list[str] = []

MAX_GAMES = 2**22
MAX_THREADS = 256
_LEAST_SHARE = 1024  # games. Handing a thread fewer would take longer than stepping them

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
        self.rule_tables, self.specs = rule_table(settings.rules), settings.specs()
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

    def seeds_from(self, seed: Any) -> Array:
        """A seed for each game's next episode.

        One ``seed`` gives each game a series of its own, and ``None`` goes on with those series. A
        list has a seed or ``None`` for each game.
        """
        seeds, is_list = self.episodes["next_seed"].copy(), np.iterable(seed)
        if not self.dealt or not (seed is None or is_list):
            derive_seeds(seed_bits(None if is_list else seed), BATCH, 0, seeds)
        for game, own in enumerate(listed("a list of seeds", seed, self.count) if is_list else ()):
            if own is not None:
                seeds[game] = seed_bits(own)
        return seeds

    def deal(self, seeds: Array, indexes: Array) -> None:
        """Begin new episodes in some games. ``seeds`` has one for each of them."""
        batch_calls.deal_games(
            self.rule_tables, self.specs, self.states, self.episodes, indexes, seeds
        )

    def admitted(self, given: object) -> dict[int, Game]:
        """By index, copies of a user's game for all, or of a list with one or ``None`` for each."""
        if given is None:
            return {}
        if not isinstance(given, list | tuple):
            given = [given] * self.count
        each = enumerate(listed('options["game"]', given, self.count))
        games = {index: self.settings.adopted(game) for index, game in each if game is not None}
        for game in games.values():
            begun = len(game._past.rounds) + 1
            if len(game._stacked) > begun and game.rules.rounds != begun:
                raise CasinoError("a batch shuffles its later rounds, so it cannot stack them")
        return games

    def adopt(self, game: Game, seed: int, index: int) -> None:
        """Begin an episode from a game that ``admitted`` gave."""
        place = slice(index, index + 1)
        self.states[place] = game._states
        env_calls.reset(
            self.states[place], self.episodes[place], self.rule_tables, self.specs, seed, False
        )

    def require_dealt(self) -> None:
        if not self.dealt:
            raise ResetNeeded("there are no games yet: call reset() first")

    def check(self, actions: Any, running: Array | None = None) -> Array:
        """Actions that are safe for a kernel. Masks bind only the games that are ``running``."""
        self.require_dealt()
        bound = self.settings.illegal == "raise" and (True if running is None else running)
        return self.settings.encoding._check_actions(actions, self.turns, bound)

    def game(self, states: Array, index: int) -> Game:
        """A copy of one of ``states``, without its history."""
        self.require_dealt()
        index = integer("a game's index", index, 0, self.count - 1)
        return Game._of(
            self.settings.rules, select(states, [index]), Past([], [], []), self.rule_tables
        )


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

    def state(self) -> Array:
        """For a centralised critic: each mover's observation, then all that it cannot see."""
        games = self._games
        games.require_dealt()
        return self._settings.cast(
            self.encoding._observe(games.rule_tables, games.turns, games.states, hidden=True)[0]
        )

    def game(self, index: int) -> Game:
        """A copy of a game as it stands, without its history."""
        return self._games.game(self._games.states, index)
