"""A person's match against agents, and the record file that keeps it."""

import hashlib
import itertools
import os
import time
from collections.abc import Sequence
from pathlib import Path

from casino_agents.people.advice import failure, restart
from casino_agents.people.labels import label
from casino_agents.specs import load, split_options
from casino_env import CasinoError, Game, Move, Record, Rules, read_records, write_records
from casino_env._batch.choosing import ChoiceFailed, choose_one
from casino_env._support.checks import integer, shown

__all__: list[str] = []

HUMAN = "human"
"""The name of the person's seat in a record."""


class Match:
    """All that happens follows from the record, so a resumed match goes on as it would have."""

    def __init__(self, record: Record, names: Sequence[str], allow_pickle: bool) -> None:
        self.names, self.seat = tuple(names), names.index(HUMAN)
        # A record holds no seed, so later shuffles and the agents' chance come from its first deck.
        self._seed = int.from_bytes(hashlib.sha256(bytes(record.decks[0])).digest()[:8])
        self._start = Game(record.rules, self._seed, record.leader, record.decks)
        self._agents = {
            seat: load(name, self._seed + seat, allow_pickle=allow_pickle)
            for seat, name in enumerate(names)
            if seat != self.seat
        }
        self.game = self._after(record.moves)

    @classmethod
    def dealt(
        cls, rules: Rules, seed: int | None, seat: int, opponents: Sequence[str], allow_pickle: bool
    ) -> "Match":
        """A new match. ``opponents`` has a spec for each other seat, or one for all."""
        seat = integer("seat", seat, 0, rules.players - 1)
        return cls(Record(Game(rules, seed)), _seated(rules, seat, opponents), allow_pickle)

    @classmethod
    def resumed(cls, path: Path, opponents: Sequence[str], allow_pickle: bool) -> "Match":
        """A saved match, against its own opponents unless others are given."""
        record, *others = itertools.islice(read_records(path), 2)
        names = record.agents or ()
        if others or names.count(HUMAN) != 1:
            raise CasinoError(
                f"{path} was not saved by casino play, which writes one game with one seat"
                f" named {HUMAN!r}: open it with casino replay"
            )
        if record.finished:
            raise CasinoError(f"the match in {path} is over: see it again with casino replay")
        if opponents:
            return cls(record, _seated(record.rules, names.index(HUMAN), opponents), allow_pickle)
        try:
            for name in names:
                if ":" in (target := split_options(name)[0]) and not os.path.exists(target):
                    raise CasinoError(f"{shown(name)} would run code, which a file may not ask for")
            return cls(record, names, allow_pickle)
        except CasinoError as error:
            raise CasinoError(
                f"{path}: {error}. To go on, name the opponents on the command line"
            ) from None

    @property
    def labels(self) -> list[str]:
        """The seats' names as the person sees them."""
        numbered = len(self.names) > 2
        return [
            "You" if seat == self.seat else label(name, seat if numbered else None)
            for seat, name in enumerate(self.names)
        ]

    @property
    def record(self) -> Record:
        return Record(self.game, self.names)

    def agents_move(self) -> Move:
        """What the agent that is to move chooses."""
        view = self.game.view(self.game.to_move)
        agent = self._agents[view.seat]
        restart(agent, self._seed, view)
        try:
            return choose_one(agent, view)
        except ChoiceFailed as error:
            raise failure(self.names[view.seat], view, error) from error

    def play(self, move: Move) -> None:
        game = self.game.copy()  # so that Ctrl-C never leaves a move half made
        game.play(move)
        self.game = game

    def undo(self) -> Move:
        """Take back the person's last move and all since, and give that move."""
        own = [index for index, seat in enumerate(self.game.movers) if seat == self.seat]
        if not own:
            raise CasinoError("you have made no move to take back")
        moves = self.game.history
        self.game = self._after(moves[: own[-1]])
        return moves[own[-1]]

    def save(self, path: Path) -> None:
        write_records(path, [self.record])

    def _after(self, moves: Sequence[Move]) -> Game:
        game = self._start.copy()
        for move in moves:
            game.play(move)
        return game


def file_for_match(save: Path | None, resume: Path | None) -> Path:
    """Where to keep a match. No file is ever replaced but the one being resumed."""
    if save is None:
        stem = time.strftime("runs/play-%Y%m%d-%H%M%S")
        paths = (Path(f"{stem}{f'-{n}' if n > 1 else ''}.jsonl") for n in itertools.count(1))
        return resume or next(path for path in paths if not os.path.lexists(path))
    if os.path.isfile(save) and not (resume and save.samefile(resume)):
        raise CasinoError(f"{save} already exists: go on with --resume, or choose another file")
    return save


def _seated(rules: Rules, seat: int, opponents: Sequence[str]) -> list[str]:
    others = rules.players - 1
    if len(opponents) not in (1, others):
        expected = "one opponent" if others == 1 else f"one opponent for all seats, or {others}"
        raise CasinoError(f"with {rules.players} players, name {expected}, not {len(opponents)}")
    if HUMAN in opponents:
        raise CasinoError("an opponent is an agent: only one person plays")
    names = list(opponents) * (others // len(opponents))
    return [*names[:seat], HUMAN, *names[seat:]]
