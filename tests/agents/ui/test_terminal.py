"""The commands in a real terminal."""

import os
import re
import select
import subprocess
import sys

import pytest

from casino_env import read_records
from tests.helpers import ROOT

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

_PATIENCE = 600  # seconds, only so that a fault cannot hang the run; the engine may be compiling
_ESCAPE = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")
_COLOUR = re.compile(rb"\x1b\[[\d;]*[349]\d[\d;]*m")


class Terminal:
    def __init__(self, command, columns=80, **environment):
        self._near, self._far = pty.openpty()
        termios.tcsetwinsize(self._far, (24, columns))
        unset = ("COLUMNS", "LINES", "NO_COLOR", "PYTHONIOENCODING")
        kept = {name: value for name, value in os.environ.items() if name not in unset}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "casino_agents.cli", *command.split()],
            stdin=self._far,
            stdout=self._far,
            stderr=self._far,
            cwd=ROOT,
            env=kept | {"TERM": "xterm-256color"} | environment,
        )
        self.output = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._near)
        os.close(self._far)

    def read_until(self, text):
        start = len(self.output)
        for _ in range(10 * _PATIENCE):
            if text.encode() in (new := self.output[start:]):
                return _ESCAPE.sub("", new.decode(errors="replace"))
            if select.select([self._near], [], [], 0.1)[0]:
                self.output += os.read(self._near, 65536)
            elif self.process.poll() is not None:
                break
        pytest.fail(f"{text!r} never came: {self.output[-2000:]}")

    def read_to_the_end(self):
        while self.process.poll() is None or select.select([self._near], [], [], 0)[0]:
            if select.select([self._near], [], [], 0.1)[0]:
                self.output += os.read(self._near, 65536)
        return _ESCAPE.sub("", self.output.decode())

    def press(self, keys, until):
        """Send keys once the program waits for them, as it does with the terminal's echo off."""
        for _ in range(100 * _PATIENCE):
            if (
                not termios.tcgetattr(self._far)[3] & termios.ECHO
                or self.process.poll() is not None
            ):
                break
            select.select([], [], [], 0.01)
        os.write(self._near, keys.encode())
        return self.read_until(until)


def test_play_in_an_ascii_locale_without_colour(tmp_path):
    # In this locale libedit, which some Pythons have for readline, lets only ASCII be typed.
    typed = "jh jd" if "libedit" in pytest.importorskip("readline").__doc__ else "j♥ j♦"
    path = tmp_path / "m.jsonl"
    command = f"play greedy --adviser greedy --rules classic --seed 5 --save {path}"
    with Terminal(command, LC_ALL="C", NO_COLOR="1") as terminal:
        assert "| 2D| | JH| | QH| | KD|" in terminal.read_until("\n> ")
        assert terminal.output.isascii()
        assert "You: JH takes JD" in terminal.press(f"{typed}\r", "\n> ")
        assert not _COLOUR.search(terminal.output)
        terminal.press("\x04", "--resume")
        assert terminal.process.wait() == 0
    assert len(next(read_records(path)).moves) == 2


def test_replay_is_stepped_through_with_keys():
    command = (
        "replay tests/samples/records-v1.jsonl --move 3 --agent tests.agents.ui.advisers:Hoarder"
    )
    with Terminal(command) as terminal:
        assert "Move 3 of" in terminal.read_until("q: quit")
        for keys, shown in [
            ("\x1b[C", "Move 4 of"),
            ("\x1b[D", "Move 3 of"),
            ("\x1b[B", "Round 1 has just ended"),
            ("\x1b[H", "Move 1 of"),
            ("\x1b[D", "Move 1 of"),
            ("m", "Mistake:"),
            ("\x1b[F", "This round"),
        ]:
            assert shown in terminal.press(keys, "q: quit")
        terminal.press("q", "3 games")
        assert terminal.process.wait() == 0


@pytest.mark.parametrize(
    ("command", "progress", "result"),
    [
        ("eval counter greedy --rounds 50", "50/50", "counter"),
        ("tournament counter greedy --rounds 50 --out {}", "50/50", "1. counter"),
        ("exploit greedy", "100/100", "0.6278"),
        ("train --config tests/samples/run-v1/config.toml --out {}", "100%", "against greedy"),
        (
            "benchmark --suite tests/samples/benchmark-v1/suite.toml --task tiny --algo wide"
            " --workers 1 --out {}",
            "5/5",
            "wide",
        ),
        ("replay tests/samples/play-v1.jsonl --agent counter --csv {}", "0/?", "Wrote"),
    ],
    ids=lambda value: value.split()[0],
)
@pytest.mark.slow
def test_progress_and_results_suit_a_narrow_plain_terminal(command, progress, result, tmp_path):
    with Terminal(
        command.format(tmp_path / "out"), 60, PYTHONIOENCODING="ascii", NO_COLOR="1"
    ) as terminal:
        shown = terminal.read_to_the_end()
        assert terminal.process.wait() == 0
    assert progress in shown
    assert result in shown
    assert shown.isascii()
    assert not re.search(r"\\[ux]", shown)
    assert not _COLOUR.search(terminal.output)
