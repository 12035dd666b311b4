"""A match that is open in a terminal or a browser: every change is saved as it is made."""

import contextlib
import itertools
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from casino_agents.registry import names_code
from casino_agents.reports.text import printable, shell_word
from casino_agents.search.agents import strongest
from casino_agents.ui.advice import Adviser, Ranking
from casino_agents.ui.play.match import Match
from casino_env import CasinoError, Move, Rules
from casino_env.support.files import Locked, WriteFailed, beside, locked, same_file, writing_to

SAVED_MATCHES = "runs/play-"
"""How a match's file begins, unless it is named."""
_SAVE_ELSEWHERE = "Keep the match elsewhere with --save FILE"


def adviser_for(rules: Rules, named: Adviser | None) -> Adviser:
    """Unless one was named, it is the strongest agent for the rules."""
    return named.under(rules) if named else Adviser(strongest(rules))


class OpenMatch:
    """A match with its adviser and its file.

    A disk that fails does not end the match. It goes to a spare file among the system's temporary
    ones, and the next change tries its own file again.
    """

    def __init__(self, match: Match, adviser: Adviser | None, path: Path) -> None:
        self.match = match
        self.path = path
        self.adviser = adviser_for(match.game.rules, adviser)
        self._named_adviser = adviser
        self.unsaved = ""
        """Why the file is behind the match, while it is."""
        self._spare: Path | None = None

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
        words = [command, "--resume", shell_word(str(self.path))]
        # A file is not trusted to name opponents that run code.
        if self.match.allow_pickle or any(map(names_code, self.match.opponents)):
            words += map(shell_word, self.match.opponents)
        adviser = self._named_adviser
        if adviser:
            words += "--adviser", shell_word(self.adviser.spec)
        if self.match.allow_pickle or (adviser and adviser.allow_pickle):
            words.append("--allow-pickle")
        return " ".join(words)

    def reviewing(self) -> str:
        """The line that has the adviser review this match."""
        file = shell_word(str(self.path))
        trust = " --allow-pickle" if self.adviser.allow_pickle else ""
        return f"casino replay {file} --agent {shell_word(self.adviser.spec)}{trust}"

    def save_and_describe(self, command: str) -> tuple[str, str]:
        """Save once more. Give a sentence, and the command that it introduces."""
        self._save()
        if self.unsaved:
            print(self.match.record.to_json(), file=sys.stderr)
            copy = f". A copy is in {self._spare}" if self._spare else ""
            raise CasinoError(f"cannot write {self.path}: the line above is the match{copy}")
        if not self.match.game.is_over:
            return "The match is saved. To go on:", self.resuming(command)
        return "The match is saved. To review it:", self.reviewing()

    def _save(self) -> None:
        try:
            self.match.save(self.path)
        except CasinoError as error:
            self._save_spare()
            copy = f". Meanwhile it is kept in {self._spare}" if self._spare else ""
            self.unsaved = printable(f"The match is not saved: {error}{copy}")
        else:
            self.unsaved = ""
            self._drop_spare()

    def _save_spare(self) -> None:
        try:
            self._spare = self._spare or Path(tempfile.mkdtemp(prefix="casino-"), "match.jsonl")
            self.match.save(self._spare)
        except (OSError, CasinoError):
            self._drop_spare()

    def _drop_spare(self) -> None:
        if self._spare:
            shutil.rmtree(self._spare.parent, ignore_errors=True)
        self._spare = None


@contextlib.contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Let ``kill`` and a closed terminal unwind the program as Ctrl-C does, so that it saves."""
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]

    def unwind(received: int, _frame: object) -> None:
        for number in fatal:  # a second signal must not interrupt the saving
            signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + received)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def opened_match(
    get_match: Callable[[], Match],
    adviser: Adviser | None,
    save: Path | None = None,
    resume: Path | None = None,
) -> Iterator[OpenMatch]:
    """Lock a match's file and only then get the match, so that no other command's move is lost."""
    with file_for_match(save, resume) as path:
        match = get_match()
        try:
            match.save(path)
        except CasinoError as error:
            raise CasinoError(f"{error}. {_SAVE_ELSEWHERE}") from None
        yield OpenMatch(match, adviser, path)


@contextlib.contextmanager
def file_for_match(save: Path | None, resume: Path | None) -> Iterator[Path]:
    """Where to keep a match, locked against other commands. Only a resumed file is replaced."""
    with contextlib.ExitStack() as stack:
        path = save or resume
        if path is not None:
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
                lock = beside(path, ".playing")
                lock.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(lock, f"the match in {path} is being played elsewhere"))
        except WriteFailed as error:
            raise CasinoError(f"{error}. {_SAVE_ELSEWHERE}") from None
        yield
