"""Users' text, made harmless for terminals, charts and spreadsheets."""

import csv
import io
import re
import shlex
import sys
from collections.abc import Iterable, Sequence

__all__: list[str] = []

_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def printable(text: str) -> str:
    """The text on one line, with control characters written as escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def sentence(message: str) -> str:
    """An error's message, with a capital and a full stop."""
    return printable(f"{message[:1].upper()}{message[1:]}.")


def shell_word(text: str) -> str:
    """The text as one argument of a command that a person may paste into their shell."""
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:\\/-]+", text) else '"' + text.replace('"', '""') + '"'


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
