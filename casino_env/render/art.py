"""The deck's art: suits, pips, courts and the back."""

import functools
from collections.abc import Iterator

from casino_env.cards import Card
from casino_env.render.shapes import Box, Drawing, Label, Point, Polygon, Shape, Stamp, disc

CARD_WIDTH = 100
CARD_HEIGHT = 140
CORNER = 8

_PAPER = "#fffdf7"
_EDGE = "#8d897d"
_BLACK = "#1b1d24"
_RED = "#c8202f"
_GOLD = "#e0a92e"
_BLUE = "#27488c"
_SKIN = "#f6d9b8"
_TINT = "#f8efd4"
_SILVER = "#aeb2ba"

# The right half of each suit in a square of 100: a start, then three points for each curve.
_HALVES: dict[str, tuple[Point, ...]] = {
    "S": (
        (50, 0),
        (62, 22),
        (94, 38),
        (94, 61),
        (94, 83),
        (65, 89),
        (54, 71),
        (55, 85),
        (59, 93),
        (68, 100),
        (60, 100),
        (55, 100),
        (50, 100),
    ),
    "H": (
        (50, 25),
        (57, -4),
        (96, -2),
        (96, 30),
        (96, 55),
        (63, 73),
        (50, 99),
    ),
    "D": (
        (50, 0),
        (61, 19),
        (75, 36),
        (90, 50),
        (75, 64),
        (61, 81),
        (50, 100),
    ),
    "C": (
        (50, 1),
        (72, 1),
        (79, 27),
        (62, 42),
        (80, 31),
        (98, 42),
        (98, 59),
        (98, 83),
        (65, 89),
        (54, 66),
        (54, 83),
        (59, 93),
        (68, 100),
        (60, 100),
        (55, 100),
        (50, 100),
    ),
}

# Each numeral's pips: the heights of the pairs, and of those in the middle, from 0 to 1.
_PIPS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "2": ((), (0, 1)),
    "3": ((), (0, 1 / 2, 1)),
    "4": ((0, 1), ()),
    "5": ((0, 1), (1 / 2,)),
    "6": ((0, 1 / 2, 1), ()),
    "7": ((0, 1 / 2, 1), (1 / 4,)),
    "8": ((0, 1 / 2, 1), (1 / 4, 3 / 4)),
    "9": ((0, 1 / 3, 2 / 3, 1), (1 / 2,)),
    "T": ((0, 1 / 3, 2 / 3, 1), (1 / 6, 5 / 6)),
}
_PIP_SIZES = {0: 24, 2: 20, 3: 20, 4: 17}  # by the number of pairs

_BLANK = Box(0, 0, CARD_WIDTH, CARD_HEIGHT, CORNER, _PAPER, _EDGE, 1.2)


@functools.cache
def face(card: Card) -> Drawing:
    """A card with its pips or its court figure, and an index in two corners."""
    index = _index(card)
    corners = Stamp(index, 1, 3), Stamp(index, 99 - index.width, 137 - index.height, turned=True)
    if card.rank == "A":
        middle: list[Shape] = [_pip(card.suit, 50, 70, 50)]
    else:
        middle = list(_pips(card) if card.rank in _PIPS else _court(card))
    return Drawing(f"card-{card}", CARD_WIDTH, CARD_HEIGHT, (_BLANK, *middle, *corners))


@functools.cache
def small_face(card: Card) -> Drawing:
    """A card with one large index and suit, for sizes at which pips would be specks."""
    shapes = _BLANK, Stamp(_index(card), 2, 3, 1.9), _pip(card.suit, 66, 104, 52)
    return Drawing(f"small-{card}", CARD_WIDTH, CARD_HEIGHT, shapes)


@functools.cache
def back() -> Drawing:
    lattice = (
        Stamp(_suit("D", "#6f8fcf" if (row + column) % 2 else "#3c5fa8"), x, y, 0.17)
        for row, y in enumerate(range(14, 120, 16))
        for column, x in enumerate(range(12, 80, 15))
    )
    medal = disc(50, 70, 20, _GOLD), disc(50, 70, 17, _BLUE), Stamp(_suit("S", _GOLD), 39, 58, 0.22)
    shapes: tuple[Shape, ...] = _BLANK, Box(6, 6, 88, 128, 4, _BLUE), *lattice, *medal
    return Drawing("card-back", CARD_WIDTH, CARD_HEIGHT, shapes)


def _ink(suit: str) -> str:
    return _RED if suit in "HD" else _BLACK


def _traced(path: tuple[Point, ...]) -> Iterator[Point]:
    """Points along a chain of cubic Bézier curves."""
    yield path[0]
    for start in range(0, len(path) - 1, 3):
        for t in (step / 10 for step in range(1, 11)):
            weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            pulls = list(zip(weights, path[start : start + 4], strict=True))
            yield (
                sum(weight * x for weight, (x, _) in pulls),
                sum(weight * y for weight, (_, y) in pulls),
            )


def _mirrored(half: tuple[Point, ...], width: float, fill: str) -> Polygon:
    return Polygon((*half, *((width - x, y) for x, y in reversed(half))), fill)


@functools.cache
def _suit(suit: str, ink: str) -> Drawing:
    outline = _mirrored(tuple(_traced(_HALVES[suit])), 100, ink)
    return Drawing(f"suit-{suit}-{ink[1:]}", 100, 100, (outline,))


def _pip(suit: str, x: float, y: float, size: float, turned: bool = False) -> Stamp:
    return Stamp(_suit(suit, _ink(suit)), x - size / 2, y - size / 2, size / 100, turned)


@functools.cache
def _index(card: Card) -> Drawing:
    ink = _ink(card.suit)
    if card.rank == "T":  # set tight, to be no wider than the other ranks
        digits = (7.5, "1"), (18.5, "0")
        rank = [Label(x, 19.5, digit, 19, ink, "middle", True) for x, digit in digits]
    else:
        rank = [Label(12.5, 20, card.rank, 22, ink, "middle", True)]
    return Drawing(f"index-{card}", 26, 42, (*rank, _pip(card.suit, 12.5, 33, 15)))


def _pips(card: Card) -> Iterator[Stamp]:
    pairs, singles = _PIPS[card.rank]
    size = _PIP_SIZES[len(pairs)]
    for x, heights in ((35, pairs), (65, pairs), (50, singles)):
        for height in heights:
            yield _pip(card.suit, x, 27 + 86 * height, size, height > 1 / 2)


def _court(card: Card) -> list[Shape]:
    figure = _figure(card)
    return [
        Box(25, 16, 50, 108, 3, _TINT),
        Stamp(figure, 25, 16),
        Stamp(figure, 25, 70, turned=True),
        Box(25, 68.5, 50, 3, 0, _GOLD),
        Box(25, 16, 50, 108, 3, None, _ink(card.suit), 1.2),
    ]


def _figure(card: Card) -> Drawing:
    """The upper half of a court card."""
    robe, trim = (_RED, _BLUE) if card.suit in "HD" else (_BLUE, _RED)

    def both(fill: str, *half: Point) -> Polygon:
        return _mirrored(half, 50, fill)

    hair = {
        "J": Box(14, 15, 22, 16, 6, "#7a4a21"),
        "Q": Box(12, 12, 26, 30, 11, "#9a5a1e"),
        "K": Box(13, 14, 24, 20, 7, _SILVER),
    }[card.rank]
    body: list[Shape] = [
        both(robe, *_traced(((25, 35), (38, 35), (47, 40), (48, 54))), (25, 54)),
        both(_GOLD, (25, 35), (35, 36), (31, 54), (25, 54)),
        both(trim, (25, 35), (32, 35), (28.5, 54), (25, 54)),
        Stamp(_suit(card.suit, _PAPER), 7, 44, 0.08),
        Stamp(_suit(card.suit, _PAPER), 35, 44, 0.08),
    ]
    head: list[Shape] = [
        both(_SKIN, (25, 30), (28.5, 30), (29, 36), (25, 41)),
        Box(17, 14, 16, 20, 8, _SKIN),
        disc(21.5, 23, 1.1, _BLACK),
        disc(28.5, 23, 1.1, _BLACK),
    ]
    regalia: dict[str, list[Shape]] = {
        "J": [
            Polygon((*_traced(((30, 13), (31, 5), (38, 2), (46, 3))), (40, 9)), _GOLD),
            Box(12, 9, 26, 9, 4.5, trim),
            Box(15, 16, 20, 2.5, 1, _GOLD),
        ],
        "Q": [
            both(_GOLD, (25, 6), (28, 12), (34, 9), (33, 17), (25, 16)),
            *(disc(x, y, 1.8, trim) for x, y in ((16, 8.5), (25, 5.5), (34, 8.5))),
        ],
        "K": [
            both(_SILVER, (25, 26.5), (30, 27), (33, 24), (32, 34), (25, 43)),
            both(_GOLD, (25, 3), (29, 10), (37, 4), (35, 18), (25, 18)),
            *(disc(x, 14.5, 1.5, trim) for x in (19, 25, 31)),
        ],
    }
    mouth = Box(22.5, 28.5, 5, 1.5, 0.7, _RED)
    return Drawing(f"figure-{card}", 50, 54, (hair, *body, *head, *regalia[card.rank], mouth))
