"""A scene laid out as a picture: the felt with hands and table, and a panel with the standing."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casino_env.cards import Card
from casino_env.render import art
from casino_env.render.scene import Play, Scene, Seat, Stack, verb_of
from casino_env.render.shapes import Box, Drawing, Label, Shape, Stamp, disc, fitted, text_width
from casino_env.rules.words import counted

# Video encoders want multiples of 16.
WIDTH = 960
HEIGHT = 640
SIDE_COLOURS = ("#7cc4ff", "#ffa26b", "#d6a8ff", "#9fe08a")

_NIGHT = "#161c22"
_RAIL = "#5a3a22"
_FELT = "#17643f"
_INLAY = "#1a6e46"
_SHADE = "#0f4a2e"
_WHITE = "#f4f6f8"
_GREY = "#a6b1bc"
_MINT = "#b5dcc6"
_GOLD = "#ffd23f"
_RULE = "#303a44"

_FELT_WIDTH = 712
_CENTRE = 356
_TABLE_TOP = 178
_TABLE_WIDTH = 652
_TABLE_HEIGHT = 268
_PANEL = 726
_PANEL_WIDTH = 220
_ASPECT = art.CARD_HEIGHT / art.CARD_WIDTH
_SMALL = 58  # a card narrower than this gets the plain face
_GAP = 7
_PLAQUE = 26


def picture(scene: Scene) -> Drawing:
    """The whole frame, which is always of one size."""
    felt = (
        Box(0, 0, WIDTH, HEIGHT, 0, _NIGHT),
        Box(6, 6, _FELT_WIDTH - 12, HEIGHT - 12, 28, _FELT, _RAIL, 8),
        Box(22, _TABLE_TOP - 8, _FELT_WIDTH - 44, _TABLE_HEIGHT + 16, 16, _INLAY),
    )
    shapes = (*felt, *_hands(scene), *_deck(scene), *_table(scene), *_panel(scene))
    return Drawing("scene", WIDTH, HEIGHT, shapes)


def _card(card: Card | None, x: float, y: float, width: float, showing: float = 1) -> Stamp:
    """A card, of whose width the next one may leave only a share ``showing``."""
    face = art.small_face if width < _SMALL and showing >= 0.5 else art.face
    return Stamp(art.back() if card is None else face(card), x, y, width / art.CARD_WIDTH)


def _halo(x: float, y: float, width: float, height: float) -> Box:
    return Box(x - 3.5, y - 3.5, width + 7, height + 7, 8, _GOLD)


def _tag(text: str, centre: float, y: float, fill: str, ink: str) -> Iterator[Shape]:
    width = text_width(text, 14, bold=True) + 20
    yield Box(centre - width / 2, y, width, 22, 11, fill)
    yield Label(centre, y + 16, text, 14, ink, "middle", bold=True)


def _hands(scene: Scene) -> Iterator[Shape]:
    *far, near = scene.seats_from_far
    share = (_FELT_WIDTH - 40) / len(far)
    for place, seat in enumerate(far):
        centre = 20 + share * (place + 0.5)
        yield from _name(seat, centre, 24, share - 20)
        yield from _hand(scene, seat, centre, 58, 72, share - 30)
    yield from _hand(scene, near, _CENTRE, 466, 86, 440)
    yield from _name(near, _CENTRE, 596, 440)


def _name(seat: Seat, centre: float, y: float, room: float) -> Iterator[Shape]:
    colour = SIDE_COLOURS[seat.side]
    turn = " to move" if seat.is_to_move else ""
    label = fitted(seat.label, 14, room - 20 - text_width(turn, 14, bold=True), bold=True)
    if seat.is_to_move:
        yield from _tag(label + turn, centre, y, fill=colour, ink=_NIGHT)
    else:
        yield from _tag(label, centre, y, fill=_SHADE, ink=colour)


def _hand(
    scene: Scene, seat: Seat, centre: float, y: float, width: float, room: float
) -> Iterator[Shape]:
    gaps = max(len(seat.hand) - 1, 1)
    marked = scene.marked
    width = min(width, room / (1 + 0.26 * gaps))  # every index stays in sight
    step = min(width + _GAP, (room - width) / gaps)
    left = centre - (width + step * (len(seat.hand) - 1)) / 2
    for place, card in enumerate(seat.hand):
        x = left + step * place
        if card in marked:
            yield _halo(x, y, width, width * _ASPECT)
        yield _card(card, x, y, width, step / width)


def _deck(scene: Scene) -> Iterator[Shape]:
    if not scene.deck_size:
        yield Box(44, 490, 60, 84, 5, None, _SHADE, 2)
    for layer in range(math.ceil(scene.deck_size / 12)):
        yield _card(None, 44 + 2 * layer, 490 - 2 * layer, 60)
    yield Label(76, 596, f"Deck: {scene.deck_size}", 14, _MINT, "middle")


class _Item(NamedTuple):
    """A loose card or a build, and the room that it takes."""

    cards: tuple[Card, ...]
    build: Stack | None
    width: float
    height: float


def _overlap(width: float) -> float:
    return width * (0.52 if width < _SMALL else 0.28)


def _plaque(scene: Scene, build: Stack, width: float) -> tuple[str, str, int]:
    """A build's value and owner as written under cards of a given width, and the letters' size."""
    groups = f" ×{build.groups}" if build.groups > 1 else ""
    return (
        f"{build.value}{groups} · ",
        scene.seats[build.owner].label,
        14 if width >= _SMALL else 11,
    )


def _rows(scene: Scene, width: float) -> list[list[_Item]]:
    """The table's items in rows, with cards of a given width."""
    height = width * _ASPECT
    items = [_Item((card,), None, width, height) for card in scene.table]
    for build in scene.builds:
        spread = width + _overlap(width) * (len(build.cards) - 1)
        value, owner, size = _plaque(scene, build, width)
        plaque = min(text_width(value + owner, size, bold=True) + 16, max(2.5 * width, 96))
        items.append(_Item(build.cards, build, max(spread + 12, plaque), height + _PLAQUE))
    rows: list[list[_Item]] = [[]]
    for item in items:
        if rows[-1] and _row_width([*rows[-1], item]) > _TABLE_WIDTH:
            rows.append([])
        rows[-1].append(item)
    return rows


def _row_width(row: Sequence[_Item]) -> float:
    return sum(item.width + _GAP for item in row) - _GAP


def _table(scene: Scene) -> Iterator[Shape]:
    if not (scene.table or scene.builds):
        swept = scene.last is not None and scene.last.is_sweep
        words = "Sweep!" if swept else "The table is empty"
        if scene.is_over:
            words = scene.outcome
        ink = _GOLD if swept or scene.is_over else _MINT
        y = _TABLE_TOP + _TABLE_HEIGHT / 2 + 9
        yield Label(_CENTRE, y, fitted(words, 26, _TABLE_WIDTH, True), 26, ink, "middle", True)
        return
    for width in range(86, 10, -2):
        rows = _rows(scene, width)
        heights = [max(item.height for item in row) + _GAP for row in rows]
        if sum(heights) - _GAP <= _TABLE_HEIGHT and max(map(_row_width, rows)) <= _TABLE_WIDTH:
            break
    y = _TABLE_TOP + (_TABLE_HEIGHT - sum(heights) + _GAP) / 2
    for row, height in zip(rows, heights, strict=True):
        x = _CENTRE - _row_width(row) / 2
        for item in row:
            yield from _item(scene, item, x + item.width / 2, y, width)
            x += item.width + _GAP
        y += height


def _item(scene: Scene, item: _Item, centre: float, y: float, width: float) -> Iterator[Shape]:
    spread = width + _overlap(width) * (len(item.cards) - 1)
    height = width * _ASPECT
    left = centre - spread / 2
    if item.cards[0] in scene.marked:
        yield _halo(left, y, spread, height)
    for place, card in enumerate(item.cards):
        yield _card(card, left + _overlap(width) * place, y, width)
    if build := item.build:
        value, owner, size = _plaque(scene, build, width)
        room = item.width - 8 - text_width(value, size, bold=True)
        words = value + fitted(owner, size, room, bold=True)
        top = y + height + 5
        colour = SIDE_COLOURS[scene.seats[build.owner].side]
        yield Box(centre - item.width / 2, top, item.width, 21, 6, colour)
        yield Label(centre, top + 10.5 + 0.36 * size, words, size, _NIGHT, "middle", bold=True)


def _panel(scene: Scene) -> Iterator[Shape]:
    right = _PANEL + _PANEL_WIDTH
    yield Label(_PANEL, 38, "Game over" if scene.is_over else f"Round {scene.round}", 22, _WHITE)
    yield Label(right, 38, scene.goal, 14, _GREY, "end")
    y = 52
    for number in range(len(scene.sides)):
        yield Box(_PANEL, y, _PANEL_WIDTH, 1, 0, _RULE)
        yield from _total(scene, number, y)
        y += 20 * len(scene.seats) // len(scene.sides)
        yield from _pile(scene, number, y + 14)
        y += 56
    yield Box(_PANEL, y, _PANEL_WIDTH, 1, 0, _RULE)
    for note in scene.notes:
        y += 20
        yield Label(_PANEL, y + 2, fitted(note, 13, _PANEL_WIDTH), 13, _GOLD)
    if play := scene.coming or scene.last:
        yield from _move(scene, play, "This move" if scene.coming else "Last move", 474)


def _total(scene: Scene, number: int, y: float) -> Iterator[Shape]:
    total = str(scene.sides[number].total)
    room = _PANEL_WIDTH - 8 - text_width(total, 22, bold=True)
    for line, seat in enumerate(seat for seat in scene.seats if seat.side == number):
        name = fitted(seat.label, 15, room, bold=True)
        yield Label(_PANEL, y + 23 + 20 * line, name, 15, SIDE_COLOURS[number], bold=True)
    yield Label(_PANEL + _PANEL_WIDTH, y + 25, total, 22, _WHITE, "end", bold=True)


def _pile(scene: Scene, number: int, y: float) -> Iterator[Shape]:
    side = scene.sides[number]
    right = _PANEL + _PANEL_WIDTH
    if not side.cards:
        yield Box(_PANEL, y, 24, 34, 3, None, _RULE, 1.5)
    for layer in range(math.ceil(side.cards / 13)):
        yield _card(None, _PANEL + 2 * layer, y, 24)
    pile = f"{counted(side.cards, 'card')}, {counted(side.of_suit, scene.suit)}"
    points = counted(side.card_points, "point")
    yield Label(_PANEL + 38, y + 13, pile, 13, _GREY)
    yield Label(_PANEL + 38, y + 31, points, 13, _GREY)
    if side.sweeps:
        x = _PANEL + 50 + text_width(points, 13)
        yield disc(x, y + 26.5, 4, _GOLD)
        yield Label(x + 8, y + 31, counted(side.sweeps, "sweep"), 13, _GOLD)
    if scene.sheet:
        yield Label(right, y + 31, f"+{scene.sheet.points[number]}", 13, _GOLD, "end", bold=True)


def _move(scene: Scene, play: Play, title: str, y: float) -> Iterator[Shape]:
    move = play.move
    seat = scene.seats[play.seat]
    yield Box(_PANEL, y, _PANEL_WIDTH, 1, 0, _RULE)
    yield Label(_PANEL, y + 20, title, 13, _GREY)
    if play.is_sweep:
        yield Label(_PANEL + _PANEL_WIDTH, y + 20, "Sweep!", 13, _GOLD, "end", bold=True)
    yield _card(move.card, _PANEL, y + 30, 40)
    label = fitted(seat.label, 15, _PANEL_WIDTH - 50, bold=True)
    yield Label(_PANEL + 50, y + 52, label, 15, SIDE_COLOURS[seat.side], bold=True)
    yield Label(_PANEL + 50, y + 73, verb_of(move), 15, _WHITE)
    cards = move.table_cards
    shown = cards if len(cards) <= 9 else cards[:7]
    step = min(44.0, (_PANEL_WIDTH - 40) / max(len(cards[:9]) - 1, 1))
    for place, card in enumerate(shown):
        yield _card(card, _PANEL + step * place, y + 94, 40)
    if more := len(cards) - len(shown):
        yield Label(_PANEL + _PANEL_WIDTH, y + 128, f"+{more}", 15, _WHITE, "end")
