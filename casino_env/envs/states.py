"""Many games to search in: copied, resampled, observed and played in compiled calls."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from casino_env._batch.agents import GreedyAgent, RandomAgent
from casino_env._batch.choosing import ChoiceFailed, as_opponent
from casino_env._batch.players import Player
from casino_env._kernels.entries import state_calls
from casino_env._kernels.game.state import NO_MOVE
from casino_env._model.seeds import BATCH, RESAMPLE, seed_series
from casino_env._model.setup import listed
from casino_env._support.arrays import Array
from casino_env._support.checks import flag, indexes_among, integer, one_of, shown
from casino_env.encoding.encoding import as_actions
from casino_env.envs.games import Games, game_count, stacks_later_rounds
from casino_env.envs.last_moves import LastMoves
from casino_env.envs.plays_games import PlaysGames
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError
from casino_env.game import Game, View
from casino_env.rules import Rules

__all__: list[str] = []


class States(PlaysGames):
    """Games of one set of rules, each with its unfinished move. None restarts when it ends.

    They come from ``batch.states()`` or a ``from_`` method, which takes ``threads`` and the
    arguments of :func:`casino_env.env`. docs/search.md shows how to search with them.
    """

    def __init__(self, games: Games) -> None:
        if not isinstance(games, Games):
            raise CasinoError(
                "make States with from_games, from_views, from_seeds or batch.states()"
            )
        self._games, self._settings = games, games.settings
        self._last: LastMoves | None = None
        self._recurrent: list[Player] = []
        self._loaded: dict[Any, Any] = {}  # agents by their specs

    @classmethod
    def from_seeds(
        cls,
        seeds: Iterable[int],
        rules: Rules | str = "finnish",
        *,
        whole_history: bool = False,
        **arguments: Any,
    ) -> "States":
        """A new game from each seed, dealt as an environment's ``reset(seed)`` deals it.

        With ``whole_history``, games and views know the whole match, not only their round's moves.
        That is slower.
        """
        given = seeds if isinstance(seeds, np.ndarray) and seeds.ndim else listed("seeds", seeds)
        games = _new_games(len(given), rules, arguments)
        games.deal(games.seeds_from(given), everyone := np.arange(games.count))
        if flag("whole_history", whole_history):
            games.follow(everyone)
        return cls._opened(games)

    @classmethod
    def from_games(
        cls, games: Game | Iterable[Game], *, whole_history: bool = False, **arguments: Any
    ) -> "States":
        """Copies of games that go on, hidden cards and all. ``whole_history`` is as above."""
        given, whole_history = _positions(games, Game), flag("whole_history", whole_history)
        made = _begun_from(
            given, np.concatenate([game._states["seed"] for game in given]), arguments
        )
        for index, game in enumerate(given):
            if whole_history or (game._stacked and stacks_later_rounds(game)):
                made.followed[index] = made.settings.adopted(game)
        return cls._opened(made)

    @classmethod
    def from_views(
        cls,
        views: View | Iterable[View],
        *,
        copies: int = 1,
        seed: int | None = None,
        **arguments: Any,
    ) -> "States":
        """So many games for each view, side by side, with the cards that it hides drawn to fit."""
        given = _positions(views, View)
        originals = np.arange(len(given)).repeat(_copies(copies, len(given)))
        games = _begun_from(given, seed_series(0, BATCH, len(given)), arguments).selected(originals)
        _redeal(games, np.array([view.seat for view in given], np.int64)[originals], seed)
        return cls._opened(games)

    @classmethod
    def _opened(cls, games: Games) -> "States":
        games.open_turns()
        games.dealt = True
        return cls(games)

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> "States":
        """Copies of all the games of several, which must share their rules and arguments."""
        given = _positions(parts, States)
        game_count(sum(map(len, given)), 0)
        for part in given:
            if differences := part._settings.differences(given[0]._settings, but_for="illegal"):
                raise CasinoError(f"cannot join States that differ in {differences}")
        whole = cls(Games.joined([part._games for part in given]))
        if any(part._last for part in given):
            lasts = [part.last_moves for part in given]
            whole._last = LastMoves(
                np.concatenate([last._flagged for last in lasts]),
                np.concatenate([last._movers for last in lasts]),
            )
        whole._loaded = {spec: agent for part in given for spec, agent in part._loaded.items()}
        for player in (player for part in given for player in part._recurrent):
            if whole._remembering(player.agent) is None:
                memories = [part._memories_of(player.agent) for part in given]
                whole._recurrent.append(player.with_memories(memories))
        return whole

    def __len__(self) -> int:
        return self._games.count

    def __getitem__(self, indexes: Any) -> "States":
        """Copies of some games, by an index, a list of them, a slice or a mask."""
        return self._selected(indexes_among(len(self), indexes))

    def __iter__(self) -> Any:
        raise TypeError(
            "States cannot be looped over: use states.game(i) for i in range(len(states))"
        )

    def copy(self) -> "States":
        """Independent games that would play on identically."""
        return self._selected(np.arange(len(self)))

    __copy__ = copy

    def repeat(self, copies: Any) -> "States":
        """So many copies of each game, side by side. As in numpy, it may be a number for each."""
        return self._selected(np.arange(len(self)).repeat(_copies(copies, len(self))))

    def _selected(self, indexes: Array) -> "States":
        game_count(len(indexes), 0)
        other = States(self._games.selected(indexes))
        if self._last:
            other._last = LastMoves(self._last._flagged[indexes], self._last._movers[indexes])
        other._loaded = self._loaded
        other._recurrent = [
            player.with_memories([np.asarray(player.memories)[indexes]])
            for player in self._recurrent
        ]
        return other

    def resample(self, seed: int | None = None) -> "States":
        """A copy in which all that each mover cannot see is drawn again, later shuffles included.

        Every deal that gives builders their promised cards is as likely.
        """
        other, movers = self.copy(), self.seat
        _redeal(other._games, movers, seed)
        for player in other._recurrent:  # the other seats remember the cards that they held
            player.renew(np.arange(len(self)), but_for=movers)
        return other

    @property
    def seat(self) -> Array:
        """Each game's mover."""
        return self._games.states["to_move"].astype(np.int64)

    @property
    def done(self) -> Array:
        """Whether each game is over, or has been truncated by ``max_rounds``."""
        return ~self._games.running

    @property
    def between_deals(self) -> Array:
        """Whether each game's last move ended a deal. Any next hands have then just been dealt."""
        states = self._games.states
        has_moved = (states["finished"] > 0) | (self._games.episodes["logged"] > 0)
        return np.asarray((states["over"] != 0) | (has_moved & ~states["played"].any(axis=1)))

    @property
    def scores(self) -> Array:
        """The totals from finished rounds: games × sides."""
        return self._games.states["totals"][:, : self.rules.sides].astype(np.int64)

    @property
    def rounds_finished(self) -> Array:
        """How many rounds each game has finished."""
        return self._games.states["finished"].astype(np.int64)

    @property
    def sheets(self) -> Array:
        """The last finished round's points: games × the lines of its ``breakdown`` × sides."""
        return self._games.states["sheet"][:, :, : self.rules.sides].astype(np.int64)

    @property
    def is_over(self) -> Array:
        """Whether each match has ended by its rules, which a truncated one has not."""
        return np.asarray(self._games.states["over"] != 0)

    @property
    def last_moves(self) -> LastMoves:
        """The moves that the last ``step``, ``play`` or ``play_out`` finished."""
        return self._last or LastMoves(np.full(len(self), NO_MOVE), self.seat)

    def view(self, index: int) -> View:
        """What a game's mover knows. An unfinished move is no part of it."""
        game = self.game(index)
        if self._games.episodes["ended"][index]:
            raise CasinoError(
                f"game {index} is finished, so has no mover: use game({index}).view(seat)"
            )
        return game.view(game.to_move)

    def observe(self) -> tuple[Array, Array]:
        """Each mover's observation and action mask, as new arrays. A finished game has no mask."""
        observations = np.empty((len(self), self.layout.size), np.int8)
        masks = np.empty((len(self), self.encoding.action_count), np.int8)
        self._games.observe(self.seat, observations, masks)
        return self._settings.cast(observations), masks

    def step(self, actions: Any) -> Array:
        """Take one action in each game, and give the rewards: games × seats.

        A finished game ignores its action. An illegal action raises, and changes no game.
        """
        games, encoding = self._games, self.encoding
        checked = as_actions(actions, len(self))
        game = state_calls.first_illegal(
            games.turns, games.episodes, checked, encoding.action_count
        )
        if game >= 0:
            raise encoding._refusal(actions, game)
        return self._advance(state_calls.step_states, (), checked)

    def play(self, agent: Any, where: Any = None) -> Array:
        """Let an agent, or a spec's, make one whole move in each game. Give the rewards.

        ``where`` is a mask or indexes of the games to move in. An agent that acts in ``steps`` goes
        on with an unfinished move, and any other chooses afresh. If it fails, no game changes.
        """
        wanted = self._games.running
        if where is not None:
            named = np.zeros_like(wanted)
            named[indexes_among(len(self), where)] = True
            wanted &= named
        player, indexes = self._player(agent), np.flatnonzero(wanted)
        moves = np.full(len(self), NO_MOVE)
        if len(indexes):
            try:
                moves[indexes] = player.choose(self._games.views(indexes, mid_move=True), indexes)
            except ChoiceFailed as failure:
                failure.index = int(indexes[failure.index])
                failure.add_note(f"The agent failed in game {failure.index}.")
                raise
        return self._advance(state_calls.make_moves, (), moves)

    def play_out(self, agent: Any, until: str = "end") -> Array:
        """Let an agent play every seat to the ``end`` of the game, the ``round`` or the ``deal``.

        Each game that goes on makes at least one move. The result is the sum of the rewards.
        ``greedy`` and ``random`` play all of it in one compiled call.
        """
        stop = state_calls.STOPS.index(one_of("value of until", until, state_calls.STOPS))
        agent = self._player(agent).agent
        if type(agent) in (GreedyAgent, RandomAgent) and not self._games.followed:
            is_greedy = type(agent) is GreedyAgent
            seeds = np.zeros(len(self), np.int64) if is_greedy else agent._seeds(len(self))
            return self._advance(state_calls.play_out, (is_greedy, stop), seeds)
        going, rounds = self._games.running, self.rounds_finished
        total = np.zeros((len(self), self.rules.players), np.float32)
        last = LastMoves(np.full(len(self), NO_MOVE), self.seat)
        while going.any():
            total += self.play(agent, going)
            last._flagged[going] = self.last_moves._flagged[going]
            last._movers[going] = self.last_moves._movers[going]
            going &= self._games.running
            if until != "end":
                going &= self.rounds_finished == rounds if until == "round" else ~self.between_deals
        self._last = last
        return total

    def _advance(self, entry: Callable[..., None], options: tuple[Any, ...], given: Array) -> Array:
        """Run an entry that plays. ``given`` has its action, move or seed for each game."""
        games = self._games
        rewards = np.zeros((len(self), self.rules.players), np.float32)
        made, movers = np.empty((2, len(self)), np.int64)
        games.run(
            entry, (games.rule_tables, games.specs, *options),
            games.turns, games.states, games.episodes, games.logs, given, rewards, made, movers,
        )  # fmt: skip
        last = self._last = LastMoves(made, movers)
        if games.followed:
            moved = np.flatnonzero(last.made)
            games.note(moved, movers[moved], last._packed[moved])
            # A round just begun may have been dealt again, from a stacked deck.
            for index in moved[games.episodes["logged"][moved] == 0].tolist():
                games.open_turn(index)
        return rewards

    def _player(self, agent: Any) -> Player:
        if isinstance(agent, str | os.PathLike):
            if agent not in self._loaded:
                self._loaded[agent] = as_opponent(agent)
            agent = self._loaded[agent]
        if (player := self._remembering(agent)) is None:
            player = Player(as_opponent(agent), len(self), self.rules.players, self.encoding)
            if player.memories is not None:
                self._recurrent.append(player)
        return player

    def _remembering(self, agent: Any) -> Player | None:
        return next((player for player in self._recurrent if player.agent is agent), None)

    def _memories_of(self, agent: Any) -> Array | int:
        """Those of a recurrent agent, or if it has not played here, the number of games."""
        player = self._remembering(agent)
        return len(self) if player is None else np.asarray(player.memories)

    def __repr__(self) -> str:
        return f"<States: {len(self):,} games of {self.rules}, {self.done.sum():,} finished>"


def _positions(given: Any, kind: type) -> list[Any]:
    """One or more of a kind, as a list."""
    name = kind.__name__
    found = [given] if isinstance(given, kind) else listed(f"the {name} objects", given)
    if not found:
        raise CasinoError(f"there must be at least one {name} object")
    for each in found:
        if not isinstance(each, kind):
            raise CasinoError(f"expected {name} objects, not {shown(each)}")
    return found


def _copies(copies: Any, count: int) -> Any:
    """A number of copies for all of ``count`` games, or an array of one for each."""
    if np.ndim(copies) == 0:
        copies = integer("copies", copies, 0)
        game_count(copies * count, 0)
        return copies
    each = np.asarray(copies)
    if each.dtype.kind not in "iu" or each.shape != (count,) or (each < 0).any():
        raise CasinoError(f"copies must be one count, or {count} counts, not {shown(copies)}")
    game_count(int(each.sum(dtype=np.float64)), 0)
    return each.astype(np.int64)


def _new_games(count: int, rules: Rules | str, arguments: dict[str, Any]) -> Games:
    threads = arguments.pop("threads", 1)
    if arguments.setdefault("illegal", "raise") != "raise":
        raise CasinoError('in States an illegal action always raises, so illegal must be "raise"')
    return Games(count, Settings.of(rules, **arguments), threads)


def _begun_from(positions: list[Any], seeds: Array, arguments: dict[str, Any]) -> Games:
    rules = positions[0].rules
    for index, position in enumerate(positions):
        if position.rules is not rules and position.rules != rules:
            raise CasinoError(
                f"all games must share their rules, but number {index} is {position.rules}"
                f" and the first is {rules}"
            )
        if position.is_over:
            raise CasinoError(f"game {index} is over, so there is nothing to play in it")
    games = _new_games(len(positions), arguments.pop("rules", rules), arguments)
    games.settings.check_start(positions[0])
    games.adopt(dict(enumerate(positions)), seeds)
    return games


def _redeal(games: Games, seats: Array, seed: int | None) -> None:
    seeds = seed_series(seed, RESAMPLE, games.count)
    games.run(
        state_calls.resample, (games.rule_tables,), games.states, games.episodes, seats, seeds
    )
    for game in games.followed.values():
        game._stacked, game._dealt_from_start = (), False
