"""Charts as SVG, the same bytes for the same data, whatever the user's matplotlib settings."""

import io
import itertools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from casino_agents.reports.results import Estimate
from casino_agents.reports.text import short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE = "#1f66a8"
GREY = "#8a939c"
_COLOURS = (BLUE, "#d66e14", "#1b8a6b", "#b0478f", "#5b4fc4", "#8c6d1f", "#3aa7d9")
_MARKERS = "osD^vP"
_LONGEST_LABEL = 32
_WIDE = 8.5  # inches
_NARROW = 3.55
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script that it has a font for
    "svg.hashsalt": "casino",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e3e7ea",
    "axes.axisbelow": True,
}


class Chart(NamedTuple):
    """One chart as two SVG files: for a desk, and for a phone."""

    wide: bytes
    narrow: bytes


def _svg(draw: Callable[["Axes", bool], None], is_narrow: bool, height: float) -> bytes:
    """What ``draw`` puts on a pair of axes, of a height in inches."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_NARROW if is_narrow else _WIDE, height), layout="constrained")
        draw(figure.subplots(), is_narrow)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def interval_chart(
    labels: Sequence[str], intervals: Sequence[Estimate], axis: str, even: float
) -> Chart:
    """A dot and a bar for each estimate, and a line at the ``even`` value.

    A bar without a bound runs to the chart's edge.
    """

    def draw(axes: "Axes", is_narrow: bool) -> None:
        rows = range(len(labels))
        means = [each["mean"] for each in intervals]
        ends = [each[end] for each in intervals for end in ("low", "high")]
        known = [even, *means, *(end for end in ends if end is not None)]
        room = (0.15 if None in ends else 0.05) * (max(known) - min(known) or 1)
        left = min(known) - room
        right = max(known) + room
        lows = [left if each["low"] is None else each["low"] for each in intervals]
        highs = [right if each["high"] is None else each["high"] for each in intervals]
        axes.axvline(even, color=GREY, linestyle="--", linewidth=1)
        axes.hlines(rows, lows, highs, color=BLUE, linewidth=2)
        axes.plot(means, rows, "o", color=BLUE, markersize=5)
        names = short_names(labels, _LONGEST_LABEL)
        axes.set_yticks(rows, [""] * len(names) if is_narrow else names)
        if is_narrow:  # each name stands above its bar
            for row, name in enumerate(names):
                axes.text(0.02, row - 0.2, name, transform=axes.get_yaxis_transform())
        axes.set(xlabel=axis, xlim=(left, right), ylim=(len(labels) - 0.6, -0.6))
        axes.grid()

    count = len(labels)
    return Chart(
        wide=_svg(draw, is_narrow=False, height=0.9 + 0.32 * count),
        narrow=_svg(draw, is_narrow=True, height=0.7 + 0.45 * count),
    )


def curve_chart(
    curves: Mapping[str, Mapping[str, Any]],
    levels: Mapping[str, float],
    x_label: str,
    y_label: str,
    everyone: Sequence[str],
) -> Chart:
    """Each curve's ``mean`` over its ``steps``, in a band from any ``low`` to ``high``.

    Only the steps that were ``measured`` get a marker. ``levels`` are grey lines. A name's place in
    ``everyone`` fixes its look from chart to chart.
    """
    from matplotlib.ticker import EngFormatter

    def draw(axes: "Axes", is_narrow: bool) -> None:
        lines = []
        for name, curve in curves.items():
            place = everyone.index(name)
            colour = _COLOURS[place % len(_COLOURS)]
            marker = _MARKERS[place % len(_MARKERS)]
            marked = curve.get("measured") or None
            lines += axes.plot(
                curve["steps"], curve["mean"], color=colour, marker=marker, ms=4, markevery=marked
            )
            if curve["low"] is not None:
                band = curve["steps"], curve["low"], curve["high"]
                axes.fill_between(*band, color=colour, alpha=0.18, linewidth=0)
        for level, dashes in zip(levels.values(), itertools.cycle([":", "--", "-."])):
            lines.append(axes.axhline(level, color=GREY, linestyle=dashes, linewidth=1.2))
        _frame_learned(axes, curves.values(), levels.values())
        names = short_names([*curves, *levels], _LONGEST_LABEL)
        # Set afterwards, since a legend drops any name that begins with an underscore.
        where: Any = "outside lower left" if is_narrow else "outside right lower"
        legend = axes.figure.legend(lines, ["x"] * len(lines), loc=where, frameon=False)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
        axes.set(xlabel=x_label, ylabel=short_names([y_label], 40)[0])
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid()

    legend_height = 0.23 * (len(curves) + len(levels))
    return Chart(
        wide=_svg(draw, is_narrow=False, height=max(3.6, 0.9 + legend_height)),
        narrow=_svg(draw, is_narrow=True, height=3.6 + legend_height),
    )


def _frame_learned(
    axes: "Axes", curves: Iterable[Mapping[str, Any]], levels: Iterable[float]
) -> None:
    """Leave step 0 out of the scale, since it would squeeze all later differences together."""
    shown = [*levels]
    for curve in curves:
        for values in filter(None, map(curve.get, ("mean", "low", "high"))):
            shown += [value for value, steps in zip(values, curve["steps"], strict=True) if steps]
    if len(set(shown)) > 1:
        room = 0.15 * (max(shown) - min(shown))
        axes.set_ylim(min(shown) - room, max(shown) + room)
