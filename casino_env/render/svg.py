"""Drawings as SVG, for pages that hold many of them."""

import html
from collections.abc import Mapping

from casino_env.render.shapes import Box, Drawing, Label, Polygon, Shape, Stamp

_FONTS = "DejaVu Sans, Verdana, sans-serif"


def document(drawing: Drawing) -> str:
    """The text of an SVG file with one drawing."""
    writer = SvgWriter()
    content = writer._content(drawing)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {drawing.width} {drawing.height}"'
        f' font-family="{_FONTS}">{writer.definitions()}{content}</svg>'
    )


class SvgWriter:
    """Defines the drawings of one HTML page, each once, for ``use`` elements to show."""

    def __init__(self) -> None:
        self._defined: dict[str, str] = {}

    def define(self, name: str, drawings: Mapping[str, Drawing]) -> None:
        """Give drawings one ``id``. Each one's key is its CSS ``display``."""
        self._defined[name] = "".join(
            f'<g style="display:{display}" font-family="{_FONTS}">{self._content(drawing)}</g>'
            for display, drawing in drawings.items()
        )

    def definitions(self) -> str:
        """An unseen element with all that has been defined."""
        groups = "".join(f'<g id="{name}">{inner}</g>' for name, inner in self._defined.items())
        return f'<svg width="0" height="0" aria-hidden="true"><defs>{groups}</defs></svg>'

    def _content(self, drawing: Drawing) -> str:
        return "".join(map(self._element, drawing.shapes))

    def _element(self, shape: Shape) -> str:
        match shape:
            case Box(x, y, width, height, radius, fill, outline, line):
                inset = line / 2 if outline else 0  # SVG centres a stroke on the edge
                stroke = f' stroke="{outline}" stroke-width="{line}"' if outline else ""
                return (
                    f'<rect x="{x + inset:.4g}" y="{y + inset:.4g}" width="{width - 2 * inset:.4g}"'
                    f' height="{height - 2 * inset:.4g}" rx="{max(radius - inset, 0):.4g}"'
                    f' fill="{fill or "none"}"{stroke}/>'
                )
            case Polygon(points, fill):
                listed = " ".join(f"{x:.3g},{y:.3g}" for x, y in points)
                return f'<polygon points="{listed}" fill="{fill}"/>'
            case Label(x, y, text, size, fill, anchor, bold):
                style = "" if anchor == "start" else f' text-anchor="{anchor}"'
                style += ' font-weight="bold"' if bold else ""
                return (
                    f'<text x="{x:.4g}" y="{y:.4g}" font-size="{size}" fill="{fill}"{style}>'
                    f"{html.escape(text)}</text>"
                )
            case Stamp(inner, x, y, scale, turned):
                if inner.name not in self._defined:
                    self._defined[inner.name] = self._content(inner)
                if turned:
                    x = x + inner.width * scale
                    y = y + inner.height * scale
                    scale = -scale
                matrix = f"{scale:.3g} 0 0 {scale:.3g} {x:.4g} {y:.4g}"
                return f'<use href="#{inner.name}" transform="matrix({matrix})"/>'
