"""The native Gymnasium vector environment: many learners against an opponent."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from casino_env.engine.encoding.episode import RUNNING, TERMINATED, TRUNCATED
from casino_env.engine.entries import batch_calls
from casino_env.engine.game.state import NO_MOVE
from casino_env.envs.games import Games, PlaysGames
from casino_env.envs.guards import MaskGuard, reset_options
from casino_env.envs.lineup import Lineup
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.game import Game
from casino_env.players.agents import GreedyAgent
from casino_env.render.modes import RENDER_MODES, check_mode, render, shows_all
from casino_env.rules import Rules
from casino_env.support.checks import Array, as_array, flag, integer, one_of, shown

_MODES = tuple(mode.value for mode in AutoresetMode)
_ONE_BY_ONE = 'for separate environments, use make_vec(..., vectorization_mode="sync")'


class CasinoVectorEnv(PlaysGames, VectorEnv):
    """Many ``CasinoEnv`` games in compiled calls, as ``gymnasium.make_vec`` makes them.

    ``random`` and ``greedy`` play inside those calls, and an agent with ``act_batch`` is asked once
    for all games. With ``copy=False`` each step overwrites the last one's observations and masks.

    It has ``num_envs`` games, which are shared among ``threads``, and takes the other arguments of
    ``CasinoEnv``. Observations are games × values, and ``infos["action_mask"]`` is games × actions.
    ``autoreset_mode`` is Gymnasium's: ``NextStep``, ``SameStep`` or ``Disabled``.
    """

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str = "finnish",
        *,
        opponent: Any = "greedy",
        partner: Any = None,
        seat: int | None = None,
        threads: int = 1,
        copy: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        render_hands: str = "own",
        dtype: Any = "float32",
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(rules, dtype=dtype, **arguments).for_seat(seat)
        self._games = Games(num_envs, self._settings, threads)
        self._lineup = Lineup(self._games.count, self.encoding, opponent, partner)
        self._copy = flag("copy", copy)
        mode = one_of("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), _MODES)
        self.autoreset_mode = AutoresetMode(mode)  # where TorchRL looks for it
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(RENDER_MODES),
            "render_fps": 2,
        }
        self.render_mode = check_mode(render_mode)
        self._shows_all = shows_all(render_hands, render_mode, default="own")
        count = self._games.count
        self.num_envs = count
        self.single_observation_space = self._settings.observation_space()
        self.single_action_space = self.encoding.action_space()
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        self._guard = MaskGuard(self._settings.illegal, count)
        self._moves = np.zeros(count, np.int64)
        self._owed = np.zeros((count, self.rules.players))
        self._observations = np.zeros((count, self.layout.size), np.int8)
        # Where observations are converted and not copied, they go here.
        self._converted = None
        if not self._copy and self._settings.dtype != "int8":
            self._converted = self._settings.cast(self._observations)
        self._masks = np.zeros((count, self.encoding.action_count), np.int8)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal anew. One seed gives each game a stream of its own; a list has a seed for each.

        ``options["reset_mask"]`` leaves the other games as they are. ``options["game"]`` is a game
        for all to begin from, or a list with a game or ``None`` for each.
        """
        games = self._games
        options = reset_options(options, ["game", "reset_mask"])
        chosen = self._games_to_reset(options.get("reset_mask"))
        given = games.admitted(options.get("game"))
        seeds = games.seeds_from(seed)
        is_one_seed = seed is not None and not np.iterable(seed)
        super().reset(seed=integer("seed", seed, 0) if is_one_seed else None)
        self._restart(chosen, seeds[chosen])
        if given:
            self._adopt({index: given[index] for index in chosen.tolist() if index in given}, seeds)
        games.dealt = True
        self._owed[chosen] = 0.0
        if len(chosen) == self.num_envs:
            self._lineup.reseed(int(games.episodes["opponent"][0]) % 2**64)
        self._play_on()
        return self._observe()

    def _games_to_reset(self, mask: Any) -> Array:
        if mask is None:
            return np.arange(self.num_envs)
        marks = as_array("reset_mask", mask)
        if marks.dtype != np.bool_ or marks.shape != (self.num_envs,):
            raise CasinoError(f"reset_mask must be {self.num_envs} booleans, not {shown(mask)}")
        if not (marks.all() or self._games.dealt):
            raise ResetNeeded(
                "there are no games to leave as they are: call reset() without a mask"
            )
        return np.flatnonzero(marks)

    def _adopt(self, given: dict[int, Game], seeds: Array) -> None:
        games = self._games
        games.adopt(given, seeds)
        learners = games.episodes["learner"]
        for index, game in given.items():
            if index in games.followed:
                games.followed[index] = game
            if self._settings.seat < 0 and not game.hand_sizes[learners[index]]:
                learners[index] = game.to_move  # the seat drawn might never move

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Take ``actions``, an integer for each game. If any is refused, no game changes."""
        games = self._games
        ended = games.episodes["ended"]
        resting = np.flatnonzero(ended)
        if self.autoreset_mode is AutoresetMode.DISABLED and len(resting):
            raise ResetNeeded(
                f'game {resting[0]} has ended: call reset(options={{"reset_mask": ended}}) first'
            )
        running = ended == RUNNING
        forfeits = games.run(
            batch_calls.learners_act,
            (games.rule_tables, games.specs),
            games.turns,
            games.states,
            games.episodes,
            games.logs,
            self._guard.checked(games, actions, running),
            self._moves,
            self._owed,
        )
        forfeited = None
        if any(forfeits) or self._guard.is_counting:
            forfeited = running & (ended == TERMINATED) & (self._moves == NO_MOVE)
        if games.followed:
            moved = np.flatnonzero(self._moves >= 0)
            games.note(moved, games.episodes["learner"][moved], self._moves[moved])
        self._restart(resting, games.episodes["next_seed"][resting])
        self._play_on()
        # What opponents score before a learner's first action comes with that action's reward.
        waiting = self._owed[resting]
        self._owed[resting] = 0.0
        rewards = self._owed[np.arange(self.num_envs), games.episodes["learner"]]
        self._owed[:] = 0.0
        self._owed[resting] = waiting
        terminated = ended == TERMINATED
        truncated = ended == TRUNCATED
        at_once = self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any()
        finals = self._restart_at_once() if at_once else {}
        observations, info = self._observe()
        if forfeited is not None:
            self._guard.note(terminated | truncated, forfeited)
        return observations, rewards, terminated, truncated, info | finals

    def _restart(self, indexes: Array, seeds: Array) -> None:
        if not len(indexes):
            return
        games = self._games
        games.deal(seeds, indexes)
        self._moves[indexes] = batch_calls.DEALT
        self._lineup.begin(indexes, games.episodes["opponent"][indexes])
        if self._lineup.needs_views:
            games.follow(indexes)

    def _restart_at_once(self) -> dict[str, Any]:
        """Deal the games that have ended anew. Give the info about how they stood."""
        games = self._games
        done = games.episodes["ended"] != RUNNING
        indexes = np.flatnonzero(done)
        seats = games.episodes["learner"].astype(np.int64)
        ended = games.selected(indexes)
        batch_calls.open_new_turns(
            games.rule_tables, ended.turns, ended.states, self._moves[indexes]
        )
        finals = np.full(self.num_envs, None, object)
        for game, last in zip(indexes, ended.observations(seats[indexes]), strict=True):
            finals[game] = last
        info = {"action_mask": np.zeros(self._masks.shape, np.int8), "seat": seats * done}
        if self._lineup.is_pool:
            info["opponent"] = self._lineup.places * done
        self._restart(indexes, games.episodes["next_seed"][indexes])
        self._play_on()
        return _present_in(done, {"final_obs": finals, "final_info": _present_in(done, info)})

    def _play_on(self) -> None:
        """Let the opponent play each game on to its learner's turn."""
        games = self._games
        shared = (games.rule_tables, games.specs)
        states = games.states
        episodes = games.episodes
        played = states, episodes, games.logs, self._owed
        if self._lineup.compiled and not games.followed:
            greedy = self._lineup.compiled is GreedyAgent
            games.run(batch_calls.opponents_play, (*shared, greedy), *played)
            return
        games.dealt = False  # should the opponent fail, only a reset may follow
        while True:
            waits = (episodes["ended"] == RUNNING) & (states["to_move"] != episodes["learner"])
            indexes = np.flatnonzero(waits)
            if not len(indexes):
                break
            is_partner = (states["to_move"] - episodes["learner"])[indexes] % self.rules.sides == 0
            for player, own in self._lineup.players(indexes, is_partner):
                moves = player.choose(games.views(own), own)
                movers = states["to_move"][own]
                batch_calls.opponents_moved(*shared, *played, own, moves)
                games.note(own, movers, moves)
        games.dealt = True

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        games = self._games
        if self._copy:
            self._observations = np.empty_like(self._observations)
            self._masks = np.empty_like(self._masks)
        seats = games.episodes["learner"].astype(np.int64)
        games.run(
            batch_calls.open_new_turns,
            (games.rule_tables,),
            games.turns,
            games.states,
            self._moves,
        )
        games.observe(seats, self._observations, self._masks)
        info = {"action_mask": self._masks, "seat": seats}
        if self._lineup.is_pool:
            info["opponent"] = self._lineup.places.copy()
        everywhere = np.ones(self.num_envs, np.bool_)
        return self._in_dtype(), _present_in(everywhere, info)

    def _in_dtype(self) -> Array:
        if self._converted is None:
            return self._settings.cast(self._observations)
        self._converted[:] = self._observations
        return self._converted

    def set_opponents(self, opponent: Any) -> None:
        """Replace the opponent, or the pool. Each game keeps its own until its episode ends."""
        self._lineup.set_opponents(opponent)

    def action_masks(self) -> NDArray[np.bool_]:
        """Games × actions: which are legal. None are in a game that is about to restart."""
        self._games.require_dealt()
        return self._masks.astype(np.bool_)

    def render(self) -> Any:
        """What each learner sees, or all hands, in the form of ``render_mode``."""
        return tuple(map(self._render, range(self.num_envs)))

    def _render(self, index: int) -> Any:
        game = self.game(index)
        learner = self._games.episodes["learner"][index]
        return render(game if self._shows_all else game.view(learner), self.render_mode)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as ``call(name)``, as in Gymnasium's own vector environments."""
        return self.call(name)

    def call(self, name: str, *arguments: Any) -> tuple[Any, ...]:
        """For each game, a single environment's attribute ``name``, or what its method gives.

        The names are ``action_masks``, ``render``, ``state`` and ``game``, among others.
        """
        if name == "set_opponents":
            self.set_opponents(*arguments)
            return (None,) * self.num_envs
        if arguments:
            raise TypeError(f"{name} takes no arguments here")
        if name in ("action_masks", "render", "state"):
            return tuple(getattr(self, name)())
        if name == "game":
            return tuple(map(self.game, range(self.num_envs)))
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in ("rules", "encoding", "layout", "render_mode", "metadata", "spec"):
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"the games of a batch have no {name!r}: {_ONE_BY_ONE}")

    def set_attr(self, name: str, values: Any) -> None:
        """It is refused, since the games share their arguments."""
        raise AttributeError(f"cannot set {name!r} in the games of a batch: {_ONE_BY_ONE}")


def _present_in(games: Array, info: dict[str, Any]) -> dict[str, Any]:
    """A vector environment's info, with the mask that Gymnasium wants beside each entry."""
    return info | {f"_{name}": games.copy() for name in info}
