"""A benchmark's folder. A job counts as done once its result file is there, which comes last."""

import itertools
import math
from pathlib import Path
from typing import Any

from casino_agents.benchmarking.code import code_hash
from casino_agents.benchmarking.scores import Curve, Point
from casino_agents.benchmarking.work import FORMAT, FORMAT_VERSION, RESULT_FILE
from casino_agents.reports.benchmark import FORMAT as REPORT_FORMAT
from casino_agents.reports.benchmark import FORMAT_VERSION as REPORT_VERSION
from casino_agents.reports.benchmark import REPORT_FILES
from casino_env import CasinoError
from casino_env._support.checks import integer
from casino_env._support.files import check_writable, remove_abandoned, write_file, writing_to
from casino_env._support.reading import read_json

__all__: list[str] = []

_ERROR_FILE = "error.txt"


class BenchmarkFolder:
    """No finished job is lost. The reports are replaced by each call."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise CasinoError(f"{path} is a file, but a benchmark needs a folder")
        first = path / REPORT_FILES[0]
        if first.exists():
            read_json(first, REPORT_FORMAT, REPORT_VERSION, "move it, or choose another folder")
        for file in (path / name for name in REPORT_FILES):
            if file.exists() and not first.exists():
                raise CasinoError(
                    f"{path} has {file.name} but no benchmark's {first.name}."
                    " Nothing was overwritten: choose another folder"
                )

    def check_writable(self) -> None:
        """Also remove what a killed benchmark left half written."""
        check_writable(self.path / REPORT_FILES[0])
        for targets in ("*", "figures/*", "runs/*/**/*", "references/*/*"):
            remove_abandoned(self.path, targets)

    def load(self, place: Path) -> Curve | None:
        """What a job stored in its folder, if it finished."""
        if not (file := self.path / place / RESULT_FILE).exists():
            return None
        remedy = "delete it to do that run again"
        stored = read_json(file, FORMAT, FORMAT_VERSION, remedy)
        try:
            points = [
                Point(integer("steps", p["steps"], 0), float(p["score"]), float(p["cpu_seconds"]))
                for p in stored["curve"]
            ]
            bound = float(stored["bound"]) if "bound" in stored else None
            curve = Curve(points, [str(text) for text in stored["exceptions"]], bound)
            if points and all(math.isfinite(n or 0) for point in points for n in (*point, bound)):
                return curve
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise CasinoError(f"{file} is damaged: {remedy}")

    def outdated(self, place: Path) -> dict[str, Any] | None:
        """The result of a job that ``load`` has accepted, if other code gave it."""
        stored = read_json(self.path / place / RESULT_FILE, FORMAT, FORMAT_VERSION, "")
        return None if stored.get("code") == code_hash() else stored

    def set_aside(self, place: Path) -> None:
        """Move a job's folder out of the way of a result that differs."""
        names = (f"{place.name}-{number}" for number in itertools.count(1))
        free = next(name for name in names if not (self.path / "outdated" / name).exists())
        with writing_to(target := self.path / "outdated" / free):
            target.parent.mkdir(exist_ok=True)
            (self.path / place).rename(target)

    def store(self, place: Path, files: dict[str, bytes]) -> None:
        for name in sorted(files, key=RESULT_FILE.__eq__):
            write_file(self.path / place / name, files[name])
        (self.path / place / _ERROR_FILE).unlink(missing_ok=True)

    def store_failure(self, place: Path, trace: str) -> None:
        write_file(self.path / place / _ERROR_FILE, trace.encode(errors="backslashreplace"))
