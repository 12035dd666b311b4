"""A run's ``metrics.csv``: a row for each update. TensorBoard gets the same."""

import contextlib
import csv
import io
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from casino_env import CasinoError
from casino_env._support.files import WriteFailed, write_file, writing_to
from casino_env._support.reading import MAX_STORED, parse_json, read_text

Metrics = list[dict[str, float]]

METRICS_FILE = "metrics.csv"
SPARE_METRICS_FILE = "metrics-newer.csv"
"""It takes the rows while the other cannot be replaced, as when Excel has it open on Windows."""


def write_metrics(folder: Path, metrics: Metrics) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in metrics for name in row}))
    writer.writeheader()
    writer.writerows(metrics)
    try:
        write_file(folder / METRICS_FILE, text.getvalue())
    except WriteFailed as error:
        write_file(folder / SPARE_METRICS_FILE, text.getvalue())
        warnings.warn(f"{error}. Until it can, the rows go to {SPARE_METRICS_FILE}", stacklevel=1)
    else:
        (folder / SPARE_METRICS_FILE).unlink(missing_ok=True)


def read_metrics(folder: Path, steps: int) -> Metrics:
    """The rows up to a checkpoint's steps. The last one is for those steps."""
    paths = (folder / name for name in (SPARE_METRICS_FILE, METRICS_FILE))
    path = next(filter(Path.exists, paths), None)
    stored = read_text(path, "metrics", MAX_STORED) if path else ""
    try:
        rows = [
            {name: parse_json(text) for name, text in row.items() if text and text != "nan"}
            for row in csv.DictReader(io.StringIO(stored, newline=""))
        ]
        rows = [row for row in rows if row["steps"] <= steps]
        if not rows or rows[-1]["steps"] < steps:
            rows.append({"steps": steps, "seconds": rows[-1]["seconds"] if rows else 0.0})
        return rows
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise CasinoError(f"cannot read {path}: restore it, or move it away") from error


@contextlib.contextmanager
def tensorboard(folder: Path, steps: int) -> Iterator[Callable[[dict[str, float]], None]]:
    """Give a function that logs a row of metrics. Older rows beyond ``steps`` are hidden."""

    def log(row: dict[str, float]) -> None:
        with writing_to(folder):
            for name in row.keys() - {"steps"}:
                group = (
                    "evaluation" if name.startswith(("margin", "win_rate", "score")) else "training"
                )
                board.add_scalar(f"{group}/{name}", row[name], row["steps"])

    with writing_to(folder):
        board = SummaryWriter(str(folder), purge_step=steps)
    try:
        yield log
    finally:
        with writing_to(folder):
            board.close()
