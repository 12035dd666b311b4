"""A run's progress: a row of ``metrics.csv`` for each update, TensorBoard, and a picture."""

import contextlib
import csv
import io
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from torch.utils.tensorboard import SummaryWriter

from casino_env import CasinoError
from casino_env.support.files import WriteFailed, write_file, writing_to
from casino_env.support.reading import MAX_STORED, parse_json, read_text

Metrics = list[dict[str, float]]

BASELINES = ("random", "greedy", "counter")
METRICS_FILE = "metrics.csv"
SPARE_METRICS_FILE = "metrics-newer.csv"
"""It takes the rows while the other cannot be replaced, as when Excel has it open on Windows."""


def write_metrics(folder: Path, metrics: Metrics) -> None:
    """Store all rows, with a column for each name that any of them has."""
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
                is_evaluation = name.startswith(("margin", "win_rate", "score"))
                group = "evaluation" if is_evaluation else "training"
                board.add_scalar(f"{group}/{name}", row[name], row["steps"])

    with writing_to(folder):
        board = SummaryWriter(str(folder), purge_step=steps)
    try:
        yield log
    finally:
        with writing_to(folder):
            board.close()


def interval_columns(measure: str, baseline: str) -> list[str]:
    """The metrics that hold a figure against a baseline: its mean, low and high."""
    return [f"{measure}_{baseline}{end}" for end in ("", "_low", "_high")]


def draw_curve(metrics: list[dict[str, float]], title: str) -> bytes:
    """A PNG of the margin against each baseline, with its 95% interval.

    A run on several games has a curve for each game, against the strongest baseline.
    """
    measured = dict.fromkeys(column for row in metrics for column in row)
    names = [
        column.removeprefix("margin_").removesuffix("_low")
        for column in measured
        if column.startswith("margin_") and column.endswith("_low")
    ]
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="0.4", linewidth=0.8)
    for name in names:
        baseline, _, game = name.partition("/")
        if game and baseline != BASELINES[-1]:
            continue
        columns = interval_columns("margin", name)
        rows = [row for row in metrics if columns[0] in row]
        steps = [row["steps"] for row in rows]
        mean, low, high = ([row[column] for row in rows] for column in columns)
        axes.plot(steps, mean, marker="o", markersize=3, label=f"{name}: {mean[-1]:+.2f}")
        axes.fill_between(steps, low, high, alpha=0.2)
    axes.set(xlabel="Training steps", ylabel="Margin, points a round (95% interval)")
    axes.set_title(title, wrap=True, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.25)
    figure.legend(title="Against", loc="outside right upper", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
