"""Many games side by side: the core of ``BatchEnv``, ``States`` and the vector environment."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_env.engine.encoding.episode import EPISODE, RUNNING
from casino_env.engine.entries import batch_calls
from casino_env.engine.game.chance import BATCH
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import NO_MOVE, STATE
from casino_env.engine.packing import joined, put, seed_series, select
from casino_env.envs.settings import Configured, Settings
from casino_env.envs.threads import MAX_THREADS, Result, run_shared
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.game import Game
from casino_env.players.views import Views
from casino_env.position import Past, empty_logs, logs_of, past_of
from casino_env.support.checks import MAX_ITEMS, Array, integer, listed_exactly, seed_bits

MAX_GAMES = MAX_ITEMS


def game_count(count: object, least: int = 1) -> int:
    return integer("the number of games", count, least, MAX_GAMES)


def stacks_later_rounds(game: Game) -> bool:
    """Whether a game has a stacked deck for a round that it may still come to."""
    begun = game._number("finished") + 1
    may_go_on = game.rules.rounds is None or game.rules.rounds > begun
    return may_go_on and len(game._stacked) > begun


def refuse_stacked_rounds(games: Iterable[Game]) -> None:
    if any(map(stacks_later_rounds, games)):
        raise CasinoError("a batch shuffles its later rounds, so it cannot stack them")


class Games:
    """Each game has its own random streams, so none depends on the others."""

    def __init__(self, count: int, settings: Settings, threads: int) -> None:
        self.settings = settings
        self.threads = integer("threads", threads, 1, MAX_THREADS)
        self.rule_tables = rule_table(settings.rules)
        self.specs = settings.specs()
        self.states = np.zeros(game_count(count), STATE)
        self.episodes = np.zeros(self.count, EPISODE)
        self.logs = empty_logs(self.count)
        self.turns = settings.encoding._new_turns(self.count)
        self.dealt = False
        self.followed: dict[int, Game] = {}
        """For the games that need one, a ``Game`` that keeps the whole past and any stacked decks.

        Kernels keep only the round's moves. Keeping more takes Python a microsecond a move.
        """

    @property
    def count(self) -> int:
        return len(self.states)

    @property
    def running(self) -> Array:
        """Whether each episode goes on."""
        return np.asarray(self.episodes["ended"] == RUNNING)

    def run(
        self, call: Callable[..., Result], shared: tuple[Any, ...], *arrays: Array
    ) -> list[Result]:
        """Call an entry with ``shared`` and each thread's share of the ``arrays``."""
        return run_shared(self.threads, call, shared, arrays)

    # Making more of them.

    def selected(self, indexes: Array) -> "Games":
        """Copies of some games."""
        other = copy.copy(self)
        other.states = select(self.states, indexes)
        other.episodes = select(self.episodes, indexes)
        other.turns = select(self.turns, indexes)
        other.logs = self.logs[indexes]
        kept = enumerate(indexes.tolist() if self.followed else ())
        other.followed = {
            new: self.followed[old].copy() for new, old in kept if old in self.followed
        }
        return other

    @staticmethod
    def joined(parts: Sequence["Games"]) -> "Games":
        """Copies of all the games of some that share their settings."""
        whole = copy.copy(parts[0])
        whole.states = joined([part.states for part in parts])
        whole.episodes = joined([part.episodes for part in parts])
        whole.turns = joined([part.turns for part in parts])
        whole.logs = np.concatenate([part.logs for part in parts])
        whole.followed = {}
        first = 0
        for part in parts:
            whole.followed |= {first + index: game.copy() for index, game in part.followed.items()}
            first += part.count
        return whole

    # Beginning episodes.

    def seeds_from(self, seed: Any) -> Array:
        """A seed for each game's next episode.

        One ``seed`` gives each game a series of its own, and ``None`` goes on with those series. A
        list has a seed or ``None`` for each game.
        """
        seeds = self.episodes["next_seed"].copy()
        is_list = np.iterable(seed)
        if not self.dealt or not (seed is None or is_list):
            seeds = seed_series(None if is_list else seed, BATCH, self.count)
        if isinstance(seed, np.ndarray) and (seed.dtype, seed.shape) == (np.uint64, seeds.shape):
            return seed.astype(np.int64)
        own_seeds = listed_exactly("a list of seeds", seed, self.count) if is_list else []
        for game, own in enumerate(own_seeds):
            if own is not None:
                seeds[game] = seed_bits(own)
        return seeds

    def deal(self, seeds: Array, indexes: Array) -> None:
        """Begin new episodes in some games. ``seeds`` has one for each of them."""
        batch_calls.deal_games(
            self.rule_tables, self.specs, self.states, self.episodes, indexes, seeds
        )
        self.logs[indexes, 0] = NO_MOVE
        if self.followed:
            for index in indexes.tolist():
                self.followed.pop(index, None)

    def admitted(self, given: object) -> dict[int, Game]:
        """By index, copies of a user's game for all, or of a list with one or ``None`` for each."""
        if given is None:
            return {}
        if not isinstance(given, list | tuple):
            given = [given] * self.count
        each = enumerate(listed_exactly('options["game"]', given, self.count))
        games = {index: self.settings.adopted(game) for index, game in each if game is not None}
        refuse_stacked_rounds(games.values())
        return games

    def adopt(self, positions: dict[int, Any], seeds: Array) -> None:
        """Begin episodes from checked positions, by index. ``seeds`` has one for every game."""
        if not positions:
            return
        indexes = np.array(list(positions), np.int64)
        for index, position in positions.items():
            put(self.states, index, position._states)
        self.begin(indexes, seeds[indexes], logs_of(list(positions.values())))

    def take_over(self, source: "Games", seeds: Array) -> None:
        """Begin every episode from a game of ``source``, in the middle of its move."""
        self.states = joined([source.states])
        self.begin(np.arange(self.count), seeds, source.logs)
        if self.settings.encoding.actions == source.settings.encoding.actions == "steps":
            self.turns = joined([source.turns])
        else:
            self.open_turns()

    def begin(self, indexes: Array, seeds: Array, logs: Array) -> None:
        """Begin episodes in some games as they stand, after the moves of their ``logs``."""
        batch_calls.begin_episodes(
            self.rule_tables, self.specs, self.states, self.episodes, indexes, seeds
        )
        self.logs[indexes] = logs
        self.episodes["logged"][indexes] = (logs == NO_MOVE).argmax(axis=1)

    def open_turns(self) -> None:
        """Offer every mover its first actions. Any unfinished move is dropped."""
        self.run(batch_calls.open_turns, (self.rule_tables,), self.turns, self.states)

    def open_turn(self, index: int) -> None:
        one = slice(index, index + 1)
        batch_calls.open_turns(self.rule_tables, self.turns[one], self.states[one])

    # Keeping whole pasts.

    def follow(self, indexes: Array) -> None:
        """Keep the whole past of some games that have just been dealt."""
        for index in indexes.tolist():
            game = self.game(index)
            game._dealt_from_start = True
            self.followed[index] = game

    def note(self, indexes: Array, movers: Array, moves: Array) -> None:
        """Tell the followed among some games of the move just made in each."""
        if not self.followed:
            return
        ended = (self.episodes["logged"][indexes] == 0) | (self.states["over"][indexes] != 0)
        columns = (column.tolist() for column in (indexes, movers, moves, ended))
        for index, mover, move, round_ended in zip(*columns, strict=True):
            if (game := self.followed.get(index)) is not None:
                if round_ended:  # it reads the score sheet there, and stacks the next deck
                    game._states = self.states[index : index + 1]
                game._note(move, mover, round_ended)

    # Looking at them.

    def require_dealt(self) -> None:
        if not self.dealt:
            raise ResetNeeded("there are no games yet: call reset() first")

    def check(self, actions: Any, running: Array | None = None) -> Array:
        """Actions that are safe for a kernel. Masks bind only the games that are ``running``."""
        self.require_dealt()
        bound: bool | Array = self.settings.illegal == "raise"
        if bound and running is not None:
            bound = running
        return self.settings.encoding._check_actions(actions, self.turns, bound)

    def observe(self, seats: Array, observations: Array, masks: Array) -> None:
        """Write what a seat of each game sees. A game whose episode has ended has no mask."""
        self.run(
            batch_calls.observe_games,
            (self.rule_tables, self.specs),
            self.turns,
            self.states,
            seats,
            observations,
            masks,
        )
        self.add_history(seats, observations)
        if (ended := self.episodes["ended"]).any():
            masks[ended != RUNNING] = 0

    def add_history(self, seats: Array, observations: Array) -> None:
        encoding = self.settings.encoding
        encoding._add_history(self.rule_tables, self.logs, self.states, seats, observations)

    def observations(self, seats: Any = None, *, hidden: bool = False) -> Array:
        """New observations in the settings' dtype: the movers', unless ``seats`` says otherwise."""
        seen, _ = self.settings.encoding._observe(
            self.rule_tables, self.turns, self.states, self.logs, seats, hidden=hidden
        )
        return self.settings.cast(seen)

    def past(self, index: int) -> Past:
        if index in self.followed:
            return self.followed[index]._past.copy()
        return past_of(
            self.logs[index], int(self.states["to_move"][index]), self.settings.rules.players
        )

    def game(self, index: int) -> Game:
        """A copy of a game."""
        state = select(self.states, [index])
        if index not in self.followed:
            return Game._of(self.settings.rules, state, self.past(index), self.rule_tables)
        game = self.followed[index].copy()
        game._states = state
        return game

    def views(self, indexes: Array, *, mid_move: bool = False) -> Views:
        """The movers' views in some games. ``mid_move`` adds the moves that they have begun."""
        known = np.empty(len(indexes), STATE)
        batch_calls.movers_views(self.rule_tables, self.states, indexes, known)
        has_drafts = mid_move and self.settings.encoding.actions == "steps"
        return Views(
            self.settings.rules,
            self.rule_tables,
            known,
            past=lambda place: self.past(int(indexes[place])),
            logs=lambda: self.logs[indexes],
            drafts=(lambda: select(self.turns, indexes)) if has_drafts else None,
        )


class PlaysGames(Configured):
    """What the environments of many games, and ``States``, all offer."""

    _games: Games

    def sample_actions(self) -> NDArray[np.int64]:
        """A legal action for each game, each as likely, from the game's own stream."""
        games = self._games
        games.require_dealt()
        actions = np.empty(games.count, np.int64)
        games.run(batch_calls.sample_actions, (), games.turns, games.episodes, actions)
        return actions

    def state(self) -> Array:
        """For a centralised critic: games × ``state_layout.size``, hidden cards included."""
        self._games.require_dealt()
        return self._games.observations(hidden=True)

    def hands(self) -> NDArray[np.int64]:
        """For a critic or an oracle: games × seats, with bit ``i`` set where card ``i`` is held."""
        self._games.require_dealt()
        return np.array(self._games.states["hands"][:, : self.rules.players])

    def game(self, index: int) -> Game:
        """A copy of the game at an index. Its history has at least its round's moves."""
        self._games.require_dealt()
        return self._games.game(integer("a game's index", index, 0, self._games.count - 1))
