"""Playing a block of deals from every side, all of its games in step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casino_env import AgentError, Game, Record, Rules
from casino_env._batch.choosing import ChoiceFailed, Pasts, choose_all, plays_batches
from casino_env._batch.views import Views
from casino_env._kernels.entries import agent_calls
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import STATE
from casino_env._model.packing import select, unpack
from casino_env._support.arrays import Array
from casino_env._support.clock import working_clock
from casino_env.rules import CATEGORIES

__all__: list[str] = []


@dataclass(frozen=True)
class Outcomes:
    """What some deals gave. A *seating* is the side that agent A plays; B plays the others."""

    sheets: Array
    """Points: deals × seatings × categories × sides."""
    rounds: Array
    """Deals × seatings."""
    finished: Array
    """Deals × seatings: false for a match that the limit on rounds cut off."""
    sweeps: Array
    """Sweeps earned, cancelled ones included: deals × seatings × sides."""
    builds: Array
    """Building moves: deals × seatings × sides."""
    moves: Array
    """Deals × seatings × the two agents."""
    seconds: Array
    """The time spent choosing: one row for each block × the two agents."""

    @classmethod
    def joined(cls, blocks: Sequence["Outcomes"]) -> "Outcomes":
        columns = zip(*(vars(block).values() for block in blocks), strict=True)
        return cls(*(np.concatenate(column) for column in columns))


class Arena:
    """The games of some deals between two agents."""

    def __init__(
        self,
        rules: Rules,
        agents: Sequence[Any],
        names: Sequence[str],
        seeds: Array,
        *,
        record: bool,
    ) -> None:
        self._rules, self._rule_tables = rules, rule_table(rules)
        self._agents, self._names, self._seeds = agents, names, seeds
        self._seatings = np.tile(np.arange(rules.sides), len(seeds))
        self._states = np.zeros(len(self._seatings), STATE)
        kept = record or not all(map(plays_batches, agents))
        self._pasts = Pasts(len(self._states), kept=kept)
        self._plies: list[tuple[Array, Array]] = []
        agent_calls.start_matches(self._rule_tables, self._states, seeds.repeat(rules.sides))

    def play(self, max_rounds: int) -> Outcomes:
        """Play every game to its end, or to the limit on rounds."""
        states, sides, count = self._states, self._rules.sides, len(self._states)
        sheets = np.zeros((count, len(CATEGORIES), sides), np.int32)
        sweeps, builds = np.zeros((2, count, sides), np.int32)
        moves_made, seconds = np.zeros((count, 2), np.int32), np.zeros((1, 2))
        while (running := (states["over"] == 0) & (states["finished"] < max_rounds)).any():
            movers = states["to_move"].copy()
            is_b = movers % sides != self._seatings
            for agent in (0, 1):
                if not len(games := np.flatnonzero(running & (is_b == agent))):
                    continue
                views = Views.of_games(self._rules, states, games, self._pasts.of)
                started = working_clock()
                try:
                    moves = choose_all(self._agents[agent], views)
                except ChoiceFailed as failure:
                    raise self._stopped(agent, int(games[failure.index]), failure) from failure
                seconds[0, agent] += working_clock() - started
                moves_made[games, agent] += 1
                agent_calls.play_and_count(
                    self._rule_tables, states, games, moves, sheets, sweeps, builds
                )
                self._pasts.note(states, games, movers[games], moves)
                self._plies.append((games, moves))
        by_game = sheets, states["finished"].copy(), states["over"] != 0, sweeps, builds, moves_made
        by_deal = [array.reshape(len(self._seeds), sides, *array.shape[1:]) for array in by_game]
        return Outcomes(*by_deal, seconds=seconds)  # type: ignore[misc]

    def records(self) -> str:
        """The lines of a record file for all games. Needs ``record``."""
        lines = []
        for index in range(len(self._states)):
            game = Game._of(
                self._rules, select(self._states, [index]), self._pasts.of(index), self._rule_tables
            )
            game._dealt_from_start = True
            lines.append(self._record(game, index) + "\n")
        return "".join(lines)

    def _record(self, game: Game, index: int) -> str:
        seats = range(self._rules.players)
        agents = [
            self._names[int(seat % self._rules.sides != self._seatings[index])] for seat in seats
        ]
        return Record.from_game(game, agents=agents).to_json()

    def _stopped(self, agent: int, index: int, failure: ChoiceFailed) -> AgentError:
        """The error for an agent's failure, with the game played again up to it."""
        game = Game(self._rules, seed=int(self._seeds[index // self._rules.sides]) % 2**64)
        for games, moves in self._plies:
            for move in moves[games == index].tolist():
                game.play(unpack(move))
        error = AgentError(
            f"agent {self._names[agent]} failed at seat {game.to_move}: {failure}\n"
            f"{game.view(game.to_move)}"
        )
        error.record = self._record(game, index)
        return error
