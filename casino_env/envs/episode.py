"""One game played through actions: the core of the AEC and the single-agent environments."""

from typing import Any

import numpy as np

from casino_env.encoding.encoding import menu_moves
from casino_env.engine.compiler.jit import Shortcut
from casino_env.engine.encoding.episode import EPISODE, RUNNING, TERMINATED
from casino_env.engine.entries import env_calls
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import NO_MOVE, STATE
from casino_env.engine.packing import structs_from
from casino_env.envs.guards import MaskGuard
from casino_env.envs.settings import Configured, Settings
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.game import Game
from casino_env.moves import Move, MoveLike
from casino_env.position import Past, logs_of
from casino_env.support.checks import Array, integer, seed_bits


class Episode:
    """A game, its unfinished move, and the rewards not yet collected."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.rewards = np.zeros(settings.rules.players)
        self.is_paid = False
        """After a step: whether there are ``rewards`` to collect."""
        self.to_move = 0
        self.ended = RUNNING
        self._game: Game | None = None
        self._moves_made = 0
        self._guard = MaskGuard(settings.illegal, 1)
        self._turns = settings.encoding._new_turns(1)
        self._episodes = np.zeros(1, EPISODE)
        self._derive_from_settings()

    def _derive_from_settings(self) -> None:
        """Set what the step path reads often, and what a pickle leaves out."""
        encoding = self.settings.encoding
        self._rule_tables = rule_table(encoding.rules)
        self._specs = self.settings.specs()
        self._size = encoding.layout.size
        self._action_count = encoding.action_count
        self._advancing = Shortcut(env_calls.advance)
        self._observing = Shortcut(env_calls.observe)
        self._is_plain = not encoding.history and self.settings.dtype == "int8"

    def __getstate__(self) -> dict[str, Any]:
        structs = {"_turns": self._turns.tobytes(), "_episodes": self._episodes.tobytes()}
        left_out = dict.fromkeys(("_rule_tables", "_specs", "_advancing", "_observing"))
        return vars(self) | structs | left_out

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._turns = structs_from(fields["_turns"], self.settings.encoding._turn_type)
        self._episodes = structs_from(fields["_episodes"], EPISODE)
        self._derive_from_settings()

    @property
    def game(self) -> Game:
        if self._game is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._game

    @property
    def learner(self) -> int:
        """The seat drawn for a single agent."""
        return int(self._episodes["learner"][0])

    @property
    def opponent_seeds(self) -> Array:
        """An array of the one seed from which the opponent is drawn and draws."""
        return self._episodes["opponent"]

    def _current_game(self) -> Game:
        game = self._game or self.game  # the property raises before the first reset
        if len(game._past.moves) != self._moves_made:
            raise ResetNeeded(
                "the game was played on outside the environment:"
                ' go on from it with reset(options={"game": game})'
            )
        return game

    def reset(self, seed: int | None, given: Game | None) -> None:
        """Deal a new game, or begin from a copy of a ``given`` one."""
        follows = seed is None and self._game is not None
        bits = int(self._episodes["next_seed"][0]) if follows else seed_bits(seed)
        if given is None:
            game = Game._of(
                self.settings.rules, np.zeros(1, STATE), Past([], [], []), self._rule_tables
            )
            game._dealt_from_start = True
        else:
            game = self.settings.adopted(given)
        env_calls.reset(
            game._states, self._episodes, self._rule_tables, self._specs, bits, given is None
        )
        env_calls.begin_turn(self._turns, game._states, self._rule_tables)
        self._game = game
        self._moves_made = len(game._past.moves)
        self.to_move = game.to_move
        self.ended = RUNNING
        self.rewards.fill(0.0)

    def step(self, action: Any) -> bool:
        """Take the mover's action. Say whether that ended the move or the episode."""
        game = self._current_game()
        if self.ended:
            raise ResetNeeded("the episode has ended: call reset() to begin another")
        if type(action) is not int or not 0 <= action < self._action_count:
            action = integer("an action", action, 0, self._action_count - 1)
        return self._advance(game, action, NO_MOVE)

    def play(self, move: int) -> None:
        """Make a whole legal move, packed, for the mover."""
        self._advance(self._current_game(), 0, int(move))

    def _advance(self, game: Game, action: int, move: int) -> bool:
        move, round_ended, self.ended, to_move, self.is_paid = self._advancing.call(
            self._turns,
            game._states,
            self._episodes,
            self._rule_tables,
            self._specs,
            self.rewards,
            action,
            move,
        )
        if move == NO_MOVE:
            return False
        if move == env_calls.REFUSED:
            self._refuse(game, action)
            return True
        game._note(int(move), self.to_move, round_ended)
        self.to_move = int(to_move)
        self._moves_made += 1
        if self.ended and self._guard.is_counting:
            self._note_ending(forfeited=False)
        if round_ended and game._stacked:  # the next round may have been dealt again
            env_calls.begin_turn(self._turns, game._states, self._rule_tables)
        return True

    def _refuse(self, game: Game, action: int) -> None:
        legal = np.flatnonzero(self.observe(self.to_move)[1]).tolist()
        self._guard.check_forfeit(
            f"action {action} is outside the mask of seat {self.to_move}, which allows {legal}"
        )
        self._note_ending(forfeited=True)
        env_calls.give_up(
            game._states, self._episodes, self._rule_tables, self._specs, self.rewards
        )
        self.ended = TERMINATED
        self.is_paid = True

    def _note_ending(self, *, forfeited: bool) -> None:
        self._guard.note(np.array([True]), np.array([forfeited]))

    def observe(self, seat: int) -> tuple[Array, Array]:
        """A seat's observation and mask, as new arrays."""
        observation = np.empty(self._size, np.int8)
        mask = np.empty(self._action_count, np.int8)
        may_act = bool(seat == self.to_move and not self.ended)
        self._observing.call(
            self._turns,
            self._current_game()._states,
            self._rule_tables,
            self._specs,
            int(seat),
            may_act,
            observation,
            mask,
        )
        if self._is_plain:
            return observation, mask
        encoding = self.settings.encoding
        if encoding.history:
            seats = np.array([seat], np.int64)
            states = self.game._states
            encoding._add_history(
                self._rule_tables, logs_of([self.game]), states, seats, observation[None]
            )
        return self.settings.cast(observation), mask

    def state(self) -> Array:
        states = self._current_game()._states
        encoding = self.settings.encoding
        logs = logs_of([self.game]) if encoding.history else None
        seen = encoding._observe(self._rule_tables, self._turns, states, logs, hidden=True)[0]
        return self.settings.cast(seen[0])

    def actions_for(self, move: MoveLike) -> list[int]:
        game = self._current_game()
        encoding = self.settings.encoding
        return encoding._actions_to(
            self._rule_tables, self._turns, game._states, game._checked(move)
        )

    def menu(self) -> tuple[Move, ...]:
        if self.settings.encoding.actions != "menu":
            raise CasinoError("only the menu encoding has a menu")
        return () if self._current_game().is_over or self.ended else menu_moves(self._turns)


class PlaysEpisode(Configured):
    """What the environments of one game offer beyond their library's interface."""

    _episode: Episode

    @property
    def game(self) -> Game:
        """The live game. It changes only when a move ends."""
        return self._episode.game

    def actions_for(self, move: MoveLike) -> list[int]:
        """The actions that make a move from here, forced steps left out, or a ``ValueError``."""
        return self._episode.actions_for(move)

    def menu(self) -> tuple[Move, ...]:
        """The moves that the ``menu`` actions stand for."""
        return self._episode.menu()

    def state(self) -> Array:
        """For a centralised critic: the mover's observation, then all that it cannot see."""
        return self._episode.state()
