import io
import sys

import pytest

from casino_agents.cli import main
from tests.helpers import ROOT


class Typist(io.StringIO):
    """Standard input that gives some lines. An exception is raised, and a function is called."""

    def __init__(self, lines):
        super().__init__()
        self._lines = iter(lines)

    def readline(self, *_):
        line = next(self._lines, None)
        if isinstance(line, BaseException):
            raise line
        if callable(line):
            line()
            return self.readline()
        return "" if line is None else f"{line}\n"


@pytest.fixture
def casino(capsys, monkeypatch, tmp_path):
    """Run a command in an empty folder. Gives its status, its output and its lines of errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.syspath_prepend(ROOT)

    def run(command, typed=()):
        monkeypatch.setattr(sys, "stdin", Typist(typed))
        with pytest.raises(SystemExit) as exited:
            main(command.split())
        output = capsys.readouterr()
        said = [line for line in output.err.splitlines() if "compiling" not in line]
        out = output.out.translate(str.maketrans("♠♥♦♣", "SHDC"))
        return exited.value.code, out, said

    return run
