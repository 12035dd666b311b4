"""Charts as SVG, the same bytes for the same data, whatever the user's matplotlib settings."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from casino_agents.reports.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["chart", "interval_chart", "label"]

BLUE, GREY = "#1f66a8", "#8a939c"
_LONGEST_LABEL = 40
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script that it has a font for
    "svg.hashsalt": "casino",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e3e7ea",
    "axes.axisbelow": True,
}


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's text as a chart shows it. A long one loses its middle: paths differ at the end."""
    text = printable(text)
    kept = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:kept]}…{text[-kept:]}"


def chart(draw: Callable[["Axes"], None], height: float, width: float = 8.5) -> bytes:
    """The SVG of what ``draw`` puts on a pair of axes. Sizes are in inches."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure((width, height), layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def interval_chart(
    labels: Sequence[str], intervals: Sequence[Mapping[str, float]], axis: str, even: float
) -> bytes:
    """A dot and a bar for each ``mean``, ``low`` and ``high``, and a line at the ``even`` value."""

    def draw(axes: "Axes") -> None:
        rows = range(len(labels))
        means, lows, highs = (
            [each[part] for each in intervals] for part in ("mean", "low", "high")
        )
        axes.axvline(even, color=GREY, linestyle="--", linewidth=1)
        axes.hlines(rows, lows, highs, color=BLUE, linewidth=2)
        axes.plot(means, rows, "o", color=BLUE, markersize=5)
        axes.set_yticks(rows, [label(text) for text in labels])
        axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5))
        axes.grid()

    return chart(draw, 0.9 + 0.32 * len(labels))
