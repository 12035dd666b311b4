"""The picture of a run's progress against the baselines."""

import io

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

BASELINES = ("random", "greedy", "counter")


def interval_columns(measure: str, baseline: str) -> list[str]:
    """The metrics that hold a figure against a baseline: its mean, low and high."""
    return [f"{measure}_{baseline}{end}" for end in ("", "_low", "_high")]


def draw_curve(metrics: list[dict[str, float]], title: str) -> bytes:
    """A PNG of the margin against each baseline, with its 95% interval."""
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.axhline(0, color="0.4", linewidth=0.8)
    for name in BASELINES:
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
