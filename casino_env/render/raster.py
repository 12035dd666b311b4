"""Drawings as pixels, with Pillow. It needs no screen."""

import functools
import io

from PIL import Image, ImageDraw

from casino_env.render.shapes import Box, Drawing, Label, Polygon, Stamp, font

_FINE = 2  # Pillow's shapes have jagged edges, so they are drawn larger and then reduced
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def image(drawing: Drawing) -> Image.Image:
    """An RGB image of a drawing that fills its frame."""
    return _painted(drawing, _FINE, "RGB").reduce(_FINE)


def png(drawing: Drawing) -> bytes:
    """A PNG file. With a palette it is a third of the size."""
    file = io.BytesIO()
    image(drawing).quantize(method=Image.Quantize.FASTOCTREE).save(file, "PNG", optimize=True)
    return file.getvalue()


@functools.lru_cache(maxsize=512)
def _sprite(drawing: Drawing, scale: float, turned: bool) -> Image.Image:
    sprite = _painted(drawing, scale * _FINE, "RGBA").reduce(_FINE)
    return sprite.transpose(Image.Transpose.ROTATE_180) if turned else sprite


def _painted(drawing: Drawing, scale: float, mode: str) -> Image.Image:
    columns = max(round(drawing.width * scale), 1)
    rows = max(round(drawing.height * scale), 1)
    canvas = Image.new(mode, (columns, rows))
    pen = ImageDraw.Draw(canvas)
    for shape in drawing.shapes:
        match shape:
            case Box(x, y, width, height, radius, fill, outline, line):
                left = round(x * scale)
                top = round(y * scale)
                right = max(round((x + width) * scale) - 1, left)
                bottom = max(round((y + height) * scale) - 1, top)
                thickness = max(round(line * scale), 1)
                corners = left, top, right, bottom
                pen.rounded_rectangle(corners, int(radius * scale), fill, outline, thickness)
            case Polygon(points, fill):
                pen.polygon([(x * scale, y * scale) for x, y in points], fill)
            case Label(x, y, text, height, fill, anchor, bold):
                letters = font(height * scale, bold)
                pen.text((x * scale, y * scale), text, fill, letters, _ANCHORS[anchor])
            case Stamp(inner, x, y, factor, turned):
                sprite = _sprite(inner, factor * scale, turned)
                corner = round(x * scale), round(y * scale)
                if mode == "RGBA":
                    canvas.alpha_composite(sprite, corner)
                else:
                    canvas.paste(sprite, corner, sprite)
    return canvas
