"""The environments' render modes."""

import warnings
from typing import Any

import numpy as np

from casino_env._checks import one_of
from casino_env._position import Position

__all__: list[str] = []

RENDER_MODES = ("ansi", "human", "rgb_array")
_FRAME, _FELT, _MARGIN = (720, 480), (16, 84, 52), 16


def check_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def render(position: Position, mode: str | None) -> Any:
    """A game or a view as text (``ansi``), printed (``human``), or that text in a picture."""
    if mode is None:
        warnings.warn("render() does nothing without a render_mode", stacklevel=3)
    elif mode == "human":
        print(position, end="\n\n")
    elif mode == "ansi":
        return str(position)
    else:
        from PIL import Image, ImageDraw

        frame = Image.new("RGB", _FRAME, _FELT)
        pen = ImageDraw.Draw(frame)
        for row, line in enumerate(str(position).splitlines()):
            label, text = (line, "") if row == 0 else (line[:9], line[9:])
            pen.text((_MARGIN, _MARGIN + 22 * row), label, font_size=17)
            pen.text((6 * _MARGIN, _MARGIN + 22 * row), text, font_size=17)
        return np.array(frame)
    return None
