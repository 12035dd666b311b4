"""Tables of figures on standard output."""

from collections.abc import Collection, Sequence

from rich.table import Table

from casino_agents.cli import common
from casino_agents.reports.text import printable


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], texts: Collection[int] = (0,)
) -> None:
    """The columns in ``texts`` are set left, and figures right. What does not fit folds."""
    table = Table(box=None, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="left" if place in texts else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    common.console().print(table, "")
