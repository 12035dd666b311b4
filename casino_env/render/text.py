"""A scene as plain ASCII text, with cards and moves in their notation."""

import textwrap

from casino_env.cards import format_cards
from casino_env.render.scene import Scene

__all__: list[str] = []

_WIDTH = 72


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
