"""Lines from a person at a terminal, or from a pipe."""

import contextlib
import importlib
import sys

from casino_agents.reports import printable
from casino_env.render.terminal import Screen

__all__: list[str] = []


class Keyboard:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.is_live = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        if hasattr(sys.stdin, "reconfigure"):
            sys.stdin.reconfigure(errors="surrogateescape")
        if self.is_live:
            with contextlib.suppress(ImportError):  # it gives input() editing and a history
                importlib.import_module("readline")

    def ask(self, prompt: str) -> str:
        """The next line, or ``EOFError``. One from a pipe is echoed, to make a whole transcript."""
        if sys.stdin is None:
            raise EOFError
        line = input(prompt if self.is_live else "")
        # A terminal may send a suit's sign as UTF-8 though the locale knows only ASCII.
        line = line.encode(errors="surrogateescape").decode("utf-8-sig", "replace").strip()
        if not self.is_live:
            self._screen.say(prompt, printable(line[:200]))
        return line
