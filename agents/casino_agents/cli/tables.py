"""Tables of figures on standard output, at any width."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len
from rich.table import Column, Table

from casino_agents.cli import common

__all__: list[str] = []

_GAP, _FOLDED = 2, 20


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], texts: Collection[int] = (0,)
) -> None:
    """The columns in ``texts`` may fold. Figures never do: if they don't fit, rows become lists."""
    from casino_agents.reports import printable

    console, cells = common.console(), [list(map(printable, row)) for row in rows]
    columns, needed = [], _GAP * (len(header) - 1)
    for place, name in enumerate(header):
        column = [row[place] for row in cells if place < len(row)]
        width = max(map(cell_len, [name, *column]))
        if place in texts:
            needed += min(width, _FOLDED)
            columns.append(Column(name, overflow="fold"))
        else:
            needed += width
            columns.append(Column(name, justify="right", no_wrap=True))
    if needed <= console.width:
        table = Table(*columns, box=None, pad_edge=False)
        for row in cells:
            table.add_row(*row)
        console.print(table, "")
        return
    for title, *values in cells:
        pairs = zip(header[1:], values, strict=False)
        named = [f"  {name}: {cell}" for name, cell in pairs if cell]
        console.print(title.strip(), *named, sep="\n", soft_wrap=True)
    console.print()
