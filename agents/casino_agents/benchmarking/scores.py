"""Every run's scores as it learned, and the CSV file that holds them: ours, or a user's."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from casino_agents.benchmarking.suite import Suite
from casino_agents.reports.text import csv_text, from_cell
from casino_env import CasinoError
from casino_env._support.checks import one_of, shown
from casino_env._support.reading import read_text

__all__: list[str] = []

FORMAT_VERSION = 1
_NEEDED = ("task", "algorithm", "seed", "steps", "score")
_COLUMNS = ("version", *_NEEDED, "cpu_seconds", "exceptions")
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

    def at(self, budget: int) -> Point:
        """The first point that reaches a budget, or else the last."""
        return next((point for point in self.points if point.steps >= budget), self.points[-1])


Scores = dict[tuple[str, str, int], Curve]
"""By task, algorithm and seed."""


def scores_csv(scores: Scores) -> str:
    """The file that :func:`read_scores` reads."""
    rows = (
        [FORMAT_VERSION, *key, *point, "; ".join(curve.exceptions)]
        for key, curve in scores.items()
        for point in curve.points
    )
    return csv_text(_COLUMNS, rows)


def read_scores(path: str | os.PathLike[str], suite: Suite) -> Scores:
    """The runs in a file, but for those on tasks that the suite leaves out."""
    text, scores, seen = read_text(path, "scores", _MAX_FILE), Scores(), set()
    tasks = [*(task.name for task in suite.tasks), *suite.left_out]
    try:
        for line, row in _rows(text):
            try:
                key, point = _parsed(row, tasks)
                if (key, point.steps) in seen:
                    raise CasinoError("an earlier row has the same task, algorithm, seed and steps")
            except CasinoError as error:
                raise CasinoError(f"line {line}: {error}") from error
            seen.add((key, point.steps))
            curve = scores.setdefault(key, Curve([], []))
            curve.points.append(point)
            labels = filter(None, row.get("exceptions", "").split("; "))
            curve.exceptions.extend(label for label in labels if label not in curve.exceptions)
        if not scores:
            raise CasinoError("it has no rows")
    except (CasinoError, csv.Error) as error:
        raise CasinoError(f"cannot read the scores {path}: {error}") from error
    for curve in scores.values():
        curve.points.sort()
    return {key: curve for key, curve in scores.items() if key[0] not in suite.left_out}


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each line's number and cells. The header, under any title, shows what separates them."""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        headers = ([cell.strip().lower().replace(" ", "_") for cell in row] for row in reader)
        if header := next((names for names in headers if len({*names} & {*_NEEDED}) > 1), None):
            break
    else:
        raise CasinoError(f"it has no header with the columns {', '.join(_NEEDED)}")
    for name in _COLUMNS:
        if header.count(name) > 1 or (name in _NEEDED and name not in header):
            raise CasinoError(f"it must have one column named {name}, not {header.count(name)}")
    named = max(place for place, name in enumerate(header, 1) if name)
    for row in reader:
        cells = [from_cell(cell.strip()) for cell in row]
        if not any(cells):
            continue
        if any(cells[named:]):
            raise CasinoError(f"line {reader.line_num} has more cells than the header")
        found = dict(zip(header, cells, strict=False))
        for name in ("score", "cpu_seconds") if delimiter == ";" else ():
            found[name] = found.get(name, "").replace(",", ".")  # as such spreadsheets write them
        yield reader.line_num, found


def _parsed(row: dict[str, str], tasks: list[str]) -> tuple[tuple[str, str, int], Point]:
    for name in _NEEDED:
        if not row.get(name):
            raise CasinoError(f"{name} is empty")
    if row.get("version") and _count(row, "version") > FORMAT_VERSION:
        raise CasinoError(f"its version is newer than {FORMAT_VERSION}: upgrade casino-env")
    seconds = _number(row, "cpu_seconds") if row.get("cpu_seconds") else None
    if seconds is not None and seconds < 0:
        raise CasinoError(f"cpu_seconds must be at least 0, not {seconds}")
    # A character that cannot be seen would split one algorithm into two.
    if not (algorithm := re.sub(r"\s", " ", row["algorithm"])).isprintable():
        raise CasinoError(f"algorithm holds a hidden character: {shown(algorithm)}")
    key = one_of("task", row["task"], tasks), algorithm, _count(row, "seed")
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
