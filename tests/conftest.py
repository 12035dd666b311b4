import gc
import io
import os
import sys

import pytest
from hypothesis import settings

# Tests run side by side, so each keeps to one core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# torch, jax and numba make so many lasting objects that frequent collecting slows the tests.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
settings.load_profile("seeded")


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
def casino(capsys, monkeypatch, pytestconfig, tmp_path):
    """Run a command in an empty folder. Gives its status, its output and its lines of errors."""
    from casino_agents.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.syspath_prepend(pytestconfig.rootpath)

    def run(command, typed=()):
        monkeypatch.setattr(sys, "stdin", Typist(typed))
        with pytest.raises(SystemExit) as exited:
            main(command.split() if isinstance(command, str) else list(map(str, command)))
        output = capsys.readouterr()
        said = [line for line in output.err.splitlines() if "compiling" not in line]
        out = output.out.translate(str.maketrans("♠♥♦♣", "SHDC"))
        return exited.value.code, out, said

    return run
