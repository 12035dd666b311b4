"""Every run's scores as it learned, and the CSV file that holds them: ours, or a user's."""

import contextlib
import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from casino_agents.benchmarking.suite import Suite
from casino_agents.reports.text import csv_text, from_cell
from casino_env import CasinoError
from casino_env._support.checks import one_of, shown
from casino_env._support.reading import read_text
from casino_env.errors import NeedsUpgrade

__all__: list[str] = []

FORMAT_VERSION = 1
_NEEDED = ("task", "algorithm", "seed", "steps", "score")
_COLUMNS = ("version", *_NEEDED, "cpu_seconds", "exceptions", "bound")
_MAX_FILE = 1 << 26
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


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
    """The file that :func:`read_scores` reads."""
    width = len(_COLUMNS) - all(curve.bound is None for curve in scores.values())
    rows = (
        [FORMAT_VERSION, *key, *point, "; ".join(curve.exceptions), bound][:width]
        for key, curve in scores.items()
        for point in curve.points
        for bound in [curve.bound if point is curve.points[-1] else None]
    )
    return csv_text(_COLUMNS[:width], rows)


class Spellings:
    """One spelling for the names that differ only in case, or in how an accent is stored."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(dict.fromkeys(known))
        self._first = {_folded(name): name for name in reversed(self.known)}

    def of(self, name: str) -> str:
        """The name as it is known, or else as it was first met."""
        return name if name in self.known else self._first.setdefault(_folded(name), name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def read_scores(
    path: str | os.PathLike[str], suite: Suite, algorithms: Spellings | None = None
) -> Scores:
    """The runs in a file, but for those on tasks that the suite leaves out.

    Files that are read together share the spellings of their ``algorithms``.
    """
    text, scores, seen = read_text(path, "scores", _MAX_FILE), Scores(), set()
    tasks = Spellings([*(task.name for task in suite.tasks), *suite.left_out])
    algorithms = algorithms or Spellings(entry.algorithm for entry in suite.entries)
    try:
        for line, row in _rows(text):
            try:
                key, point = _parsed(row, tasks, algorithms)
                bound = _number(row, "bound") if row.get("bound") else None
                if (key, point.steps) in seen:
                    raise CasinoError("an earlier row has the same task, algorithm, seed and steps")
            except CasinoError as error:
                raise CasinoError(f"line {line}: {error}") from error
            seen.add((key, point.steps))
            curve = scores.setdefault(key, Curve([], []))
            curve.points.append(point)
            if bound is not None:
                scores[key] = curve._replace(bound=bound)
            labels = filter(None, row.get("exceptions", "").split("; "))
            curve.exceptions.extend(label for label in labels if label not in curve.exceptions)
        if not scores:
            raise CasinoError("it has no rows")
    except CasinoError as error:
        raise CasinoError(f"cannot read the scores {path}: {error}") from error
    for curve in scores.values():
        curve.points.sort()
    return {key: curve for key, curve in scores.items() if key[0] not in suite.left_out}


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each line's number and cells."""
    delimiter, header, first = _find_header(lines := io.StringIO(text, newline="").readlines())
    for name in _COLUMNS:
        if header.count(name) > 1 or (name in _NEEDED and name not in header):
            raise CasinoError(f"it must have one column named {name}, not {header.count(name)}")
    named = max(place for place, name in enumerate(header, 1) if name)
    for number, row in _cells(lines, first, delimiter, header):
        cells = [from_cell(cell.strip()) for cell in row]
        if not any(cells):
            continue
        if any(cells[named:]):
            raise CasinoError(f"line {number} has more cells than the header")
        found = dict(zip(header, cells, strict=False))
        for name in ("score", "cpu_seconds", "bound") if delimiter == ";" else ():
            found[name] = found.get(name, "").replace(",", ".")  # as such spreadsheets write them
        yield number, found


def _find_header(lines: list[str]) -> tuple[str, list[str], int]:
    """The separator, the columns' names, and their line's number. A title may come first."""
    for delimiter in ",;\t|":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):
            for row in reader:
                header = [cell.strip().lower().replace(" ", "_") for cell in row]
                if len({*header} & {*_NEEDED}) > 1:
                    if any("\n" in name and delimiter in name for name in header):
                        raise CasinoError("the header opens a quote that is not closed")
                    return delimiter, header, reader.line_num
    odd_quote = ", or a quote above it is never closed" * (
        sum(line.count('"') for line in lines) % 2
    )
    raise CasinoError(f"it has no header with the columns {', '.join(_NEEDED)}{odd_quote}")


def _cells(
    lines: list[str], first: int, delimiter: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """The rows after line ``first``, each with the number of its first line.

    A quoted cell may span lines. It is refused if it runs to the file's end, or if a line within
    it is a row of its own, since then a stray quote further on has closed it.
    """

    def is_row(line: str) -> bool:
        cells = dict(zip(header, line.split(delimiter), strict=False))
        return all(_NUMBER.fullmatch(cells.get(name, "").strip()) for name in ("seed", "steps"))

    # The reader reaches the added line only from within a quote, or as a row of its own.
    reader = csv.reader([*lines[first:], "\n"], delimiter=delimiter, skipinitialspace=True)
    while (start := first + reader.line_num) < len(lines):
        try:
            row, end = next(reader), first + reader.line_num
        except csv.Error as error:
            raise CasinoError(f"line {start + 1}: {error}. Is a quote never closed?") from error
        if end > len(lines) or any(map(is_row, lines[start + 1 : end])):
            raise CasinoError(f"line {start + 1} opens a quote that is not closed")
        yield start + 1, row


def _parsed(
    row: dict[str, str], tasks: Spellings, algorithms: Spellings
) -> tuple[tuple[str, str, int], Point]:
    for name in _NEEDED:
        if not row.get(name):
            raise CasinoError(f"{name} is empty")
    if row.get("version") and _count(row, "version") > FORMAT_VERSION:
        raise NeedsUpgrade(f"its version is newer than {FORMAT_VERSION}")
    seconds = _number(row, "cpu_seconds") if row.get("cpu_seconds") else None
    if seconds is not None and seconds < 0:
        raise CasinoError(f"cpu_seconds must be at least 0, not {seconds}")
    # A character that cannot be seen would split one algorithm into two.
    if not (algorithm := re.sub(r"\s", " ", row["algorithm"])).isprintable():
        raise CasinoError(f"algorithm holds a hidden character: {shown(algorithm)}")
    task = one_of("task", tasks.of(row["task"]), tasks.known)
    key = task, algorithms.of(algorithm), _count(row, "seed")
    return key, Point(_count(row, "steps"), _number(row, "score"), seconds)


def _number(row: dict[str, str], name: str) -> float:
    text = row[name].replace("−", "-")
    if not (_NUMBER.fullmatch(text) and math.fabs(float(text)) < 1e30):
        raise CasinoError(f"{name} must be a plain number, not {shown(row[name])}")
    return float(text)


def _count(row: dict[str, str], name: str) -> int:
    text, number = row[name], _number(row, name)
    if number < 0 or not number.is_integer() or _THOUSANDS.fullmatch(text):
        raise CasinoError(f"{name} must be a whole number without separators, not {shown(text)}")
    return int(text) if len(text) < 40 and text.isdigit() else int(number)
