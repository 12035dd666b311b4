"""Many games to search in: copied, resampled, observed and played in compiled calls."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from casino_env.encoding.encoding import as_actions, menu_moves
from casino_env.engine.entries import state_calls
from casino_env.engine.game.chance import BATCH
from casino_env.engine.game.state import NO_MOVE
from casino_env.engine.packing import seed_series, sheet_rows, unpack
from casino_env.envs import branching
from casino_env.envs.branching import (
    begun_from,
    copy_counts,
    listed_as,
    new_games,
    redeal,
    unstack,
)
from casino_env.envs.games import Games, PlaysGames, game_count, stacks_later_rounds
from casino_env.envs.move_arrays import LastMoves, Moves, Options
from casino_env.errors import CasinoError, IllegalMove
from casino_env.game import Game, View
from casino_env.moves import MoveLike
from casino_env.players.agents import GreedyAgent, RandomAgent
from casino_env.players.asking import ChoiceFailed, as_opponent
from casino_env.players.recurrent import Player
from casino_env.rules import Rules
from casino_env.support.checks import Array, as_array, flag, indexes_among, listed, one_of, shown


class States(PlaysGames):
    """Games of one set of rules, each with its unfinished move. None restarts when it ends.

    They come from ``batch.states()`` or a ``from_`` method, which takes ``threads`` and the
    arguments of :func:`casino_env.env`. The guide *Searching* shows how to use them.

    ``states[indexes]`` gives copies of some, by an index, a list, a slice or a mask.
    """

    def __init__(self, games: Games) -> None:
        if not isinstance(games, Games):
            raise CasinoError(
                "make States with from_games, from_views, from_seeds or batch.states()"
            )
        self._games = games
        self._settings = games.settings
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
        games = new_games(len(given), rules, arguments)
        indexes = np.arange(games.count)
        games.deal(games.seeds_from(given), indexes)
        if flag("whole_history", whole_history):
            games.follow(indexes)
        return cls._opened(games)

    @classmethod
    def from_games(
        cls, games: Game | Iterable[Game], *, whole_history: bool = False, **arguments: Any
    ) -> "States":
        """Copies of games that go on, hidden cards and all. ``whole_history`` is as above."""
        given = listed_as(games, Game)
        whole_history = flag("whole_history", whole_history)
        seeds = np.concatenate([game._states["seed"] for game in given])
        made = begun_from(given, seeds, arguments)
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
        """``copies`` games for each view, side by side, with hidden cards from ``seed``."""
        given = listed_as(views, View)
        originals = np.arange(len(given)).repeat(copy_counts(copies, len(given)))
        games = begun_from(given, seed_series(0, BATCH, len(given)), arguments).selected(originals)
        redeal(games, np.array([view.seat for view in given], np.int64)[originals], seed)
        return cls._opened(games)

    @classmethod
    def _opened(cls, games: Games) -> "States":
        games.open_turns()
        games.dealt = True
        return cls(games)

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> "States":
        """Copies of all the games of some ``parts``, which must share their rules and arguments."""
        given = listed_as(parts, States)
        game_count(sum(map(len, given)), 0)
        for part in given:
            if differences := part._settings.differences(given[0]._settings, but_for="illegal"):
                raise CasinoError(f"cannot join States that differ in {differences}")
        whole = cls(Games.joined([part._games for part in given]))
        if any(part._last is not None for part in given):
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

    # Looking at them.

    def __len__(self) -> int:
        return self._games.count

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
        """The last finished round's points: games × ``rules.categories`` × sides."""
        sheets = self._games.states["sheet"]
        return sheets[:, sheet_rows(self.rules), : self.rules.sides].astype(np.int64)

    @property
    def is_over(self) -> Array:
        """Whether each match has ended by its rules, which a truncated one has not."""
        return np.asarray(self._games.states["over"] != 0)

    @property
    def last_moves(self) -> LastMoves:
        """The moves that the last ``step``, ``play`` or ``play_out`` finished."""
        no_moves = LastMoves(np.full(len(self), NO_MOVE), self.seat)
        return no_moves if self._last is None else self._last

    def view(self, index: int) -> View:
        """What the mover knows in the game at an index. An unfinished move is no part of it."""
        game = self.game(index)
        if self._games.episodes["ended"][index]:
            raise CasinoError(
                f"game {index} is finished, so has no mover: use game({index}).view(seat)"
            )
        return game.view(game.to_move)

    def _seats(self, seat: Any) -> Array:
        """The seat to look from in each game: the mover, one for all, or one given for each."""
        if seat is None:
            return self.seat
        return branching.seats_of(seat, len(self), self.rules.players)

    def observe(self, seat: Any = None) -> tuple[Array, Array]:
        """Observations (games × values) and masks (games × actions), as new arrays.

        They are the movers', or those of ``seat``: one for all games, or an array of one for each.
        The mask is empty in a finished game, and for a seat that is not to move.
        """
        observations = np.empty((len(self), self.layout.size), np.int8)
        masks = np.empty((len(self), self.encoding.action_count), np.int8)
        self._games.observe(self._seats(seat), observations, masks)
        return self._settings.cast(observations), masks

    def actions_for(self, index: int, move: MoveLike) -> list[int]:
        """The actions that make a move in the game at an index, or none if its menu lacks it."""
        code = self.view(index)._checked(move)
        games = self._games.selected(np.array([index]))
        if self.encoding.actions == "menu" and unpack(code) not in menu_moves(games.turns):
            return []
        return self.encoding._actions_to(games.rule_tables, games.turns, games.states, code)

    def position_keys(self, *, hands: bool = True) -> Array:
        """A row of integers for each game, equal where positions are. They are not for storing.

        A position leaves out the deck's order, the moves' order and any unfinished move. Without
        ``hands``, it is only what all seats know.
        """
        return branching.position_keys(self._games, flag("hands", hands))

    def information_keys(self, seat: Any = None) -> Array:
        """A row of integers for each game, equal where a seat cannot tell games apart.

        ``seat`` is as in ``observe``. It recalls the order of the round's moves, its own hands and
        its unfinished move. The keys are not for storing.
        """
        return branching.information_keys(self._games, self._seats(seat))

    # Copying them.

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
        return self._selected(np.arange(len(self)).repeat(copy_counts(copies, len(self))))

    def _selected(self, indexes: Array) -> "States":
        game_count(len(indexes), 0)
        other = States(self._games.selected(indexes))
        if self._last is not None:
            other._last = LastMoves(self._last._flagged[indexes], self._last._movers[indexes])
        other._loaded = self._loaded
        other._recurrent = [
            player.with_memories([np.asarray(player.memories)[indexes]])
            for player in self._recurrent
        ]
        return other

    def resample(self, seed: int | None = None) -> "States":
        """A copy in which all that each mover cannot see is drawn again, later shuffles included.

        Every deal that fits what builds and forced trails have proved is as likely.

        The result depends on ``seed``, and not on the real hidden cards. Of a recurrent agent's
        memories only the mover's is kept, since the others remember their old cards.
        """
        other = self.copy()
        movers = self.seat
        redeal(other._games, movers, seed)
        for player in other._recurrent:  # the other seats remember the cards that they held
            player.forget(np.arange(self.rules.players) != movers[:, None])
        return other

    def every_deal(self, *, keep_mover: bool = False) -> tuple["States", Array]:
        """A copy of each game for every way to deal its hands from them and the deck.

        The second result has the index of each copy's original. Only hands that fit what play has
        proved are dealt, and with ``keep_mover`` the mover keeps its hand.
        """
        self._require_running("dealt again")
        origins, hands = branching.every_deal(self._games, flag("keep_mover", keep_mover))
        return self._selected(origins)._dealt(hands), origins

    def with_hands(self, hands: Any) -> "States":
        """Copies in which the seats hold other cards, given as ``hands()`` gives them.

        They come from the hands and the deck, whose other cards are shuffled.
        """
        self._require_running("dealt again")
        given = as_array("hands", hands)
        shape = (len(self), self.rules.players)
        if given.dtype.kind not in "iu" or given.shape != shape:
            raise CasinoError(f"hands must be integers of shape {shape}, not {shown(hands)}")
        return self.copy()._dealt(np.array(given, np.int64, order="C"))

    def _dealt(self, hands: Array) -> "States":
        """These games, once their seats have been given other hands."""
        games = self._games
        is_changed = hands != self.hands()
        refused = state_calls.give_hands(games.rule_tables, games.states, hands)
        if refused >= 0:
            raise CasinoError(
                f"the hands for game {refused} do not fit it: each must keep its size, come from"
                " the hands and the deck, and agree with what builds and forced trails have proved"
            )
        unstack(games)
        games.open_turns()
        # A seat that has moved remembers the hand that it held.
        forgets = is_changed & games.states["played"].any(axis=1, keepdims=True)
        for player in self._recurrent:
            player.forget(forgets)
        return self

    def rewound(self, to: str = "deal") -> "States":
        """Copies that go back ``to`` the start of this ``deal`` or ``round``, as new episodes.

        The cards are dealt so that the same moves lead back here.

        A game that began from a described position is refused.
        """
        self._require_running("rewound")
        other = States(self._games.selected(np.arange(len(self))))
        branching.rewind(other._games, one_of("value of to", to, ("deal", "round")) == "deal")
        return other

    def _require_running(self, done_to_it: str) -> None:
        if (done := self.done).any():
            raise CasinoError(f"game {done.argmax()} is finished, so cannot be {done_to_it}")

    # Playing in them.

    def step(self, actions: Any) -> Array:
        """Take one action in each game, and give the rewards: games × seats.

        A finished game ignores its action. An illegal action raises, and changes no game.
        """
        games = self._games
        encoding = self.encoding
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

        The rewards are games × seats. An agent with ``act_batch`` is asked once for all games. A
        recurrent agent's state is kept for each game and seat, and goes with the copies.
        """
        wanted = self._games.running
        if where is not None:
            named = np.zeros_like(wanted)
            named[indexes_among(len(self), where)] = True
            wanted &= named
        player = self._player(agent)
        indexes = np.flatnonzero(wanted)
        moves = np.full(len(self), NO_MOVE)
        if len(indexes):
            with _asking(indexes):
                moves[indexes] = player.choose(self._games.views(indexes, mid_move=True), indexes)
        return self._advance(state_calls.make_moves, (), moves)

    def options(self, agent: Any = None) -> Options:
        """The whole moves that an agent may make in each game, or else all legal ones.

        An agent without ``policy`` is asked for one move. No game changes, nor does a memory.

        A game with 8,192 legal moves or more is refused.
        """
        player = None if agent is None else self._player(agent)
        indexes = np.flatnonzero(self._games.running)
        if not len(indexes):
            return Options(indexes, Moves(indexes.copy()), np.zeros(0))
        if player is None:
            odds = branching.legal_moves(self._games, indexes)
        else:
            with _asking(indexes):
                odds = player.odds(self._games.views(indexes), indexes)
        return Options(indexes[odds.games], Moves(odds.moves), odds.chances)

    def allows(self, moves: Any) -> Array:
        """Whether each game goes on and may be given its move, from ``Moves`` or a list."""
        games = self._games
        legal = np.empty(len(self), bool)
        state_calls.judge_moves(games.rule_tables, games.states, self._packed(moves), legal)
        return legal

    def _packed(self, moves: Any) -> Array:
        given = moves if isinstance(moves, Moves) else Moves.of(moves)
        if len(given) != len(self):
            raise CasinoError(f"there are {len(self):,} games, but {len(given):,} moves")
        return np.where(self._games.running, given._packed, NO_MOVE)

    def make(self, moves: Any, *, shown_to: Any = None) -> Array:
        """Make a whole move in each game, from ``Moves`` or a list with gaps. Give the rewards.

        A finished game ignores its move. An illegal move raises, and changes no game. A recurrent
        agent that the turn is ``shown_to`` remembers it, as if it had played there.
        """
        games = self._games
        packed = self._packed(moves)
        has_move = packed != NO_MOVE
        is_illegal = has_move & ~self.allows(Moves(packed))
        if is_illegal.any():
            game = int(is_illegal.argmax())
            try:
                self.game(game).play(unpack(int(packed[game])))
            except IllegalMove as error:
                raise IllegalMove(f"in game {game}: {error}") from None
        player = None if shown_to is None else self._player(shown_to)
        if player in self._recurrent and has_move.any():
            indexes = np.flatnonzero(has_move)
            with _asking(indexes):
                player.choose(games.views(indexes), indexes)
        return self._advance(state_calls.make_moves, (), packed)

    def play_out(self, agent: Any, until: str = "end") -> Array:
        """Let an agent play every seat ``until`` the ``end``, or that of the ``round`` or ``deal``.

        Each game that goes on makes at least one move. The result is the sum of the rewards.
        ``greedy`` and ``random`` play all of it in one compiled call.

        The rewards are games × seats. If the agent fails, the moves made so far are kept.
        """
        stop = state_calls.STOPS.index(one_of("value of until", until, state_calls.STOPS))
        agent = self._player(agent).agent
        if type(agent) in (GreedyAgent, RandomAgent) and not self._games.followed:
            is_greedy = type(agent) is GreedyAgent
            seeds = np.zeros(len(self), np.int64) if is_greedy else agent._seeds(len(self))
            return self._advance(state_calls.play_out, (is_greedy, stop), seeds)
        going = self._games.running
        rounds = self.rounds_finished
        total = np.zeros((len(self), self.rules.players), np.float32)
        last = LastMoves(np.full(len(self), NO_MOVE), self.seat)
        while going.any():
            total += self.play(agent, going)
            last._flagged[going] = self.last_moves._flagged[going]
            last._movers[going] = self.last_moves._movers[going]
            going &= self._games.running
            if until == "round":
                going &= self.rounds_finished == rounds
            elif until == "deal":
                going &= ~self.between_deals
        self._last = last
        return total

    def _advance(self, entry: Callable[..., None], options: tuple[Any, ...], given: Array) -> Array:
        """Run an entry that plays. ``given`` has its action, move or seed for each game."""
        games = self._games
        rewards = np.zeros((len(self), self.rules.players), np.float32)
        made, movers = np.empty((2, len(self)), np.int64)
        games.run(
            entry,
            (games.rule_tables, games.specs, *options),
            games.turns,
            games.states,
            games.episodes,
            games.logs,
            given,
            rewards,
            made,
            movers,
        )
        last = LastMoves(made, movers)
        self._last = last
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
        player = self._remembering(agent)
        if player is None:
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


@contextlib.contextmanager
def _asking(indexes: Array) -> Iterator[None]:
    """Name the game in which an agent fails, when it is asked about some."""
    try:
        yield
    except ChoiceFailed as failure:
        failure.index = int(indexes[failure.index])
        failure.add_note(f"The agent failed in game {failure.index}.")
        raise
