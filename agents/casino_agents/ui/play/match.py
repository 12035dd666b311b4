"""A person's match against agents, as its record keeps it."""

import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from casino_agents.registry import load, names_code, playing_spec
from casino_agents.reports.text import labels
from casino_agents.ui.advice import Adviser, Ranking, RepeatableAgent, agent_error
from casino_env import CasinoError, Game, Move, Record, Rules, View, read_records, write_records
from casino_env.players.asking import ChoiceFailed
from casino_env.records import Assistance
from casino_env.support.checks import integer, shown
from casino_env.support.kinds import HUMAN


class Match:
    """All that happens follows from the record, so a resumed match goes on as it would have."""

    def __init__(self, record: Record, names: Sequence[str], allow_pickle: bool) -> None:
        self.seat = names.index(HUMAN)
        self.names = tuple(playing_spec(name, record.rules) for name in names)
        """The spec of the agent that really plays each seat, and ``HUMAN`` for the person's."""
        self.allow_pickle = allow_pickle
        # A record holds no seed, so later shuffles and the agents' chance come from its first deck.
        self._seed = int.from_bytes(hashlib.sha256(bytes(record.decks[0])).digest()[:8])
        self._start = Game(record.rules, self._seed, record.leader, record.decks)
        self._agents = {
            seat: RepeatableAgent(
                load(name, self._seed + seat, allow_pickle=allow_pickle), self._seed
            )
            for seat, name in enumerate(self.names)
            if seat != self.seat
        }
        self.game = self._after(record.moves)
        self.assistance = record.assistance
        """``None`` while it is unknown, as in a match that an earlier release began."""

    @classmethod
    def dealt(
        cls, rules: Rules, seed: int | None, seat: int, opponents: Sequence[str], allow_pickle: bool
    ) -> "Match":
        """A new match. ``opponents`` has a spec for each other seat, or one for all."""
        seat = integer("seat", seat, 0, rules.players - 1)
        record = Record(Game(rules, seed), None, Assistance())
        return cls(record, _seated(rules, seat, opponents), allow_pickle)

    @classmethod
    def resumed(
        cls, path: Path, opponents: Sequence[str], allow_pickle: bool, *, may_be_over: bool = False
    ) -> "Match":
        """A saved match, against its own opponents unless others are given.

        Anybody may have written the file, so ``allow_pickle`` covers only the opponents given.
        """
        record, *others = itertools.islice(read_records(path), 2)
        names = record.agents or ()
        if others or names.count(HUMAN) != 1:
            raise CasinoError(
                f"{path} was not saved by casino play, which writes one game with one seat"
                f" named {HUMAN!r}: open it with casino replay"
            )
        if record.finished and may_be_over and opponents and list(opponents) != _others(names):
            raise CasinoError(f"the match in {path} is over, so its opponents cannot change")
        if record.finished and not may_be_over:
            raise CasinoError(f"the match in {path} is over: see it again with casino replay")
        if opponents:
            return cls(record, _seated(record.rules, names.index(HUMAN), opponents), allow_pickle)
        try:
            for name in names:
                if PureWindowsPath(name).drive.startswith("\\"):
                    raise CasinoError(f"{shown(name)} lies on another computer")
                if names_code(name):
                    raise CasinoError(f"{shown(name)} would run code, which a file may not ask for")
            return cls(record, names, allow_pickle=False)
        except CasinoError as error:
            raise CasinoError(
                f"{path}: {error}. To go on, name the opponents on the command line"
            ) from None

    @property
    def opponents(self) -> list[str]:
        """The specs of the other seats, in order."""
        return _others(self.names)

    @property
    def labels(self) -> list[str]:
        """The seats' names as the person sees them."""
        return seat_labels(self.names)

    @property
    def view(self) -> View:
        """All that the person may see."""
        return self.game.view(self.seat)

    def view_before(self, moves_made: int) -> View:
        """What the person saw when only so many moves had been made."""
        return self._after(self.game.history[:moves_made]).view(self.seat)

    @property
    def record(self) -> Record:
        return Record(self.game, self.names, self.assistance)

    def agents_move(self) -> Move:
        """What the agent that is to move chooses."""
        view = self.game.view(self.game.to_move)
        try:
            return self._agents[view.seat].choose(self.game)
        except ChoiceFailed as error:
            raise agent_error(self.names[view.seat], view, error) from error

    def play(self, move: Move) -> None:
        game = self.game.copy()  # so that Ctrl-C never leaves a move half made
        game.play(move)
        self.game = game

    def hint(self, adviser: Adviser) -> Ranking:
        ranking = adviser.rank(self.game)
        hints, undos = self.assistance or Assistance()
        self.assistance = Assistance(hints + 1, undos)
        return ranking

    def undo(self) -> Move:
        """Take back the person's last move and all since, and give that move."""
        own = [index for index, seat in enumerate(self.game.movers) if seat == self.seat]
        if not own:
            raise CasinoError("you have made no move to take back")
        moves = self.game.history
        earlier = self._after(moves[: own[-1]])
        hints, undos = self.assistance or Assistance()
        self.assistance = Assistance(hints, undos + 1)
        self.game = earlier
        return moves[own[-1]]

    def save(self, path: Path) -> None:
        write_records(path, [self.record])

    def _after(self, moves: Sequence[Move]) -> Game:
        game = self._start.copy()
        for move in moves:
            game.play(move)
        return game


def seat_labels(names: Sequence[str]) -> list[str]:
    """The names of a saved match's seats, as its person sees them."""
    found = labels(names, numbered=len(names) > 2)
    found[names.index(HUMAN)] = "You"
    return found


def _others(names: Sequence[str]) -> list[str]:
    return [name for name in names if name != HUMAN]


def _seated(rules: Rules, seat: int, opponents: Sequence[str]) -> list[str]:
    """A name for every seat: ``HUMAN`` at ``seat``, and the opponents in the others."""
    others = rules.players - 1
    if len(opponents) not in (1, others):
        expected = "one opponent" if others == 1 else f"one opponent for all seats, or {others}"
        raise CasinoError(f"with {rules.players} players, name {expected}, not {len(opponents)}")
    if HUMAN in opponents:
        raise CasinoError("an opponent is an agent: only one person plays")
    names = [opponents[0]] * others if len(opponents) == 1 else opponents
    return [*names[:seat], HUMAN, *names[seat:]]
