"""A replay as one HTML page. Every turn is written out, and the script only shows one of them."""

import itertools
from collections.abc import Iterator
from importlib import resources

from casino_agents.people.replay.turns import Replay, Turn
from casino_agents.reports.page import Html, page, table, tag
from casino_env import Card, Move
from casino_env.render.picture import SIDE_COLOURS, picture
from casino_env.render.scene import SIGNS, Play, Sheet, rank_of, verb_of
from casino_env.render.svg import SvgWriter
from casino_env.render.text import describe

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


def replay_page(replay: Replay, start: int = 1) -> str:
    """The whole document. It opens at the turn numbered ``start``."""
    svg = SvgWriter()
    pictures, notes = [], []
    for turn in replay.turns:
        state = {} if turn.number == start else {"hidden": ""}
        drawn = Html(svg.picture(picture(turn.scene), describe(turn.scene)))
        pictures.append(tag("div", drawn, **state))
        notes.append(tag("section", *_note(replay, turn), **state))
    beside = tag("div", *notes, id="notes", **{"aria-live": "polite"}), _move_list(replay, start)
    sheets = [_sheet(turn.scene.sheet) for turn in replay.turns if turn.scene.sheet]
    files = resources.files(__package__)
    return page(
        replay.title,
        tag("p", replay.summary, id="summary"),
        tag("noscript", tag("p", "Stepping through the game needs JavaScript.")),
        _controls(replay),
        _timeline(replay),
        tag("main", tag("div", *pictures, id="pictures"), tag("aside", *beside)),
        *_review(replay, start),
        *([tag("h2", "Score sheets"), tag("div", *sheets, id="sheets")] if sheets else []),
        Html(svg.definitions()),
        kind=FORMAT,
        version=1,
        style=(files / "page.css").read_text("utf-8"),
        script=(files / "page.js").read_text("utf-8"),
    )


def _card(card: Card) -> Html:
    return tag(
        "b", rank_of(card) + SIGNS[card.suit], class_="red" if card.suit in "HD" else "black"
    )


def _move(move: Move) -> Html:
    taken = (part for card in move.table_cards for part in (" ", _card(card)))
    return tag("span", _card(move.card), f" {verb_of(move)}", *taken, class_="move")


def _colour(turn: Turn, play: Play) -> str:
    return f"--side:{SIDE_COLOURS[turn.scene.seats[play.seat].side]}"


def _mover(turn: Turn, play: Play) -> Html:
    return tag("bdi", turn.scene.seats[play.seat].label, class_="seat", style=_colour(turn, play))


def _link(turn: Turn, *words: str, **attributes: str) -> Html:
    return tag("a", *words, href=f"#{turn.number}", **attributes)


def _unspoilt(replay: Replay, turn: Turn, start: int) -> dict[str, str]:
    """Where one seat looks on, the attributes that keep a move out of sight until its turn."""
    if replay.seat is None:
        return {}
    return {"data-from": str(turn.number)} | ({"hidden": ""} if start < turn.number else {})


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
    slider = {"aria-label": "Move", "aria-valuemin": "1", "aria-valuemax": str(len(replay.turns))}
    kind = "reviewed" if replay.adviser else "plain"
    return tag("div", *rounds, id="timeline", class_=kind, role="slider", tabindex="0", **slider)


def _bar(replay: Replay, turn: Turn, tallest: float) -> Html:
    if (play := turn.scene.coming) is None:
        return tag("i")
    unvalued = turn.ranking is not None and turn.gap is None and not turn.agrees
    return tag(
        "i",
        class_="mistake" if turn.is_mistake else "unvalued" if unvalued else "",
        style=f"{_colour(turn, play)};--gap:{0.4 if unvalued else (turn.gap or 0) / tallest:.3f}",
        title=f"{turn.number}. {turn.scene.seats[play.seat].label}"
        + (f": {play.move}" if replay.seat is None else ""),
    )


def _note(replay: Replay, turn: Turn) -> Iterator[Html]:
    yield tag("h2", replay.place(turn))
    if play := turn.scene.coming:
        yield tag("p", _mover(turn, play), " ", _move(play.move), ", a sweep" * play.is_sweep)
    elif turn.scene.is_over and turn.scene.sheet:
        yield tag("p", turn.scene.heading)
        yield _sheet(turn.scene.sheet)
    if ranking := turn.ranking:
        kind = "verdict mistake" if turn.is_mistake else "verdict"
        yield tag("p", turn.verdict(replay.adviser), class_=kind)
        rows = (
            tag(
                "tr",
                tag("td", str(ranking.place(move) or "")),
                tag("td", _move(move), *([" ", tag("em", "played")] if move == turn.move else [])),
                tag("td", ranking.written(move)),
                class_="played" if move == turn.move else "",
            )
            for move in turn.ranked(_RANKED)
        )
        caption = f"Ranked by {ranking.unit.meaning}" if ranking.unit else "Its choice"
        yield tag("table", tag("caption", caption), *rows, class_="ranking")


def _move_list(replay: Replay, start: int) -> Html:
    links = (
        _link(
            turn,
            tag("small", str(turn.number)),
            _move(play.move),
            class_="mistake" if turn.is_mistake else "",
            style=_colour(turn, play),
            tabindex="-1",
            **_unspoilt(replay, turn, start),
        )
        for turn in replay.turns
        if (play := turn.scene.coming)
    )
    return tag("div", *links, id="moves", style=f"--mark:'{replay.mark}'")


def _review(replay: Replay, start: int) -> Iterator[Html]:
    if not replay.adviser:
        return
    yield tag("h2", f"Review by {replay.adviser}")
    yield tag("ul", *(tag("li", finding) for finding in replay.findings()))
    rows = [
        (
            _link(turn, f"Move {turn.number}"),
            _mover(turn, play),
            tag("span", _move(play.move), **_unspoilt(replay, turn, start)),
            tag("span", _move(ranking.best), **_unspoilt(replay, turn, start)),
            ranking.unit.gap_form.format(turn.gap),
        )
        for turn in replay.mistakes
        if (play := turn.scene.coming) and (ranking := turn.ranking) and ranking.unit
    ]
    if rows and replay.unit:
        header = (replay.unit.worst.capitalize(), "By", "Played", "Best", "Gap")
        yield tag("div", table(header, rows), id="mistakes")


def _sheet(sheet: Sheet) -> Html:
    return table((sheet.title, *sheet.sides), sheet.rows)
