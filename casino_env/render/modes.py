"""The render modes of games, views and environments. Pillow and rich load on first use."""

import sys
import textwrap
import warnings
from typing import Any

import numpy as np

from casino_env.cards import format_cards
from casino_env.errors import CasinoError
from casino_env.position import Position
from casino_env.render.scene import Scene, scene_of
from casino_env.support.checks import one_of

RENDER_MODES = ("ansi", "human", "rgb_array")
_WIDTH = 72  # of plain text


class Visible(Position):
    """A position that can show itself, with the hands that it knows face up."""

    def render(self, mode: str = "human") -> Any:
        """Text for ``ansi``, or an array of 640 × 960 × 3 bytes for ``rgb_array``.

        ``human`` draws the cards in the terminal, or shows the picture in a notebook.
        """
        match one_of("render mode", mode, RENDER_MODES):
            case "ansi":
                return str(self)
            case "rgb_array":
                from casino_env.render import picture, raster

                return np.array(raster.image(picture.picture(scene_of(self))))
            case _ if _in_notebook():
                sys.modules["IPython.display"].display(self)
            case _:
                _print(self)
        return None

    def __str__(self) -> str:
        return describe(scene_of(self))

    def _repr_png_(self) -> bytes:
        from casino_env.render import picture, raster

        return raster.png(picture.picture(scene_of(self)))


def check_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def shows_all(hands: str, mode: str | None = "human", default: str = "all") -> bool:
    """Whether an environment's ``render_hands`` asks for every hand, under its ``render_mode``."""
    one_of("render_hands", hands, ("all", "own"))
    if mode is None and hands != default:
        raise CasinoError("render_hands needs a render_mode: add one, or leave it out")
    return hands == "all"


def render(position: Visible, mode: str | None) -> Any:
    """What an environment's ``render()`` gives."""
    if mode is None:
        warnings.warn("render() does nothing without a render_mode", stacklevel=3)
        return None
    return position.render(mode)


def _in_notebook() -> bool:
    if "IPython.display" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _print(position: Position) -> None:
    from casino_env.render.terminal import Screen

    scene = scene_of(position)
    screen = Screen()
    if scene.last:
        screen.say(screen.play(scene, scene.last), indent=2)
    if scene.sheet:
        screen.show(screen.sheet(scene.sheet))
    screen.show(screen.scene(scene))
    screen.say()


def describe(scene: Scene) -> str:
    """The table, the seats and the standing."""
    lines = [scene.heading, _line("Table", format_cards(scene.table) or "-")]
    for build in scene.builds:
        form = "multiple " if build.groups > 1 else ""
        owner = f"({form}{build.value}, seat {build.owner})"
        lines.append(_line("Build", f"{format_cards(build.cards)} {owner}"))
    for number, seat in enumerate(scene.seats):
        cards = " ".join("??" if card is None else str(card) for card in seat.hand) or "-"
        lines.append(_line(f"Seat {number}", cards + ("  <- to move" if seat.is_to_move else "")))
    for number, side in enumerate(scene.sides):
        pile = f"cards {side.cards}, {scene.suit}s {side.of_suit}, card points {side.card_points}"
        lines.append(_line(f"Side {number}", f"total {side.total}; {pile}, sweeps {side.sweeps}"))
    if scene.notes:
        lines.append(_line("Notes", ". ".join(scene.notes)))
    if last := scene.last:
        sweep = " (a sweep)" if last.is_sweep else ""
        lines.append(_line("Last", f"seat {last.seat}: {last.move}{sweep}"))
    return "\n".join(lines)


def _line(label: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"{label:<9}", subsequent_indent=" " * 9)
