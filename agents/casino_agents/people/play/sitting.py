"""One sitting at a match, in a terminal or a browser: every change is saved as it is made."""

import contextlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from casino_agents.people.advice import Adviser, Ranking
from casino_agents.people.play.match import Match
from casino_agents.reports import printable
from casino_agents.reports.text import shell_word
from casino_agents.search.master import strongest
from casino_env import CasinoError, Move
from casino_env._support.files import WriteFailed, beside, same_file, writing_to
from casino_env._support.locks import Locked, locked

__all__: list[str] = []

SAVED_MATCHES = "runs/play-"
"""How a match's file begins, unless it is named."""
_SAVE_ELSEWHERE = "Keep the match elsewhere with --save FILE"


class Sitting:
    """A disk that fails does not end the match. The next change tries again."""

    def __init__(self, match: Match, adviser: Adviser | None, path: Path) -> None:
        """Without an ``adviser``, the strongest agent for the match gives the hints."""
        self.match, self.path = match, path
        self.adviser = adviser or Adviser(strongest(match.game.rules))
        self.unsaved = ""
        """A sentence on why the file is behind the match, while it is."""

    def play(self, move: Move) -> None:
        self.match.play(move)
        self._save()

    def undo(self) -> Move:
        move = self.match.undo()
        self._save()
        return move

    def hint(self) -> Ranking:
        ranking = self.match.hint(self.adviser)
        self._save()
        return ranking

    def resuming(self, command: str) -> str:
        """The line that goes on with this match, by a command such as ``casino play``."""
        return printable(f"{command} --resume {shell_word(str(self.path))}")

    def take_leave(self, command: str) -> tuple[str, str]:
        """Save once more. Give a sentence, and the command that it introduces."""
        self._save()
        if self.unsaved:
            print(self.match.record.to_json(), file=sys.stderr)
            raise CasinoError(f"cannot write {self.path}: keep the line above, which is the match")
        if not self.match.game.is_over:
            return "The match is saved. To go on:", self.resuming(command)
        path, adviser = (shell_word(str(word)) for word in (self.path, self.adviser.spec))
        review = printable(f"casino replay {path} --agent {adviser}")
        return "The match is saved. To review it:", review

    def _save(self) -> None:
        try:
            self.match.save(self.path)
        except CasinoError as error:
            self.unsaved = printable(f"The match is not saved: {error}")
        else:
            self.unsaved = ""


@contextlib.contextmanager
def sitting_at(
    get_match: Callable[[], Match],
    adviser: Adviser | None,
    save: Path | None = None,
    resume: Path | None = None,
) -> Iterator[Sitting]:
    """A match is got under its file's lock, so that no other sitting's move is lost."""
    with file_for_match(save, resume) as path:
        match = get_match()
        try:
            match.save(path)
        except CasinoError as error:
            raise CasinoError(f"{error}. {_SAVE_ELSEWHERE}") from None
        yield Sitting(match, adviser, path)


@contextlib.contextmanager
def file_for_match(save: Path | None, resume: Path | None) -> Iterator[Path]:
    """Where to keep a match, locked against other sittings. Only a resumed file is replaced."""
    with contextlib.ExitStack() as stack:
        if path := save or resume:
            stack.enter_context(_holding(path))
            if path.is_file() and not (resume and same_file(path, resume)):
                raise CasinoError(
                    f"{path} already exists: go on with --resume, or choose another file"
                )
        else:
            stem = SAVED_MATCHES + time.strftime("%Y%m%d-%H%M%S")
            for number in itertools.count(1):
                path = Path(f"{stem}.jsonl" if number == 1 else f"{stem}-{number}.jsonl")
                with contextlib.suppress(Locked):
                    stack.enter_context(_holding(path))
                    if not os.path.lexists(path):
                        break
        assert path is not None
        yield path


@contextlib.contextmanager
def _holding(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            with writing_to(path):
                (lock := beside(path, ".playing")).parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(lock, f"the match in {path} is being played elsewhere"))
        except WriteFailed as error:
            raise CasinoError(f"{error}. {_SAVE_ELSEWHERE}") from None
        yield
