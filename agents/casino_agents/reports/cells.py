"""Figures with their intervals, as cells of a page's table or of a CSV file."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from casino_agents.reports.names import short_names
from casino_agents.reports.page import Html, table, tag
from casino_agents.reports.text import csv_text
from casino_env import Rules

__all__: list[str] = []

Results: TypeAlias = Mapping[str, Any]
Figure: TypeAlias = Mapping[str, float]
"""A ``mean``, with its interval's ``low`` and ``high``."""

_PARTS = ("mean", "low", "high")
_LONGEST_COLUMN = 24


def spread(interval: Figure, form: str) -> str:
    """An interval's two ends."""
    return f"{interval['low']:{form}} to {interval['high']:{form}}"


def figures_csv(results: Results, rows: str, plain: Sequence[str], measured: Sequence[str]) -> str:
    """One of the results' lists, with three columns for each ``measured`` figure."""
    suffixes = ("", "_low", "_high")
    header = ["version", *plain, *(name + suffix for name in measured for suffix in suffixes)]
    cells = (
        [
            results["version"],
            *(row[name] for name in plain),
            *(row[name] and round(row[name][part], 6) for name in measured for part in _PARTS),
        ]
        for row in results[rows]
    )
    return csv_text(header, cells)


def figure_cell(interval: Figure, form: str, remark: str = "", **attributes: str) -> Html:
    ends = tag("small", spread(interval, form) + remark)
    return tag("td", f"{interval['mean']:{form}}", ends, **attributes)


def aim_of(results: Results, measure: str) -> int:
    """-1 for a margin under rules where the lowest total wins, and otherwise 1."""
    return 1 if measure == "win_rate" else Rules.from_dict(results["rules"]).aim


def side_of(interval: Figure, even: float) -> int:
    """1 if an interval lies clear above ``even``, -1 if clear below, and otherwise 0."""
    return (interval["low"] - 1e-12 > even) - (interval["high"] + 1e-12 < even)


def shaded_table(
    names: Sequence[str], cells: Mapping[tuple[str, str], Figure], form: str, even: float, aim: int
) -> Html:
    """Names against names. A cell is coloured where its interval lies clear of ``even``.

    With an ``aim`` of -1, less is better.
    """
    widest = max(abs(interval["mean"] - even) for interval in cells.values()) or 1.0

    def shaded(interval: Figure) -> Html:
        if not side_of(interval, even):
            return figure_cell(interval, form)
        colour = "31, 102, 168" if aim * (interval["mean"] - even) > 0 else "214, 110, 20"
        depth = 0.1 + 0.35 * abs(interval["mean"] - even) / widest
        return figure_cell(interval, form, style=f"background: rgba({colour}, {depth:.2f})")

    rows = ([a, *(shaded(cells[a, b]) if (a, b) in cells else "" for b in names)] for a in names)
    return table(["", *short_names(names, _LONGEST_COLUMN)], rows)
