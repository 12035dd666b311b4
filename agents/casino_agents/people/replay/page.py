"""A replay as one HTML page. Every turn is written out, and the script only shows one of them."""

import itertools
from collections.abc import Iterator
from importlib import resources

from casino_agents.people.replay.turns import Replay, Turn
from casino_agents.people.table.cards import card_art, written
from casino_agents.people.table.felt import (
    felt,
    mover,
    round_end,
    score_sheet,
    side_class,
    table_style,
    told,
)
from casino_agents.reports.page import Html, breakable, page, table, tag

__all__: list[str] = []

FORMAT = "casino-replay"
_RANKED = 6
_BUTTONS = {
    "start": ("Start", "Home"),
    "back": ("Back", "Left arrow"),
    "play": ("Play", "Space"),
    "next": ("Next", "Right arrow"),
    "end": ("End", "End"),
}


def replay_page(replay: Replay, start: int = 1, home: str = "") -> str:
    """The whole document. It opens at the turn numbered ``start``, and may link to a ``home``."""
    pictures, notes, details = [], [], []
    for turn in replay.turns:
        state = {} if turn.number == start else {"hidden": ""}
        pictures.append(tag("div", felt(turn.scene), **state))
        notes.append(tag("section", *_note(replay, turn), **state))
        details.append(tag("section", *_details(turn), **state))
    sheets = [score_sheet(turn.scene.sheet) for turn in replay.turns if turn.scene.sheet]
    files = resources.files(__package__)
    back = [" ", tag("a", "Back to the table", href=home)] if home else []
    return page(
        replay.title,
        tag("p", breakable(replay.summary), *back, id="summary"),
        tag("noscript", tag("p", "Stepping through the game needs JavaScript.")),
        tag(
            "main",
            _controls(replay),
            tag("div", _timeline(replay), _legend(replay), id="course"),
            tag("div", *notes, id="notes", aria_live="polite"),
            tag("div", *pictures, id="pictures"),
            tag("aside", tag("div", *details, id="details"), _move_list(replay, start)),
        ),
        *_review(replay, start),
        *([tag("h2", "Score sheets"), tag("div", *sheets, id="sheets")] if sheets else []),
        card_art(),
        kind=FORMAT,
        version=1,
        style=table_style() + (files / "page.css").read_text("utf-8"),
        script=(files / "page.js").read_text("utf-8"),
    )


def _link(turn: Turn, *words: str, **attributes: str) -> Html:
    return tag("a", *words, href=f"#{turn.number}", **attributes)


def _unspoilt(replay: Replay, turn: Turn, start: int) -> dict[str, str]:
    """Where one seat looks on, the attributes that keep a move out of sight until its turn."""
    if replay.seat is None:
        return {}
    return {"data_from": str(turn.number)} | ({"hidden": ""} if start < turn.number else {})


def _controls(replay: Replay) -> Html:
    shown, keys = dict(_BUTTONS), "← → moves · Shift ← → rounds · Space plays"
    if replay.mistakes:
        shown["mistake"] = f"Next {replay.mark}", "M"
        keys += f" · M {replay.mark}s"
    buttons = (
        tag("button", words, id=name, title=key, type="button")
        for name, (words, key) in shown.items()
    )
    return tag("nav", *buttons, tag("small", keys))


def _timeline(replay: Replay) -> Html:
    """A bar for each turn, as tall as its move falls short of the adviser's best."""
    least = replay.unit.least_mistake if replay.unit else 1
    tallest = max(least, *(turn.gap or 0 for turn in replay.turns))
    rounds = []
    for number, turns in itertools.groupby(replay.turns, lambda turn: turn.scene.round):
        bars = [_bar(replay, turn, tallest) for turn in turns]
        name = tag("span", f"Round {number}")
        rounds.append(tag("div", name, *bars, class_="round", style=f"flex:{len(bars)}"))
    slider = {"aria_label": "Move", "aria_valuemin": "1", "aria_valuemax": str(len(replay.turns))}
    kind = "reviewed" if replay.adviser else "plain"
    return tag("div", *rounds, id="timeline", class_=kind, role="slider", tabindex="0", **slider)


def _bar(replay: Replay, turn: Turn, tallest: float) -> Html:
    if (play := turn.scene.coming) is None:
        return tag("i")
    kind = " mistake" if turn.is_mistake else " unvalued" if turn.is_ruled_out else ""
    return tag(
        "i",
        class_=side_class(turn.scene, play.seat) + kind,
        style=f"--gap:{0.4 if turn.is_ruled_out else (turn.gap or 0) / tallest:.3f}",
        title=f"{turn.number}. {turn.scene.seats[play.seat].label}"
        + (f": {play.move}" if replay.seat is None else ""),
    )


def _legend(replay: Replay) -> Html:
    scene = replay.turns[0].scene
    entries = [
        tag("li", tag("i", class_=f"side-{number}"), tag("bdi", breakable(side.label)))
        for number, side in enumerate(scene.sides)
    ]
    if replay.unit:
        entries.append(tag("li", "A bar's height is its move's gap to the best"))
    if replay.mistakes:
        entries.append(tag("li", tag("i", class_="dot"), replay.mark.capitalize()))
    if any(turn.is_ruled_out for turn in replay.turns):
        entries.append(tag("li", tag("i", class_="unvalued"), "No value given"))
    return tag("ul", *entries, id="legend", aria_label="The timeline's legend")


def _note(replay: Replay, turn: Turn) -> Iterator[Html]:
    """What a screen reader is told at each turn."""
    scene = turn.scene
    yield tag("h2", replay.place(turn))
    if scene.sheet:
        points = " to ".join(map(str, scene.sheet.points))
        yield tag("p", f"{scene.sheet.title} has ended, {points}.", class_="ended")
    if scene.coming:
        yield tag("p", told(scene, scene.coming))
    elif scene.is_over:
        yield tag("p", scene.heading)
    if turn.ranking:
        yield tag("p", turn.verdict(replay.adviser), class_="mistake" if turn.is_mistake else "")


def _details(turn: Turn) -> Iterator[Html]:
    if turn.scene.sheet:
        yield from round_end(turn.scene, turn.leftovers)
    if ranking := turn.ranking:
        rows = (
            tag(
                "tr",
                tag("td", str(ranking.place(move) or "")),
                tag(
                    "td", written(move), *([" ", tag("em", "played")] if move == turn.move else [])
                ),
                tag("td", ranking.written(move)),
                class_="played" if move == turn.move else "",
            )
            for move in turn.ranked(_RANKED)
        )
        caption = f"Ranked by {ranking.unit.meaning}" if ranking.unit else "Its choice"
        yield tag("table", tag("caption", caption), *rows, class_="ranking")


def _move_list(replay: Replay, start: int) -> Html:
    reachable = {"tabindex": "0", "role": "group", "aria_label": "All moves"}
    links = (
        _link(
            turn,
            tag("small", str(turn.number)),
            written(play.move),
            class_=side_class(turn.scene, play.seat) + " mistake" * turn.is_mistake,
            tabindex="-1",
            **_unspoilt(replay, turn, start),
        )
        for turn in replay.turns
        if (play := turn.scene.coming)
    )
    return tag("div", *links, id="moves", style=f"--mark:'{replay.mark}'", **reachable)


def _review(replay: Replay, start: int) -> Iterator[Html]:
    if not replay.adviser:
        return
    yield tag("h2", f"Review by {replay.adviser}")
    yield tag("ul", *(tag("li", breakable(finding)) for finding in replay.findings()))
    if replay.luck:
        yield tag("ul", *(tag("li", sentence) for sentence in replay.luck), id="luck")
    rows = [
        (
            _link(turn, f"Move {turn.number}"),
            mover(turn.scene, play.seat),
            tag("span", written(play.move), **_unspoilt(replay, turn, start)),
            tag("span", written(ranking.best), **_unspoilt(replay, turn, start)),
            ranking.unit.gap_form.format(turn.gap),
        )
        for turn in replay.mistakes
        if (play := turn.scene.coming) and (ranking := turn.ranking) and ranking.unit
    ]
    if rows and replay.unit:
        header = (replay.unit.worst.capitalize(), "By", "Played", "Best", "Gap")
        yield tag("div", table(header, rows), id="mistakes")
