"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from casino_agents.reports.text import printable

__all__: list[str] = []

# Markup, and what some renderers make links, mentions or emoji of.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def escaped(text: str) -> str:
    """The text for a cell, a heading, or anywhere in a paragraph but at its start."""
    return _ACTIVE.sub(r"\\\g<0>", printable(text))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of plain texts."""
    head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])
