"""A scene as HTML: the standing, the hands and the table, and a round's end."""

from collections.abc import Iterator, Sequence
from importlib import resources

from casino_agents.people.table.cards import card_row, face, spoken, written
from casino_agents.reports.page import Html, breakable, table, tag
from casino_env import Card
from casino_env.cards import format_cards
from casino_env.render.picture import SIDE_COLOURS
from casino_env.render.scene import Leftovers, Play, Scene, Seat, Sheet, Side, Stack, counted

__all__: list[str] = []

_ROOMY = 10  # table cards, beyond which they are drawn smaller
_LONG_HAND = 6


def table_style() -> str:
    """The style sheet that goes with this module's HTML."""
    colours = (
        f".side-{side} {{ --side: {colour}; }}\n" for side, colour in enumerate(SIDE_COLOURS)
    )
    return "".join(colours) + (resources.files(__package__) / "felt.css").read_text("utf-8")


def felt(scene: Scene, *, to_pick: bool = False) -> Html:
    """The whole table. With ``to_pick``, the near hand and the table cards are buttons."""
    *far, near = range(scene.near + 1 - len(scene.seats), scene.near + 1)
    others = (_seat(scene, seat % len(scene.seats), to_pick=False) for seat in far)
    facts = " · ".join((scene.heading, *scene.notes))
    return tag(
        "div",
        tag("div", *(_side(scene, *each) for each in enumerate(scene.sides)), class_="standing"),
        tag("div", *others, class_="far"),
        _middle(scene, to_pick),
        tag("div", _seat(scene, near, to_pick), class_="near"),
        tag("p", facts, class_="facts"),
        class_="felt",
    )


def side_class(scene: Scene, seat: int) -> str:
    """The class that gives an element the colour of a seat's side, as ``--side``."""
    return f"side-{scene.seats[seat].side}"


def mover(scene: Scene, seat: int) -> Html:
    return tag("bdi", breakable(scene.seats[seat].label), class_=f"who {side_class(scene, seat)}")


def told(scene: Scene, play: Play) -> Html:
    """Who made a move, and the move."""
    return tag(
        "span", mover(scene, play.seat), " ", written(play.move), ", a sweep" * play.is_sweep
    )


def score_sheet(sheet: Sheet) -> Html:
    return tag("div", table((sheet.title, *sheet.sides), sheet.rows, stacks=False), class_="sheet")


def round_end(scene: Scene, leftovers: Leftovers | None) -> Iterator[Html]:
    """The leftovers and the score sheet, for a scene in which a round has just ended."""
    assert scene.sheet is not None
    if leftovers:
        yield tag("p", f"Leftovers to {scene.sides[leftovers.side].label}:")
        yield card_row(leftovers.cards)
    yield score_sheet(scene.sheet)


def _side(scene: Scene, number: int, side: Side) -> Html:
    pile = [
        counted(side.cards, "card"),
        counted(side.of_suit, scene.suit),
        counted(side.card_points, "point"),
        *[counted(side.sweeps, "sweep")] * bool(side.sweeps),
    ]
    parts = (part for text in pile for part in (tag("span", text), " "))
    return tag(
        "div",
        tag("bdi", breakable(side.label)),
        tag("b", str(side.total), title="Total"),
        tag("small", *parts),
        class_=f"side-{number}",
    )


def _hand(scene: Scene, number: int) -> Sequence[Card | None]:
    """A seat's cards. One that it is about to play is face up."""
    hand, play = scene.seats[number].hand, scene.coming
    if play is None or play.seat != number or play.move.card in hand:
        return hand
    return (*hand[1:], play.move.card)


def _seat(scene: Scene, number: int, to_pick: bool) -> Html:
    seat: Seat = scene.seats[number]
    hand = _hand(scene, number)
    cards = (face(None) if card is None else _item(scene, [card], to_pick) for card in hand)
    name = tag("bdi", breakable(seat.label), class_="who to-move" if seat.is_to_move else "who")
    about = f"{seat.label}: {counted(len(hand), 'card')}{', to move' * seat.is_to_move}"
    kind = "hand long" if len(hand) > _LONG_HAND else "hand"
    return tag(
        "div",
        name,
        tag("div", *cards, class_=kind, role="group", aria_label=about),
        class_=f"seat side-{seat.side}",
    )


def _middle(scene: Scene, to_pick: bool) -> Html:
    items = [_item(scene, [card], to_pick) for card in scene.table]
    items += (_item(scene, build.cards, to_pick, build) for build in scene.builds)
    if not items:
        swept = scene.last is not None and scene.last.is_sweep
        words = scene.outcome if scene.is_over else "Sweep!" if swept else "The table is empty"
        items = [tag("p", words, class_="news" if swept or scene.is_over else "")]
    count = len(scene.table) + sum(len(build.cards) for build in scene.builds)
    kind = "middle crowded" if count > _ROOMY else "middle"
    return tag("div", *items, class_=kind, role="group", aria_label="The table")


def _item(scene: Scene, cards: Sequence[Card], to_pick: bool, build: Stack | None = None) -> Html:
    """A card, or a build with its plaque."""
    parts, name = list(map(face, cards)), spoken(cards)
    kind = "card marked" if cards[0] in scene.marked else "card"
    if build:
        owner, groups = scene.seats[build.owner].label, f" ×{build.groups}" * (build.groups > 1)
        plaque = tag("span", f"{build.value}{groups} · ", tag("bdi", breakable(owner)))
        parts = [tag("span", *parts), plaque]
        name = f"build of {build.value}, owned by {owner}: {name}"
        kind += f" build {side_class(scene, build.owner)}"
    if not to_pick:
        return tag("span", *parts, class_=kind, role="img", aria_label=name)
    state = {"data_cards": format_cards(cards), "aria_pressed": "false"}
    return tag("button", *parts, class_=kind, type="button", aria_label=name, **state)
