"""The conversation of ``casino play``: show the table, ask for a move, and answer commands."""

import contextlib
import importlib
import math
import sys
from collections.abc import Callable, Sequence

from rich.text import Text

from casino_agents.reports.text import printable, sentence
from casino_agents.ui.play.open_match import OpenMatch
from casino_env import CasinoError, Move
from casino_env.envs.text import AmbiguousMove, read_move
from casino_env.envs.text.typed import NotNotation, moves_on_offer
from casino_env.render.scene import Scene, leftovers_of, play_in, scene_of
from casino_env.render.terminal import Screen
from casino_env.rules.words import rulebook

_LISTED = 16
_ALL_LISTED = 256
_QUITS = ("quit", "q", "exit")
_UNDOS = ("undo", "u")
_HELP = (
    ("3", "the move listed as 3"),
    ("7h", "this card's moves, or its move if it has only one"),
    ("7h trails", "lay the card on the table"),
    ("10d 4s 6h", "take 4S and 6H with 10D; or TD takes 4S, 6H"),
    ("3c builds 8 on 5d", "build, where the rules have it"),
    ("hint", "the adviser's best moves"),
    ("undo", "take back your last move"),
    ("moves", "list every move, or as many as fit"),
    ("table", "show the table again"),
    ("rules", "the rules of this match"),
    ("quit", "stop, and keep the match for later"),
)


class Keyboard:
    """Lines from a person at a terminal, or from a pipe."""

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


class Dialogue:
    """Playing a match in the terminal."""

    def __init__(self, open_match: OpenMatch, screen: Screen) -> None:
        self._open_match = open_match
        self._match = open_match.match
        self._screen = screen
        self._keyboard = Keyboard(screen)
        self._numbers: dict[Move, int] = {}  # a move keeps its number for the whole turn
        self._was_saved = True
        self._commands: dict[tuple[str, ...], Callable[[], None]] = {
            ("hint", "h"): self._hint,
            ("moves", "m"): lambda: self._screen.show(self._offer(_ALL_LISTED)),
            ("table", "t"): self._show_turn,
            ("rules", "r"): self._rules,
            ("help", "?"): self._help,
        }

    def run(self) -> None:
        """Play until the match or the input ends. However it stops, say where the match is."""
        match = self._match
        say = self._screen.say
        say(f"Casino, {match.game.rules}. You have seat {match.seat}.", style="bold")
        say("Type a move or its number; or hint, undo, rules, help or quit.")
        try:
            if last := self._scene().last:
                say("\nThe last move was by ", self._screen.play(self._scene(), last), indent=2)
            while not match.game.is_over:
                if match.game.to_move == match.seat:
                    self._persons_turn()
                else:
                    with self._thinking(match.labels[match.game.to_move]):
                        move = match.agents_move()
                    self._play(move)
            say(self._scene().heading, style="bold")
        except EOFError:
            pass
        finally:
            self._say_where_saved()

    def _scene(self) -> Scene:
        return scene_of(self._match.view, self._match.labels)

    def _persons_turn(self) -> None:
        self._numbers = {}
        self._show_turn()
        while True:
            line = self._keyboard.ask("> ")
            try:
                if self._leaves_turn(line):
                    return
                move = self._answer(line) if line else None
            except CasinoError as error:
                self._screen.say(sentence(str(error)), style="yellow", indent=2)
                continue
            if move is not None:
                self._play(move)
                return

    def _leaves_turn(self, line: str) -> bool:
        """Carry out ``quit`` or ``undo``, if the line is one."""
        if line.lower() in _QUITS:
            raise EOFError
        if line.lower() not in _UNDOS:
            return False
        move = self._open_match.undo()
        self._warn_if_unsaved()
        self._screen.say("Taken back: ", self._screen.move(move), indent=2)
        return True

    def _answer(self, line: str) -> Move | None:
        """The move that a line settles on, or else ``None`` after answering it."""
        for names, command in self._commands.items():
            if line.lower() in names:
                command()
                return None
        try:
            return read_move(line, self._match.view, list(self._numbers))
        except NotNotation as error:
            raise CasinoError(f"{error}, or type help") from None
        except AmbiguousMove as error:
            moves = error.moves
        self._screen.say("Which of these?")
        self._screen.show(self._listing(moves[: 2 * _LISTED]))
        if len(moves) > 2 * _LISTED:
            self._screen.say("There are more: name the table cards too.")
        return None

    def _play(self, move: Move) -> None:
        before = self._match.game
        screen = self._screen
        self._open_match.play(move)
        self._warn_if_unsaved()
        scene = self._scene()
        screen.say(screen.play(scene, play_in(before, move)), indent=2)
        if scene.sheet is None:
            return
        if leftovers := leftovers_of(before, self._match.game):
            taker = screen.label(scene.sides[leftovers.side].label)
            screen.say("Leftovers to ", taker, ": ", screen.cards(leftovers.cards))
        screen.show([Text(), *screen.sheet(scene.sheet), Text()])
        if self._keyboard.is_live and not scene.is_over:
            with contextlib.suppress(CasinoError):
                self._leaves_turn(self._keyboard.ask("Press Enter to deal. "))

    def _show_turn(self) -> None:
        screen = self._screen
        offer = self._offer(_LISTED)
        # The other seats' moves stay in sight above the table.
        height = screen.console.height - len(offer) - len(self._match.names) - 2
        screen.show([Text(), *screen.scene(self._scene(), height), *offer])

    def _offer(self, most: int) -> list[Text]:
        """A listing of at ``most`` so many moves, with one for each card and verb if they fit."""
        moves, are_all = moves_on_offer(self._match.view, most)
        lines = self._listing(moves)
        if not are_all:
            more = "There are more: type a card to see its moves, or type any move in full."
            lines += self._screen.wrapped(Text(more))
        return lines

    def _entry(self, move: Move) -> Text:
        number = self._numbers.setdefault(move, len(self._numbers) + 1)
        return Text.assemble((f"{number:>3}  ", "cyan"), self._screen.move(move))

    def _listing(self, moves: Sequence[Move]) -> list[Text]:
        """Numbered moves, in as many columns as fit."""
        entries = list(map(self._entry, moves))
        widest = max(entry.cell_len for entry in entries) + 2
        height = math.ceil(len(entries) / max(self._screen.width // widest, 1))
        lines = []
        for row in range(height):
            cells = entries[row::height]
            padded = (cell + " " * (widest - cell.cell_len) for cell in cells[:-1])
            lines += self._screen.wrapped(Text.assemble(*padded, cells[-1]), 5)
        return lines

    def _hint(self) -> None:
        adviser = self._open_match.adviser.label
        with self._thinking(adviser):
            ranking = self._open_match.hint()
        self._screen.say(ranking.heading(adviser))
        for move in ranking.hinted:
            value = f"{ranking.written(move):>7}" if ranking.unit else ""
            self._screen.say(value, self._entry(move), indent=len(value) + 5)

    def _rules(self) -> None:
        for heading, text in rulebook(self._match.game.rules):
            self._screen.say(Text(f"{heading}. ", "bold"), text, indent=2)

    def _help(self) -> None:
        width = 19 if self._screen.width >= 60 else 0
        for example, meaning in _HELP:
            self._screen.say(Text(f"{example}  ".ljust(width), "bold"), meaning, indent=width or 2)

    def _thinking(self, name: str) -> contextlib.AbstractContextManager[object]:
        if not self._keyboard.is_live:
            return contextlib.nullcontext()
        words = Text(self._screen.label(f"{name} is thinking"))
        return self._screen.console.status(words, spinner="line")

    def _warn_if_unsaved(self) -> None:
        if self._open_match.unsaved and self._was_saved:
            self._screen.say(self._open_match.unsaved, style="yellow")
        self._was_saved = not self._open_match.unsaved

    def _say_where_saved(self) -> None:
        words, command = self._open_match.save_and_describe("casino play")
        self._screen.say("\n", words)
        self._screen.show([Text(self._screen.label(f"  {command}"))])
