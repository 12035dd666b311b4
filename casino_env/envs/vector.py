"""The native Gymnasium vector environment: many learners against an opponent."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from casino_env._batch.agents import GreedyAgent, RandomAgent
from casino_env._batch.choosing import Pasts, as_opponent, choose_all, plays_batches
from casino_env._batch.views import Views
from casino_env._kernels.encoding.episode import RUNNING, TERMINATED, TRUNCATED
from casino_env._kernels.entries import batch_calls, vector_calls
from casino_env._kernels.game.state import Array
from casino_env._model.packing import select
from casino_env._support.checks import flag, integer, one_of
from casino_env.envs.games import Games, PlaysGames
from casino_env.envs.settings import Settings, warn_of_forfeit
from casino_env.errors import CasinoError
from casino_env.render.modes import RENDER_MODES, check_mode, render, shows_all
from casino_env.rules import Rules

__all__: list[str] = []

_MODES = (AutoresetMode.NEXT_STEP.value, AutoresetMode.SAME_STEP.value)


class CasinoVectorEnv(PlaysGames, VectorEnv):
    """Many ``CasinoEnv`` games in compiled calls, as ``gymnasium.make_vec`` makes them.

    ``random`` and ``greedy`` play inside those calls, and an agent with ``act_batch`` is asked once
    for all games. With ``copy=False`` each step overwrites the last one's observations and masks.
    """

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str = "finnish",
        *,
        opponent: Any = "greedy",
        seat: int | None = None,
        threads: int = 1,
        copy: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        render_hands: str = "own",
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(rules, **arguments).for_seat(seat)
        self._games = Games(num_envs, self._settings, threads)
        self._opponent, self._copy = as_opponent(opponent), flag("copy", copy)
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), _MODES)
        self._same_step = mode == AutoresetMode.SAME_STEP.value
        self.autoreset_mode = AutoresetMode(mode)  # where TorchRL looks for it
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(RENDER_MODES),
            "render_fps": 2,
        }
        self.render_mode = check_mode(render_mode)
        self._shows_all = shows_all(render_hands)
        self.num_envs = count = self._games.count
        self.single_observation_space = self.encoding.observation_space()
        self.single_action_space = self.encoding.action_space()
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._pasts = Pasts(count, kept=not plays_batches(self._opponent, self.encoding))
        self._moves = np.zeros(count, np.int64)
        self._owed = np.zeros((count, self.rules.players))
        self._observations = np.zeros((count, self.layout.size), np.int8)
        self._masks = np.zeros((count, self.encoding.action_count), np.int8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int8], dict[str, Any]]:
        """Deal every game anew. One seed gives each game a stream of its own."""
        if options and options.keys() & {"game", "reset_mask"}:
            raise CasinoError("the vector environment resets all of its games, with new deals")
        self._games.deal(seed)
        super().reset(seed=None if seed is None else integer("seed", seed, 0))
        if hasattr(self._opponent, "reseed"):
            self._opponent.reseed(int(self._games.episodes["opponent"][0]) % 2**64)
        self._pasts.forget(np.arange(self.num_envs))
        self._moves[:], self._owed[:] = vector_calls.DEALT, 0.0
        self._play_on()
        return self._observe()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Take one action in each game. If any is refused, no game changes."""
        games = self._games
        ended = games.episodes["ended"]
        resting = np.flatnonzero(ended)
        forfeits = games.run(
            vector_calls.learners_act, (games.tables, games.specs), games.turns, games.states,
            games.episodes, games.check(actions, ended == RUNNING), self._moves, self._owed,
        )  # fmt: skip
        moved = np.flatnonzero(self._moves >= 0)
        self._pasts.note(games.states, moved, games.episodes["learner"][moved], self._moves[moved])
        self._restart(resting)
        self._play_on()
        # What opponents score before a learner's first action comes with that action's reward.
        waiting = self._owed[resting]
        self._owed[resting] = 0.0
        rewards = self._owed[np.arange(self.num_envs), games.episodes["learner"]]
        self._owed[:] = 0.0
        self._owed[resting] = waiting
        terminated, truncated = ended == TERMINATED, ended == TRUNCATED
        finals = self._restart_at_once() if self._same_step and ended.any() else {}
        observations, info = self._observe()
        if any(forfeits):
            warn_of_forfeit(depth=1)
        return observations, rewards, terminated, truncated, info | finals

    def _restart(self, indexes: Array) -> None:
        games = self._games
        vector_calls.restart(
            games.tables, games.specs, games.states, games.episodes, self._moves, indexes
        )
        self._pasts.forget(indexes)

    def _restart_at_once(self) -> dict[str, Any]:
        games = self._games
        done = games.episodes["ended"] != RUNNING
        indexes = np.flatnonzero(done)
        turns, states = select(games.turns, indexes), select(games.states, indexes)
        vector_calls.open_new_turns(games.tables, turns, states, self._moves[indexes])
        seats = games.episodes["learner"][indexes]
        finals = np.full(self.num_envs, None, object)
        for game, last in zip(
            indexes, self.encoding._observe(games.tables, turns, states, seats)[0], strict=True
        ):
            finals[game] = last
        self._restart(indexes)
        self._play_on()
        return {
            "final_obs": finals,
            "_final_obs": done,
            "final_info": {},
            "_final_info": done.copy(),
        }

    def _play_on(self) -> None:
        """Let the opponent play each game on to its learner's turn."""
        games = self._games
        shared, states, episodes = (games.tables, games.specs), games.states, games.episodes
        if type(self._opponent) in (GreedyAgent, RandomAgent):
            greedy = type(self._opponent) is GreedyAgent
            games.run(vector_calls.opponents_play, (*shared, greedy), states, episodes, self._owed)
            return
        games.dealt = False  # should the opponent fail, only a reset may follow
        while True:
            waits = (episodes["ended"] == RUNNING) & (states["to_move"] != episodes["learner"])
            if not len(indexes := np.flatnonzero(waits)):
                break
            views = Views.of_games(self.rules, states, indexes, self._pasts.of)
            moves, movers = (
                choose_all(self._opponent, views, self.encoding),
                states["to_move"][indexes],
            )
            vector_calls.opponents_moved(*shared, states, episodes, self._owed, indexes, moves)
            self._pasts.note(states, indexes, movers, moves)
        games.dealt = True

    def _observe(self) -> tuple[NDArray[np.int8], dict[str, Any]]:
        games = self._games
        if self._copy:
            self._observations = np.empty_like(self._observations)
            self._masks = np.empty_like(self._masks)
        seats = games.episodes["learner"].astype(np.int64)
        games.run(
            vector_calls.open_new_turns, (games.tables,), games.turns, games.states, self._moves
        )
        games.run(
            batch_calls.observe_games, (games.tables, games.specs),
            games.turns, games.states, seats, self._observations, self._masks,
        )  # fmt: skip
        self._masks[games.episodes["ended"] != RUNNING] = 0
        everywhere = np.ones(self.num_envs, np.bool_)
        info = {"action_mask": self._masks, "seat": seats}
        return self._observations, info | {f"_{name}": everywhere.copy() for name in info}

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal in each game. None are in a game that is about to restart."""
        self._games.require_dealt()
        return self._masks.astype(np.bool_)

    def render(self) -> Any:
        """What each learner sees, or all hands, in the form of ``render_mode``."""
        games = zip(
            map(self.game, range(self.num_envs)), self._games.episodes["learner"], strict=True
        )
        shown = (game if self._shows_all else game.view(seat) for game, seat in games)
        return tuple(render(position, self.render_mode) for position in shown)
