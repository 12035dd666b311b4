"""Thousands of games stepped in one compiled call."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from casino_env.encoding.encoding import ActionRefused, as_actions
from casino_env.engine.entries import batch_calls
from casino_env.engine.game.chance import BATCH
from casino_env.engine.packing import seed_series
from casino_env.envs.games import Games, PlaysGames, game_count, refuse_stacked_rounds
from casino_env.envs.guards import MaskGuard, reset_options
from casino_env.envs.lineup import check_weights
from casino_env.envs.settings import Settings
from casino_env.envs.states import States
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.rules import Rules
from casino_env.support.checks import (
    Array,
    flag,
    indexes_among,
    integer,
    listed,
    listed_exactly,
    shown,
)

MAX_MIXED_RULES = 256


class BatchStep(NamedTuple):
    """The games after a step. Where one has ended, the first three are of its successor."""

    observation: Array
    """Games × values, each as its mover sees it."""
    action_mask: NDArray[np.int8]
    """Games × actions."""
    seat: NDArray[np.int64]
    """Each game's mover."""
    rewards: NDArray[np.float32]
    """Games × seats: what this step paid, on whoever's turn."""
    terminated: NDArray[np.bool_]
    """For each game: whether its episode ended by the rules."""
    truncated: NDArray[np.bool_]
    """For each game: whether ``max_rounds`` cut it off."""


class BatchEnv(PlaysGames):
    """``num_games`` games, with every seat played by the caller. Finished ones restart at once.

    It takes the arguments of :func:`casino_env.env`. Each step overwrites the arrays of the last,
    unless ``copy`` is set. Results depend neither on ``threads`` nor on the number of games.

    ``rules`` may be a list, or a mapping with weights. The games are then shared out among them in
    that order, for good, and have ``layout="family"``.
    """

    def __new__(cls, num_games: int = 1, rules: Any = None, **_: Any) -> "BatchEnv":
        is_mixed = isinstance(rules, list | tuple | Mapping) and cls is BatchEnv
        return super().__new__(_MixedBatchEnv if is_mixed else cls)

    def __init__(
        self,
        num_games: int,
        rules: Rules | str | Sequence[Rules | str] | Mapping[Any, float] = "finnish",
        *,
        threads: int = 1,
        copy: bool = False,
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(cast("Rules | str", rules), **arguments)
        self._games = Games(num_games, self._settings, threads)
        self._copy = flag("copy", copy)
        self.num_games = self._games.count
        self.seat_count = self._settings.rules.players
        """The most players of any game. ``rewards`` has so many columns."""
        self.rules_index = np.zeros(self.num_games, np.int64)
        """For each game, the place of its rules among those given."""
        self._guard = MaskGuard(self._settings.illegal, self.num_games)
        self.observation_space = self._settings.observation_space()
        self.action_space = self.encoding.action_space()
        self.state_space = self._settings.state_space()
        self._finals = Games(num_games, self._settings, 1)  # each game as it last ended
        self._moved = np.zeros(self.num_games, np.bool_)
        self._step = self._new_step()
        # Kernels write bytes. Under another dtype they write them here, to be converted.
        is_int8 = self._settings.dtype == "int8"
        self._bytes = None if is_int8 else np.zeros(self._step.observation.shape, np.int8)

    def _new_step(self) -> BatchStep:
        games = self.num_games
        return BatchStep(
            np.zeros((games, self.layout.size), self._settings.dtype),
            np.zeros((games, self.encoding.action_count), np.int8),
            np.zeros(games, np.int64),
            np.zeros((games, self.seat_count), np.float32),
            np.zeros(games, np.bool_),
            np.zeros(games, np.bool_),
        )

    def __len__(self) -> int:
        return self.num_games

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> BatchStep:
        """Deal every game anew: from one seed, or from a list with a seed for each.

        ``options["game"]`` is one game to begin from, or a list with a game or ``None`` for each.
        ``options["states"]`` is ``States`` with a game for each, unfinished moves included.
        """
        games = self._games
        options = reset_options(options, ["game", "states"])
        given = games.admitted(options.get("game"))
        seeds = games.seeds_from(seed)
        if options.get("states") is None:
            games.deal(seeds, np.arange(self.num_games))
            games.adopt(given, seeds)
            games.dealt = True
            return self._stepped(np.full(self.num_games, batch_calls.ONLY_BEGIN, np.int64))
        if given:
            raise CasinoError("a reset begins from games or from states, not from both")
        games.take_over(self._admitted(options["states"]), seeds)
        games.dealt = True
        if self._copy:
            self._step = self._new_step()
        step = self._step
        step.seat[:] = games.states["to_move"]
        for outcome in (step.rewards, step.terminated, step.truncated, self._moved):
            outcome.fill(0)
        games.observe(step.seat, self._bytes_of(step), step.action_mask)
        return self._converted(step)

    def _admitted(self, states: object) -> Games:
        if not isinstance(states, States):
            raise CasinoError(f'options["states"] must be States, not {shown(states)}')
        if len(states) != self.num_games:
            raise CasinoError(
                f"this batch has {self.num_games} games, but the states {len(states)}"
            )
        if states.done.any():
            raise CasinoError(
                f"game {states.done.argmax()} is finished, so no episode can begin from it"
            )
        self._settings.check_start(states.game(0))
        source = states._games
        steps_to_menu = states.encoding.actions == "steps" and self.encoding.actions == "menu"
        if steps_to_menu and source.turns["verb"].any():
            raise CasinoError(
                "some states are in the middle of a move, which a menu cannot go on with"
            )
        refuse_stacked_rounds(source.followed.values())
        return source

    def states(self, indexes: Any = None) -> States:
        """Copies of the games as they stand, or of those that indexes or a mask pick."""
        self._games.require_dealt()
        return States(self._games)[slice(None) if indexes is None else indexes]

    @property
    def moved(self) -> NDArray[np.bool_]:
        """Whether the last step finished a move in each game, rather than a part of one."""
        return self._moved.copy()

    def _bytes_of(self, step: BatchStep) -> Array:
        return step.observation if self._bytes is None else self._bytes

    def _converted(self, step: BatchStep) -> BatchStep:
        if self._bytes is not None:
            step.observation[:] = self._bytes
        return step

    def step(self, actions: Any) -> BatchStep:
        """Take ``actions``, an integer for each game. If any is refused, no game changes."""
        return self._stepped(self._guard.checked(self._games, actions))

    def _stepped(self, actions: Array) -> BatchStep:
        games = self._games
        if self._copy:
            self._step = self._new_step()
        step = self._step
        forfeits = games.run(
            batch_calls.step_games,
            (games.rule_tables, games.specs),
            games.turns,
            games.states,
            games.episodes,
            games.logs,
            self._finals.states,
            self._finals.logs,
            actions,
            self._moved,
            self._bytes_of(step),
            *step[1:],
        )
        games.add_history(step.seat, self._bytes_of(step))
        if any(forfeits) or self._guard.is_counting:
            self._guard.note(step.terminated | step.truncated, step.terminated & ~self._moved)
        return self._converted(step)

    def final_game(self, index: int) -> Game:
        """The game at an index, as it stood when the last step ended it."""
        return self._finals.game(self._just_ended(index))

    def final_observation(self, index: int) -> Array:
        """Each seat's last observation (seats × values) in the game at an index, if it just ended.

        After a truncation it is the start of the round not played, to bootstrap values from.
        """
        seats = np.arange(self.rules.players)
        return self._final_observations(np.full_like(seats, self._just_ended(index)), seats)

    def _observations(self) -> Array:
        """What each mover sees, in a new array."""
        return self._games.observations()

    def _final_observations(self, indexes: Any, seats: Any) -> Array:
        ended = self._finals.selected(indexes)
        ended.open_turns()
        return ended.observations(seats)

    def _just_ended(self, index: int) -> int:
        index = integer("a game's index", index, 0, self.num_games - 1)
        if not (self._step.terminated[index] or self._step.truncated[index]):
            raise CasinoError(f"game {index} did not end in the last step")
        return index


def share_out(count: int, rules: Sequence[Any] | Mapping[Any, float]) -> list[tuple[Any, int]]:
    """Each of a list of rules, or of a mapping with weights, and its number of so many games."""
    members = listed(
        "rules", rules.keys() if isinstance(rules, Mapping) else rules, MAX_MIXED_RULES
    )
    integer("the number of rules", len(members), 1)
    weights = np.ones(len(members))
    if isinstance(rules, Mapping):
        check_weights(rules, "rules")
        weights = np.array(list(rules.values()), float)
    ends = np.round(count * weights.cumsum() / weights.sum()).astype(int)
    counts = np.diff(ends, prepend=0)
    for member, weight, own in zip(members, weights, counts, strict=True):
        if weight and not own:
            raise CasinoError(f"{count} games are too few to give {member} its share: play more")
    return list(zip(members, counts.tolist(), strict=True))


class _MixedBatchEnv(BatchEnv):
    """A batch of several rules: one batch for each, which writes into its rows of shared arrays."""

    def __init__(
        self, num_games: int, rules: Any, *, threads: int = 1, copy: bool = False, **arguments: Any
    ) -> None:
        if arguments.setdefault("layout", "family") != "family":
            raise CasinoError('several rules need layout="family": leave layout out')
        self.num_games = game_count(num_games)
        members, counts = zip(*share_out(self.num_games, rules), strict=True)
        self._all_rules = tuple(Settings.of(member, **arguments).rules for member in members)
        spans = (slice(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()]))
        self._parts = [
            (span, BatchEnv(count, member, threads=threads, **arguments))
            for span, member, count in zip(spans, members, counts, strict=True)
            if count
        ]
        first = self._parts[0][1]
        self._settings = first._settings
        self._copy = flag("copy", copy)
        self.seat_count = max(part.seat_count for _, part in self._parts)
        self.rules_index = np.repeat(np.arange(len(counts)), counts)
        self.observation_space = self._settings.observation_space()
        del vars(self.observation_space)["casino_rules"]  # a model that is saved with it has none
        self.action_space = first.action_space
        self.state_space = first.state_space
        self._step = self._new_step()

    @property
    def rules(self) -> Any:
        """All the rules that were given, in a tuple."""
        return self._all_rules

    def _lend_rows(self) -> None:
        if self._copy:
            self._step = self._new_step()
        for span, part in self._parts:
            part._step = BatchStep._make(array[span] for array in self._step)

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> BatchStep:
        options = reset_options(options, ["game", "states"])
        if options.get("states") is not None:
            raise CasinoError('States have one set of rules: give a list as options["game"]')
        games = options.get("game")
        if not isinstance(games, list | tuple):
            games = [games] * self.num_games
        games = listed_exactly('options["game"]', games, self.num_games)
        seeds: Any = [None] * self.num_games
        if np.iterable(seed):
            seeds = listed_exactly("a list of seeds", seed, self.num_games)
        elif seed is not None:
            seeds = seed_series(seed, BATCH, self.num_games).view(np.uint64)
        for span, part in self._parts:  # so that a refusal changes no game
            part._games.admitted(games[span])
            part._games.seeds_from(seeds[span])
        self._lend_rows()
        for span, part in self._parts:
            part.reset(seeds[span], {"game": games[span]})
        return self._step

    def step(self, actions: Any) -> BatchStep:
        actions = as_actions(actions, self.num_games)
        for span, part in self._parts:
            try:
                part._guard.checked(part._games, actions[span])
            except ActionRefused as refusal:
                refusal.game += span.start
                raise
        self._lend_rows()
        for span, part in self._parts:
            part._stepped(actions[span])
        return self._step

    def _part_with(self, index: int) -> tuple[BatchEnv, int]:
        """The batch that plays a game, and the game's index there."""
        index = integer("a game's index", index, 0, self.num_games - 1)
        span, part = next(each for each in self._parts if index < each[0].stop)
        return part, index - span.start

    def states(self, indexes: Any = None) -> States:
        chosen = indexes_among(self.num_games, slice(None) if indexes is None else indexes)
        if len(set(self.rules_index[chosen])) != 1:
            raise CasinoError(
                "States have one set of rules, so pick the games of one:"
                " batch.states(batch.rules_index == 0)"
            )
        part, first = self._part_with(chosen[0])
        return part.states(chosen - chosen[0] + first)

    @property
    def moved(self) -> NDArray[np.bool_]:
        return np.concatenate([part.moved for _, part in self._parts])

    def sample_actions(self) -> NDArray[np.int64]:
        return np.concatenate([part.sample_actions() for _, part in self._parts])

    def state(self) -> Array:
        return np.concatenate([part.state() for _, part in self._parts])

    def hands(self) -> NDArray[np.int64]:
        hands = np.zeros((self.num_games, self.seat_count), np.int64)
        for span, part in self._parts:
            hands[span, : part.seat_count] = part.hands()
        return hands

    def game(self, index: int) -> Game:
        part, place = self._part_with(index)
        return part.game(place)

    def final_game(self, index: int) -> Game:
        part, place = self._part_with(self._just_ended(index))
        return part.final_game(place)

    def final_observation(self, index: int) -> Array:
        part, place = self._part_with(self._just_ended(index))
        return part.final_observation(place)

    def _observations(self) -> Array:
        return np.concatenate([part._observations() for _, part in self._parts])

    def _final_observations(self, indexes: Any, seats: Any) -> Array:
        found = np.empty((len(indexes), self.layout.size), self._settings.dtype)
        for span, part in self._parts:
            own = (indexes >= span.start) & (indexes < span.stop)
            found[own] = part._final_observations(indexes[own] - span.start, seats[own])
        return found
