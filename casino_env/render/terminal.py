"""A scene in a terminal: in colour and with suits' signs, as far as the terminal has them."""

import codecs
import locale
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from casino_env.cards import Card
from casino_env.moves import Move
from casino_env.render.scene import SIGNS, Play, Scene, Seat, Sheet, rank_of, verb_of
from casino_env.rules.words import counted

_SIDE_STYLES = ("bold cyan", "bold yellow", "bold magenta", "bold green")
_PAPER = "color(231)"
_MARKED = "color(221)"
_WIDEST = 80
_NARROW = 50
_CARD_WIDTH = 6


class Screen:
    """Writes cards, moves and scenes to a console. Plain strings are never read as markup."""

    def __init__(self, console: Console | None = None) -> None:
        self.console = console or Console()
        # Under the C locale Python writes UTF-8 all the same, which the terminal may not show.
        is_ascii = codecs.lookup(locale.getencoding()).name == "ascii"
        self._has_signs = self.console.encoding.startswith("utf") and not is_ascii
        self._has_colour = self.console.color_system is not None and not self.console.no_color

    @property
    def width(self) -> int:
        return max(min(self.console.width, _WIDEST), 1)

    def say(self, *parts: str | Text, style: str = "", indent: int = 0) -> None:
        """A paragraph. Lines after its first are indented."""
        self.show(self.wrapped(Text.assemble(*parts, style=style), indent))

    def show(self, lines: Iterable[Text]) -> None:
        for line in lines:
            self.console.print(line, soft_wrap=True)

    def label(self, text: str) -> str:
        """Text that this terminal can show."""
        return text if self._has_signs else text.encode("ascii", "backslashreplace").decode()

    def wrapped(self, text: Text, indent: int = 0) -> list[Text]:
        """Lines that fit, of which all but the first are indented."""
        shown = self.label(text.plain)
        if shown != text.plain:
            text = Text(shown, style=text.style)
        indent = min(indent, self.width // 3)
        lines = text[indent:].wrap(self.console, self.width - indent, overflow="fold")
        for line in lines:
            line.rstrip()
        return [text[:indent] + lines[0], *(Text(" " * indent) + line for line in lines[1:])]

    def card(self, card: Card | None) -> Text:
        """A card within a line of text."""
        if card is None:
            return Text("░░" if self._has_signs else "??", "blue")
        return Text("".join(self._index(card)), "bold red" if card.suit in "HD" else "bold")

    def cards(self, cards: Iterable[Card | None]) -> Text:
        return Text(" ").join(map(self.card, cards))

    def move(self, move: Move) -> Text:
        words = self.card(move.card), Text(verb_of(move)), *map(self.card, move.table_cards)
        return Text(" ").join(words)

    def name(self, seat: Seat) -> Text:
        return Text(self.label(seat.label), _SIDE_STYLES[seat.side])

    def play(self, scene: Scene, play: Play) -> Text:
        """A move, and who makes it."""
        sweep = (", a sweep!", "bold") if play.is_sweep else ""
        return Text.assemble(self.name(scene.seats[play.seat]), ": ", self.move(play.move), sweep)

    def scene(self, scene: Scene, height: int | None = None) -> list[Text]:
        """The scene's lines. Cards are drawn large as far as ``height`` lines allow."""
        for large_hands, large_table in ((True, True), (False, True), (False, False)):
            lines = list(self._scene(scene, large_hands, large_table))
            if len(lines) <= (self.console.height if height is None else height):
                break
        return lines

    def sheet(self, sheet: Sheet) -> list[Text]:
        """A round's score sheet."""
        remarks = [
            Text.assemble(f"Primiera of {side}: ", self.cards(cards))
            for side, cards in zip(sheet.sides, sheet.primieras, strict=False)
        ]
        remarks += [Text(sheet.remark)] if sheet.remark else []
        if self.width < 13 + 11 * len(sheet.sides):
            lines = self.wrapped(Text(sheet.title, "bold"))
            for column, side in enumerate(sheet.sides, 1):
                cells = "; ".join(f"{row[0].lower()} {row[column]}" for row in sheet.rows)
                lines += self.wrapped(Text(f"{side}: {cells}"), 2)
        else:
            rows = [[Text(cell) for cell in row] for row in sheet.rows]
            for cell in rows[-1]:
                cell.stylize("bold")
            lines = self._table([sheet.title, *sheet.sides], rows)
        return lines + [line for remark in remarks for line in self.wrapped(remark, 2)]

    def _table(self, header: Sequence[str], rows: Iterable[Sequence[Text]]) -> list[Text]:
        first, *others = (Text(self.label(heading)) for heading in header)
        figures = (Column(heading, justify="right", overflow="fold") for heading in others)
        table = Table(Column(first, overflow="fold"), *figures, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        lines = self.console.render_lines(table, self.console.options.update_width(self.width))
        texts = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines]
        for text in texts:
            text.rstrip()
        return texts

    def _index(self, card: Card) -> tuple[str, str]:
        return rank_of(card), SIGNS[card.suit] if self._has_signs else card.suit

    def _scene(self, scene: Scene, large_hands: bool, large_table: bool) -> Iterator[Text]:
        notes = (f". {note}" for note in scene.notes)
        yield from self.wrapped(Text.assemble((scene.heading, "bold"), *notes))
        yield from self._standing(scene)
        if scene.is_over:
            return
        yield Text()
        *far, near = scene.seats_from_far
        for seat in far:
            yield from self._hand(scene, seat, large_hands)
        if self._has_colour and large_table and not (large_hands and set(far[-1].hand) - {None}):
            yield Text()
        if scene.table or not scene.builds:
            yield from self._row(scene, Text("Table"), scene.table, Text(), large_table)
        for build in scene.builds:
            form = "multiple, " if build.groups > 1 else ""
            note = Text.assemble(form, "owner: ", self.name(scene.seats[build.owner]))
            yield from self._row(
                scene, Text(f"Build {build.value}"), build.cards, note, large_table
            )
        yield from self._hand(scene, near, large_hands)

    def _standing(self, scene: Scene) -> list[Text]:
        header = ("", "Total", "Cards", f"{scene.suit.title()}s", "Points", "Sweeps")
        rows = []
        sentences = []
        for side, style in zip(scene.sides, _SIDE_STYLES, strict=False):
            name = Text(self.label(side.label), style)
            pile = side.cards, side.of_suit, side.card_points, side.sweeps
            rows.append(
                [name, Text(str(side.total), "bold"), *(Text(str(count)) for count in pile)]
            )
            words = ", ".join(map(counted, pile, ("card", scene.suit, "point", "sweep")))
            sentences += self.wrapped(Text.assemble(name, f": total {side.total}; {words}"), 2)
        return sentences if self.width < _NARROW else self._table(header, rows)

    def _hand(self, scene: Scene, seat: Seat, large: bool) -> Iterator[Text]:
        turn = Text("<- to move" if seat.is_to_move else "")
        return self._row(scene, self.name(seat), seat.hand, turn, large)

    def _row(
        self, scene: Scene, title: Text, cards: Sequence[Card | None], note: Text, large: bool
    ) -> Iterator[Text]:
        """A title, some cards and a note: side by side if there is room, else one above another."""
        margin = 2 + max(9, *(self.name(seat).cell_len for seat in scene.seats))
        face_up = [card for card in cards if card is not None]
        beside = self.width - margin >= _NARROW - 11
        if beside:
            title = Text.assemble(title, " " * (margin - title.cell_len))
        if not (large and face_up and self.width >= 4 * _CARD_WIDTH):
            row = Text.assemble(
                title, "" if beside else " ", self.cards(cards) or "empty", "  ", note
            )
            yield from self.wrapped(row, margin if beside else 2)
            return
        if not beside:
            yield from self.wrapped(Text.assemble(title, " ", note))
            title = Text()
            note = Text()
            margin = 0
        across = (self.width - margin) // _CARD_WIDTH
        for start in range(0, len(face_up), across):
            faces = [self._face(card, card in scene.marked) for card in face_up[start:][:across]]
            top, middle, bottom = (Text(" ").join(line) for line in zip(*faces, strict=True))
            middle = (Text(" " * margin) if start else title) + middle
            if note and middle.cell_len + 2 + note.cell_len <= self.width:
                middle = Text.assemble(middle, "  ", note)
                note = Text()
            yield from (Text(" " * margin) + top, middle, Text(" " * margin) + bottom)
            if self._has_colour:  # there is no border to part it from the next row
                yield Text()
        if note:
            yield from self.wrapped(Text(" " * margin) + note, margin)

    def _face(self, card: Card, marked: bool) -> list[Text]:
        rank, suit = self._index(card)
        if self._has_colour:
            ink = "color(160)" if card.suit in "HD" else "color(16)"
            style = f"{ink} on {_MARKED if marked else _PAPER}"
            return [Text(line, style) for line in (f"{rank:<5}", f"{suit:^5}", f"{rank:>5}")]
        if self._has_signs:
            top, edge, bottom = ("╔═══╗", "║", "╚═══╝") if marked else ("╭───╮", "│", "╰───╯")
        else:
            top, edge, bottom = ("#####", "#", "#####") if marked else ("+---+", "|", "+---+")
        return [Text(top), Text(f"{edge}{rank + suit:>3}{edge}"), Text(bottom)]
