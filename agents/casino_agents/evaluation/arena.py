"""Playing a block of deals from every side, all of its games in step."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.luck import measure_luck
from casino_agents.evaluation.replies import COUNTS, counts_of, transcript_line
from casino_agents.language.agent import Exchange, TextAgent
from casino_env import AgentError, Game, LastMoves, Moves, Record, Rules, States
from casino_env.players.asking import ChoiceFailed, plays_batches
from casino_env.support.checks import Array
from casino_env.support.clock import working_clock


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
    lucks: Array
    """Deals × seatings: the points by which side 0 was lucky. All are 0 unless it was measured."""
    seconds: Array
    """The time spent choosing and making moves: one row for each block × the two agents."""
    replies: Array
    """For agents that are asked in words: one row for each block × the two agents × ``COUNTS``."""

    @classmethod
    def joined(cls, blocks: Sequence["Outcomes"]) -> "Outcomes":
        columns = zip(*(vars(block).values() for block in blocks), strict=True)
        return cls(*(np.concatenate(column) for column in columns))


class Seated(NamedTuple):
    """An agent in a block of deals, and its name."""

    agent: Any
    name: str

    @classmethod
    def of(cls, entrant: Entrant, seed: int) -> "Seated":
        agent = entrant.seeded(seed)
        # Without an encoding of its own, it must not be asked for actions in the arena's.
        return cls(agent if entrant.batched else SimpleNamespace(choose=agent.choose), entrant.name)


class Arena:
    """The games of some deals between two lineups: one agent for a side, or one for each seat."""

    def __init__(
        self,
        rules: Rules,
        lineups: Sequence[Sequence[Seated]],
        seeds: Array,
        max_rounds: int,
        *,
        record: bool,
        transcribe: bool = False,
    ) -> None:
        self._rules = rules
        self._lineups = lineups
        self._seeds = seeds
        self._max_rounds = max_rounds
        self._seatings = np.tile(np.arange(rules.sides), len(seeds))
        self._side_of = np.arange(rules.players) % rules.sides
        reads_views = not all(plays_batches(each.agent) for lineup in lineups for each in lineup)
        self._states = States.from_seeds(
            seeds.repeat(rules.sides),
            rules,
            max_rounds=max_rounds,
            whole_history=record or reads_views,
        )
        self._plies: list[tuple[int, LastMoves]] = []  # with the lineup that made the moves
        self._seconds = np.zeros((1, 2))
        self._replies = np.zeros((1, 2, len(COUNTS)), np.int64)
        self._exchanges: list[tuple[str, Exchange]] | None = [] if transcribe else None
        self._dealt_sweeps = np.zeros((len(self._states), rules.sides), np.int32)

    def play(self, *, correct_luck: bool = False) -> Outcomes:
        """Play every game to its end, or to the limit on rounds. Then measure any luck."""
        states = self._states
        sides = self._rules.sides
        sheets = np.zeros((len(states), len(self._rules.categories), sides), np.int32)
        rounds = states.rounds_finished
        self._count_dealt_sweeps(~states.done)
        while not states.done.all():
            self._play_ply()
            if (scored := states.rounds_finished > rounds).any():
                sheets[scored] += states.sheets[scored]
                rounds += scored
                self._count_dealt_sweeps(scored & ~states.done)
        lucks = self._lucks() if correct_luck else np.zeros(len(states))
        by_game = sheets, rounds, states.is_over, *self._counts(), lucks
        by_deal = [array.reshape(len(self._seeds), sides, *array.shape[1:]) for array in by_game]
        return Outcomes(*by_deal, seconds=self._seconds, replies=self._replies)  # type: ignore[misc]

    def _count_dealt_sweeps(self, begun: Array) -> None:
        """Note what ``dealer_sweep`` gave, in the games whose round has just ``begun``."""
        held = self._states._games.states["sweeps"]
        self._dealt_sweeps[begun] += held[begun, : self._rules.sides]

    def _play_ply(self) -> None:
        """Make one move in every game that goes on."""
        seats = self._states.seat
        is_b = self._side_of[seats] != self._seatings
        for number, lineup in enumerate(self._lineups):
            for place, seated in enumerate(lineup):
                where = is_b == number
                if len(lineup) > 1:
                    where &= seats // self._rules.sides == place
                started = working_clock()
                try:
                    self._states.play(seated.agent, where)
                except ChoiceFailed as failure:
                    raise self._stopped(seated.name, failure) from failure
                self._seconds[0, number] += working_clock() - started
                self._plies.append((number, self._states.last_moves))
                if isinstance(seated.agent, TextAgent):
                    self._note_replies(number, seated)

    def _note_replies(self, number: int, seated: Seated) -> None:
        """Those by which a lineup's agent has just moved, if it moved in any game."""
        games = np.flatnonzero(self._states.last_moves.made).tolist()
        exchanges = seated.agent.exchanges if games else []
        self._replies[0, number] += counts_of(exchanges)
        if self._exchanges is not None:
            self._exchanges += ((seated.name, e._replace(game=games[e.game])) for e in exchanges)

    def transcripts(self, first_deal: int) -> str:
        """The lines of a file of transcripts, game by game. Needs ``transcribe``."""
        lines = []
        for name, exchange in sorted(self._exchanges or (), key=lambda each: each[1].game):
            deal, side = divmod(exchange.game, self._rules.sides)
            lines.append(transcript_line(exchange, name, first_deal + deal, side))
        return "".join(lines)

    def _counts(self) -> tuple[Array, Array, Array]:
        """For each game: the sweeps and the builds of each side, and the moves of each lineup."""
        sides = self._rules.sides
        sweeps = self._dealt_sweeps.copy()
        builds = np.zeros_like(sweeps)
        moves = np.zeros((len(self._states), 2), np.int32)
        for number, last in self._plies:
            moves[:, number] += last.made
            for tally, counted in (sweeps, last.is_sweep), (builds, last.value > 0):
                if len(games := np.flatnonzero(counted)):
                    tally[games, last.seat[games] % sides] += 1
        return sweeps, builds, moves

    def _lucks(self) -> Array:
        # In each ply A moved in some games, and then B in the others.
        codes = [last.codes for _, last in self._plies]
        plies = map(Moves, map(np.maximum, codes[::2], codes[1::2]))
        again = States.from_seeds(self._seeds.repeat(2), self._rules, max_rounds=self._max_rounds)
        rng = np.random.default_rng(self._seeds)
        players = [lineup[0].agent for lineup in self._lineups]
        return np.asarray(measure_luck(again, plies, rng, players, is_duplicate=True).sum(axis=1))

    def records(self) -> str:
        """The lines of a record file for all games. Needs ``record``."""
        games = range(len(self._states))
        return "".join(self._record(self._states.game(index), index) + "\n" for index in games)

    def _record(self, game: Game, index: int) -> str:
        names = []
        for seat in range(self._rules.players):
            place, side = divmod(seat, self._rules.sides)
            lineup = self._lineups[int(side != self._seatings[index])]
            names.append(lineup[place % len(lineup)].name)
        return Record.from_game(game, agents=names).to_json()

    def _stopped(self, name: str, failure: ChoiceFailed) -> AgentError:
        """The error for an agent's failure, with the game played again up to it."""
        game = Game(self._rules, seed=int(self._seeds[failure.index // self._rules.sides]))
        for _, last in self._plies:
            if move := last.move(failure.index):
                game.play(move)
        error = AgentError(
            f"agent {name} failed at seat {game.to_move}: {failure}\n{game.view(game.to_move)}"
        )
        error.record = self._record(game, failure.index)
        return error
