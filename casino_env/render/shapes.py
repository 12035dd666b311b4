"""The few shapes that pictures are made of. ``raster`` and ``svg`` each draw them."""

import functools
import os
from dataclasses import dataclass
from typing import Literal, TypeAlias

from PIL import ImageFont

Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle with round corners. Its outline lies inside it."""

    x: float
    y: float
    width: float
    height: float
    radius: float = 0
    fill: str | None = None
    outline: str | None = None
    line: float = 1


@dataclass(frozen=True, slots=True)
class Polygon:
    points: tuple[Point, ...]
    fill: str


@dataclass(frozen=True, slots=True)
class Label:
    """One line of text, on the baseline ``y``."""

    x: float
    y: float
    text: str
    size: float
    fill: str
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False


@dataclass(frozen=True, slots=True)
class Stamp:
    """A drawing placed by its top left corner, scaled, and perhaps turned upside down."""

    drawing: "Drawing"
    x: float
    y: float
    scale: float = 1
    turned: bool = False


Shape: TypeAlias = Box | Polygon | Label | Stamp


@dataclass(frozen=True, slots=True, eq=False)
class Drawing:
    """Shapes from back to front, within a width and a height. Equal names mean equal drawings."""

    name: str
    width: float
    height: float
    shapes: tuple[Shape, ...]


def disc(x: float, y: float, radius: float, fill: str) -> Box:
    """A circle about a centre."""
    return Box(x - radius, y - radius, 2 * radius, 2 * radius, radius, fill)


@functools.lru_cache(maxsize=256)
def font(size: float, bold: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """DejaVu Sans, which comes with matplotlib, so that pictures need no font of the system's."""
    import matplotlib

    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = os.path.join(matplotlib.get_data_path(), "fonts", "ttf", name)
    try:
        # Where a distribution has moved the file, Pillow looks for its name among the system's.
        return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    except OSError:
        return ImageFont.load_default(size)


@functools.lru_cache(maxsize=4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    return font(100, bold).getlength(text) * size / 100


def fitted(text: str, size: float, room: float, bold: bool = False) -> str:
    """The text, less as much of its middle as it takes to fit. Names differ at either end."""
    kept = len(text)
    short = text
    while kept > 2 and text_width(short, size, bold) > room:
        kept -= 1
        short = f"{text[: (kept + 1) // 2]}…{text[-(kept // 2) :]}"
    return short
