"""Users' text, made harmless for terminals, charts, Markdown and spreadsheets."""

import csv
import io
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
# Markup, and what some renderers make links, mentions or emoji of.
_ACTIVE_IN_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LONGEST_LABEL = 24


def printable(text: str) -> str:
    """The text on one line, with control characters written as escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def sentence(message: str) -> str:
    """An error's message, with a capital and a full stop."""
    return printable(f"{message[:1].upper()}{message[1:]}.")


def shell_word(text: str) -> str:
    """A path or an agent spec as one printable argument of a command that a user may paste."""
    if text.startswith(("-", "=")):  # or it would be read as an option, or expanded by zsh
        text = os.path.join(os.curdir, text)
    if sys.platform == "win32":
        if re.fullmatch(r"[\w.:\\/-]+", text):
            return text
        return '"' + printable(text).replace('"', '""') + '"'
    if text.isprintable():
        return shlex.quote(text)
    # Within $'...', a shell reads the same escapes as Python does in bytes.
    escaped = os.fsencode(text).decode("latin-1").encode("unicode_escape").decode()
    return "$'" + escaped.replace("'", r"\'") + "'"


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text


def from_cell(text: str) -> str:
    """A cell of :func:`csv_text`, without the apostrophe that it may have got."""
    is_guarded = text.startswith("'") and text[1:].lstrip().startswith(_FORMULA_SIGNS)
    return text[1:] if is_guarded else text


def slug(name: str) -> str:
    """As much of a name as is safe in a file's."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:32].strip("-") or "x"


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A CSV file. Text is quoted, and gets an apostrophe where a spreadsheet would compute it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in (header, *rows))
    return text.getvalue()


def markdown_text(text: str) -> str:
    """The text for a cell, a heading, or anywhere in a paragraph but at its start."""
    return _ACTIVE_IN_MARKDOWN.sub(r"\\\g<0>", printable(text))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of plain texts."""
    head, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])


def short_names(names: Sequence[str], longest: int, gap: str = "…") -> list[str]:
    """Each name as printable text of at most ``longest`` characters.

    A long one loses its middle, unless that is where it differs from another. Any that would still
    look alike are numbered.
    """
    whole = {name: printable(name) for name in names}
    ends = {name: _ends(text, longest, gap) for name, text in whole.items()}
    short = {}
    for name, text in whole.items():
        alike = [whole[other] for other in whole if other != name and ends[other] == ends[name]]
        if alike and len(text) > longest:
            place = max(_first_difference(text, other) for other in alike)
            short[name] = _around(text, place, longest, gap)
        else:
            short[name] = ends[name]
    if len(set(short.values())) < len(short):
        counts = Counter(short.values())
        for number, name in enumerate(short, 1):
            if counts[short[name]] > 1:
                mark = f" #{number}"
                short[name] = _ends(short[name], longest - len(mark), gap) + mark
    return [short[name] for name in names]


def labels(names: Sequence[str], *, numbered: bool = False) -> list[str]:
    """Players' names, short enough for a card table. ``numbered`` adds each one's seat."""
    short = short_names(names, _LONGEST_LABEL, "...")
    return [f"{name} ({seat})" for seat, name in enumerate(short)] if numbered else short


def _first_difference(text: str, other: str) -> int:
    """The first place at which two texts differ."""
    for place, (own, others) in enumerate(zip(text, other, strict=False)):
        if own != others:
            return place
    return min(len(text), len(other))


def _ends(text: str, longest: int, gap: str) -> str:
    """A text's beginning and end, with ``gap`` in place of a middle that does not fit."""
    if len(text) <= longest:
        return text
    head = (longest - len(gap)) // 2
    return text[:head] + gap + text[head + len(gap) - longest :]


def _around(text: str, place: int, longest: int, gap: str) -> str:
    """A text's beginning, and the part about a place further on."""
    head = longest // 4
    room = longest - head - 2 * len(gap)
    start = max(head, min(place - room // 2, len(text) - room))
    end = start + room
    return text[:head] + gap + text[start:end] + (gap if end < len(text) else "")
