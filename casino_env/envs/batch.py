"""Thousands of games stepped in one compiled call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casino_env.engine.entries import batch_calls
from casino_env.envs.games import Games, PlaysGames, refuse_stacked_rounds
from casino_env.envs.guards import MaskGuard, reset_options
from casino_env.envs.settings import Settings
from casino_env.envs.states import States
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.rules import Rules
from casino_env.support.checks import Array, flag, integer, shown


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
    truncated: NDArray[np.bool_]


class BatchEnv(PlaysGames):
    """Many games, with every seat played by the caller. Finished games restart by themselves.

    It takes the arguments of :func:`casino_env.env`. Each step overwrites the arrays of the last,
    unless ``copy`` is set. Results depend neither on ``threads`` nor on the number of games.
    """

    def __init__(
        self,
        num_games: int,
        rules: Rules | str = "finnish",
        *,
        threads: int = 1,
        copy: bool = False,
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(rules, **arguments)
        self._games = Games(num_games, self._settings, threads)
        self._copy = flag("copy", copy)
        self.num_games = self._games.count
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
            np.zeros((games, self.rules.players), np.float32),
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
        """Take one action in each game. If any is refused, no game changes."""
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
        """A game that the last step ended, as it stood then."""
        return self._finals.game(self._just_ended(index))

    def final_observation(self, index: int) -> Array:
        """Each seat's last observation (seats × values) of a game that the last step ended.

        After a truncation it is the start of the round not played, to bootstrap values from.
        """
        seats = np.arange(self.rules.players)
        return self._final_observations(np.full_like(seats, self._just_ended(index)), seats)

    def _final_observations(self, indexes: Any, seats: Any) -> Array:
        ended = self._finals.selected(indexes)
        ended.open_turns()
        return ended.observations(seats)

    def _just_ended(self, index: int) -> int:
        index = integer("a game's index", index, 0, self.num_games - 1)
        if not (self._step.terminated[index] or self._step.truncated[index]):
            raise CasinoError(f"game {index} did not end in the last step")
        return index
