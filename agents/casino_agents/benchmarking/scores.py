"""Every run's scores as it learned, and the CSV file that holds them: ours, or a user's."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationInfo, field_validator

from casino_agents.benchmarking.suite import Suite
from casino_agents.reports.text import csv_text, from_cell
from casino_agents.training.settings import validated
from casino_env import CasinoError
from casino_env.errors import NeedsUpgrade
from casino_env.support.checks import one_of, shown
from casino_env.support.reading import read_text

FORMAT_VERSION = 1
_NEEDED = ("task", "algorithm", "seed", "steps", "score")
_COLUMNS = ("version", *_NEEDED, "cpu_seconds", "exceptions", "bound")
_FRACTIONAL = ("score", "cpu_seconds", "bound")
_MAX_FILE = 1 << 26
_MAX_LINES_ABOVE_HEADER = 1000
_SEPARATORS = "\t;|,"  # from the least likely to be part of a column's name
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")


class Point(NamedTuple):
    """A score after so many of the learner's moves."""

    steps: int
    score: float
    cpu_seconds: float | None


class Curve(NamedTuple):
    """A run's points by rising steps, and how it departed from its task."""

    points: list[Point]
    exceptions: list[str]
    bound: float | None = None
    """The margin of a searched response to its last policy, if that was measured."""

    def at(self, budget: int) -> Point:
        """The first point that reaches a budget, or else the last."""
        return next((point for point in self.points if point.steps >= budget), self.points[-1])


Scores = dict[tuple[str, str, int], Curve]
"""By task, algorithm and seed."""


def scores_csv(scores: Scores) -> str:
    """The file that :func:`read_scores` reads. Its last column, ``bound``, is there if needed."""
    has_bounds = any(curve.bound is not None for curve in scores.values())
    rows = []
    for key, curve in scores.items():
        for point in curve.points:
            row = [FORMAT_VERSION, *key, *point, "; ".join(curve.exceptions)]
            if has_bounds:
                row.append(curve.bound if point is curve.points[-1] else None)
            rows.append(row)
    return csv_text(_COLUMNS if has_bounds else _COLUMNS[:-1], rows)


class Spellings:
    """One spelling for the names that differ only in case, or in how an accent is stored."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(dict.fromkeys(known))
        self._first = {_folded(name): name for name in reversed(self.known)}

    def of(self, name: str) -> str:
        """The name as it is known, or else as it was first met."""
        return name if name in self.known else self._first.setdefault(_folded(name), name)


def _folded(name: str) -> str:
    # Folding the case can undo a normal form, so this normalises before and after.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def _number(cell: str, info: ValidationInfo) -> float:
    text = cell.replace("−", "-").replace(",", ".")
    if not _NUMBER.fullmatch(text) or abs(float(text)) >= 1e30:
        raise CasinoError(f"{info.field_name} must be a plain number, not {shown(cell)}")
    return float(text)


def _count(cell: str, info: ValidationInfo) -> int:
    number = _number(cell, info)
    if number < 0 or not number.is_integer() or _MAYBE_THOUSANDS.fullmatch(cell):
        raise CasinoError(
            f"{info.field_name} must be a whole number without separators, not {shown(cell)}"
        )
    # A float would round a seed of 64 bits.
    return int(cell) if cell.isdigit() and len(cell) < 40 else int(number)


_Number = Annotated[float, BeforeValidator(_number)]
_Count = Annotated[int, BeforeValidator(_count)]


class _Row(BaseModel):
    """One measurement, made from the cells of a row that are not empty."""

    version: _Count = FORMAT_VERSION
    task: str
    algorithm: str
    seed: _Count
    steps: _Count
    score: _Number
    cpu_seconds: _Number | None = Field(None, ge=0)
    exceptions: str = ""
    bound: _Number | None = None

    @field_validator("version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise NeedsUpgrade(f"its version is newer than {FORMAT_VERSION}")
        return version

    @field_validator("algorithm")
    @classmethod
    def _is_visible(cls, name: str) -> str:
        """A character that cannot be seen would split one algorithm into two."""
        name = re.sub(r"\s", " ", name)
        if not name.isprintable():
            raise CasinoError(f"algorithm holds a hidden character: {shown(name)}")
        return name


def read_scores(
    path: str | os.PathLike[str], suite: Suite, algorithms: Spellings | None = None
) -> Scores:
    """The runs in a file, but for those on tasks that the suite leaves out.

    Files that are read together share the spellings of their ``algorithms``.
    """
    lines = io.StringIO(read_text(path, "scores", _MAX_FILE), newline="").readlines()
    tasks = Spellings([*(task.name for task in suite.tasks), *suite.left_out])
    algorithms = algorithms or Spellings(entry.algorithm for entry in suite.entries)
    try:
        runs = _runs(_rows(lines), tasks, algorithms)
    except CasinoError as error:
        raise CasinoError(f"cannot read the scores {path}: {error}") from error
    return {key: _curve(rows) for key, rows in runs.items() if key[0] not in suite.left_out}


def _runs(
    rows: dict[int, dict[str, str]], tasks: Spellings, algorithms: Spellings
) -> dict[tuple[str, str, int], dict[int, _Row]]:
    """The measurements of each task, algorithm and seed, by their steps."""
    runs: dict[tuple[str, str, int], dict[int, _Row]] = {}
    for number, cells in rows.items():
        try:
            for name in _NEEDED:
                if name not in cells:
                    raise CasinoError(f"{name} is empty")
            row = validated(_Row, cells)
            task = one_of("task", tasks.of(row.task), tasks.known)
            run = runs.setdefault((task, algorithms.of(row.algorithm), row.seed), {})
            if row.steps in run:
                raise CasinoError("an earlier row has the same task, algorithm, seed and steps")
        except CasinoError as error:
            raise CasinoError(f"line {number}: {error}") from error
        run[row.steps] = row
    if not runs:
        raise CasinoError("it has no rows")
    return runs


def _curve(run: dict[int, _Row]) -> Curve:
    rows = [run[steps] for steps in sorted(run)]
    labels = (label for row in rows for label in row.exceptions.split("; ") if label)
    bounds = [row.bound for row in rows if row.bound is not None]
    return Curve(
        points=[Point(row.steps, row.score, row.cpu_seconds) for row in rows],
        exceptions=list(dict.fromkeys(labels)),
        bound=bounds[-1] if bounds else None,
    )


def _rows(lines: list[str]) -> dict[int, dict[str, str]]:
    """By the number of each row's line: its cells in our columns, but for empty ones."""
    header_line, separator, header = _header(lines)
    width = max(place for place, name in enumerate(header, 1) if name)
    rows = {}
    for number, row in _records(lines, header_line, separator, header):
        cells = [from_cell(cell.strip()) for cell in row]
        if any(cells[width:]):
            raise CasinoError(f"line {number} has more cells than the header")
        if any(cells):
            named = zip(header, cells, strict=False)
            rows[number] = {name: cell for name, cell in named if cell and name in _COLUMNS}
    _check_decimal_marks(rows, separator)
    return rows


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its names. A title may come above it."""
    candidates = [line.lower() for line in lines[: _MAX_LINES_ABOVE_HEADER + 1]]
    line = max(candidates, key=lambda line: sum(name in line for name in _NEEDED), default="")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        separator = sniffer.sniff(line[:1000], _SEPARATORS).delimiter
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise CasinoError(f"it has no header with the columns {', '.join(_NEEDED)}") from None
    if line.count('"') % 2:
        raise CasinoError("the header opens a quote that is not closed")
    header = [cell.strip().replace(" ", "_") for cell in cells]
    for name in _COLUMNS:
        if header.count(name) > 1 or (name in _NEEDED and name not in header):
            raise CasinoError(
                f"its header must have one column named {name}, not {header.count(name)}"
            )
    return candidates.index(line) + 1, separator, header


def _records(
    lines: list[str], header_line: int, separator: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each with the number of its first line.

    A quoted cell may span lines. It is refused if it runs to the file's end, or if a line within
    it is a row of its own, since then a stray quote further on has closed it.
    """

    def is_row(line: str) -> bool:
        cells = dict(zip(header, line.split(separator), strict=False))
        return all(_NUMBER.fullmatch(cells.get(name, "").strip()) for name in ("seed", "steps"))

    # The reader reaches the added line only from within a quote, or as a row of its own.
    reader = csv.reader([*lines[header_line:], "\n"], delimiter=separator, skipinitialspace=True)
    while (first := header_line + reader.line_num + 1) <= len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            raise CasinoError(f"line {first}: {error}. Is a quote never closed?") from error
        last = header_line + reader.line_num
        if last > len(lines) or any(is_row(line) for line in lines[first:last]):
            raise CasinoError(f"line {first} opens a quote that is not closed")
        yield first, row


def _check_decimal_marks(rows: dict[int, dict[str, str]], separator: str) -> None:
    """Refuse a number such as 1,250, unless the file shows that its mark is a decimal one."""
    numbers = [
        (line, name, cells[name])
        for line, cells in rows.items()
        for name in _FRACTIONAL
        if name in cells and _NUMBER.fullmatch(cells[name].replace("−", "-"))
    ]
    clear = "".join(cell for _, _, cell in numbers if not _MAYBE_THOUSANDS.fullmatch(cell))
    marks = set(clear) & set(".,")
    if not marks:
        doubtful = set("".join(cell for _, _, cell in numbers)) & set(".,")
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        marks = doubtful if separator == ";" else {"."}
    for line, name, cell in numbers:
        if _MAYBE_THOUSANDS.fullmatch(cell) and marks != {cell[-4]}:
            raise CasinoError(
                f"line {line}: {name} {shown(cell)} could have decimals or thousands."
                " Write all numbers with a decimal point, and without separators"
            )
