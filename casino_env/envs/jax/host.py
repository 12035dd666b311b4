"""What the JAX environment does on the host: it runs the kernels on a whole batch, in place."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from casino_env.engine.encoding.episode import EPISODE, LOG_SIZE
from casino_env.engine.entries import batch_calls, state_calls
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import NO_MOVE, STATE
from casino_env.engine.packing import select
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.position import Past, past_of
from casino_env.support.checks import Array


class Words(NamedTuple):
    """A game's structs as 32-bit words, since JAX has neither structs nor, by default, int64."""

    state: Any
    episode: Any
    turn: Any
    log: Any
    """It is empty unless observations have a ``history``."""
    checksum: Any
    """Of the others. The kernels check no bounds, so they are given only what they wrote."""


class Seen(NamedTuple):
    """What a call tells of each game."""

    current_player: Any
    observation: Any
    legal_action_mask: Any
    rewards: Any
    terminated: Any
    truncated: Any


class Host:
    """Each method is given ``Words`` to change and ``Seen`` to fill in, as games × the rest."""

    def __init__(self, settings: Settings, *, restarts: bool) -> None:
        self._settings = settings
        self._restarts = restarts
        self._encoding = settings.encoding
        self._rule_tables = rule_table(settings.rules)
        self._specs = settings.specs()
        self._types = STATE, EPISODE, self._encoding._turn_type
        log_size = 8 * LOG_SIZE if self._encoding.history else 0
        self.sizes = Words._make([*(each.itemsize // 4 for each in self._types), log_size // 4, 2])
        # Other rules or arguments give other factors, so their states are refused too.
        described = f"{settings.rules.to_dict()} {self._specs.tobytes()!r} {self.sizes}"
        rng = np.random.default_rng(zlib.crc32(described.encode()))
        shape = len(self.sizes) - 1, max(self.sizes)
        self._factors = rng.integers(2**32, size=shape, dtype=np.uint32) | 1

    def _seal(self, words: Words) -> None:
        batch_calls.write_checksums(*words[:-1], self._factors, words.checksum.view(np.int64)[:, 0])

    def _check(self, words: Words) -> None:
        sums = np.empty(len(words.state), np.int64)
        batch_calls.write_checksums(*words[:-1], self._factors, sums)
        is_damaged = words.checksum.view(np.int64)[:, 0] != sums
        if is_damaged.any():
            raise CasinoError(
                f"game {is_damaged.argmax()} of this state is damaged, or is another environment's:"
                " its private fields must stay as init, step or resample gave them"
            )

    def _structs(self, words: Words) -> tuple[Array, Array, Array, Array]:
        states, episodes, turns = (
            own.view(kind)[:, 0] for own, kind in zip(words[:3], self._types, strict=True)
        )
        if self._encoding.history:
            return states, episodes, turns, words.log.view(np.int64)
        return states, episodes, turns, np.empty((len(states), LOG_SIZE), np.int64)

    def begin(self, words: Words, seen: Seen, keys: Array) -> None:
        for own in words:
            own.fill(0)
        states, episodes, turns, logs = self._structs(words)
        games = np.arange(len(states))
        batch_calls.deal_games(
            self._rule_tables, self._specs, states, episodes, games, _seeds(keys)
        )
        logs[:, 0] = NO_MOVE
        if self._encoding.actions == "menu":
            turns["limit"] = self._encoding.menu_size
        self._advance(words, seen, np.full(len(states), batch_calls.ONLY_BEGIN))

    def step(self, words: Words, seen: Seen, actions: Array) -> None:
        """An action is in range; or just beyond it, and so illegal; or ``ONLY_BEGIN``."""
        self._check(words)
        self._advance(words, seen, actions.astype(np.int64))

    def _advance(self, words: Words, seen: Seen, actions: Array) -> None:
        states, episodes, turns, logs = self._structs(words)
        count = len(states)
        final_states = np.empty(count, STATE)
        final_logs = np.empty_like(logs)
        seats = np.empty(count, np.int64)
        batch_calls.step_games(
            self._rule_tables,
            self._specs,
            turns,
            states,
            episodes,
            logs,
            final_states,
            final_logs,
            actions,
            np.empty(count, np.bool_),
            seen.observation,
            seen.legal_action_mask.view(np.int8),
            seats,
            *seen[3:],
        )
        seen.current_player[:] = seats
        self._encoding._add_history(self._rule_tables, logs, states, seats, seen.observation)
        if not self._restarts:
            self._put_back(words, seen, final_states, final_logs)
        self._seal(words)

    def _put_back(self, words: Words, seen: Seen, final_states: Array, final_logs: Array) -> None:
        """The kernel deals finished games anew. Undo that, so that they stay as they ended."""
        ended = np.flatnonzero(seen.terminated | seen.truncated)
        if not len(ended):
            return
        finals = select(final_states, ended)
        logs = final_logs[ended]
        words.state[ended] = finals.view(np.uint32).reshape(len(ended), -1)
        if self._encoding.history:
            words.log.view(np.int64)[ended] = logs
        opened = self._encoding._open(self._rule_tables, finals)
        observed = self._encoding._observe(self._rule_tables, opened, finals, logs)
        seen.observation[ended], seen.legal_action_mask[ended] = observed
        seen.current_player[ended] = finals["to_move"]

    def observe(self, words: Words, seen: Seen, seats: Array) -> None:
        self._check(words)
        players = self._settings.rules.players
        if ((seats < 0) | (seats >= players)).any():
            raise CasinoError(f"player_id must be from 0 to {players - 1}")
        states, _, turns, logs = self._structs(words)
        seen.observation[:], _ = self._encoding._observe(
            self._rule_tables, turns, states, logs, seats
        )

    def resample(self, words: Words, seen: Seen, keys: Array) -> None:
        self._check(words)
        states, episodes, _, _ = self._structs(words)
        movers = states["to_move"].astype(np.int64)
        state_calls.resample(self._rule_tables, states, episodes, movers, _seeds(keys))
        self._seal(words)

    def game(self, words: Words) -> Game:
        """The first game."""
        self._check(words)
        states, _, _, logs = self._structs(words)
        rules = self._settings.rules
        past = Past([], [], [])
        if self._encoding.history:
            past = past_of(logs[0], int(states["to_move"][0]), rules.players)
        return Game._of(rules, select(states, [0]), past, self._rule_tables)


def _seeds(keys: Array) -> Array:
    """A seed from each pair of words, so that ``PRNGKey(n)`` gives ``n``."""
    return np.asarray(keys[:, 0].astype(np.int64) << 32 | keys[:, 1])
