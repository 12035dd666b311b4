"""The one page of ``casino play --web``. Its script asks for all that concerns a match."""

import functools
from importlib import resources

from casino_agents.people.table.cards import card_art
from casino_agents.people.table.felt import table_style
from casino_agents.people.web.lobby import lobby
from casino_agents.reports.page import Html, page, tag

__all__: list[str] = []

_PACES = {"Slow": 2200, "Normal": 1200, "Quick": 450, "No pauses": 0}  # ms that a card is shown
_KEYS = (
    "Tab or the arrow keys go from card to card, and Enter or Space chooses one. C captures,"
    " B builds, T trails, and Escape clears the choice. H gives a hint, U undoes, and R shows this."
)


@functools.cache
def play_page() -> str:
    files = resources.files(__package__)
    return page(
        "Casino",
        tag("noscript", tag("p", "Playing needs JavaScript.")),
        tag("p", id="trouble", role="alert"),
        lobby(),
        _match(),
        _ending(),
        _rules(),
        card_art(),
        kind="casino-play",
        version=1,
        style=table_style() + (files / "page.css").read_text("utf-8"),
        script=(files / "selection.js").read_text("utf-8") + (files / "page.js").read_text("utf-8"),
        is_served=True,
    )


def _button(words: str, name: str, key: str = "", **attributes: str) -> Html:
    shortcut = {"aria_keyshortcuts": key, "title": f"Key: {key}"} if key else {}
    return tag("button", words, id=name, type="button", **shortcut, **attributes)


def _match() -> Html:
    verbs = (
        _button("Capture", "takes", "C"),
        _button("Build", "builds", "B"),
        _button("Trail", "trails", "T"),
    )
    tools = (
        _button("Hint", "hint", "H"),
        _button("Undo", "undo", "U"),
        _button("Rules", "show-rules", "R"),
        _button("Result", "show-ending"),
        _button("Games", "leave"),
    )
    paces = (tag("option", name, value=str(pause)) for name, pause in _PACES.items())
    return tag(
        "main",
        tag("div", *tools, id="tools"),
        tag("div", id="table"),
        tag(
            "div",
            tag("p", id="status", role="status"),
            tag("div", id="choices", aria_live="polite"),
            tag("div", *verbs, id="verbs", role="group", aria_label="Make the move"),
            id="turn",
        ),
        tag(
            "aside",
            tag("h2", "Latest moves"),
            tag("ol", id="log"),
            tag("label", "Others' moves ", tag("select", *paces, id="pace")),
        ),
        id="match",
        hidden="",
    )


def _ending() -> Html:
    buttons = (
        _button("Next round", "next-round", class_="main"),
        _button("Review the match", "review", class_="main"),
        _button("Play again", "again"),
        _button("Close", "close-ending"),
    )
    parts = tag("div", id="sheet"), tag("footer", *buttons)
    return tag("dialog", *parts, id="ending", aria_labelledby="ending-title")


def _rules() -> Html:
    return tag(
        "dialog",
        tag("h2", "The rules of this match", id="rules-title", tabindex="-1", autofocus=""),
        tag("div", id="rulebook"),
        tag("p", tag("b", "Keys. "), _KEYS),
        tag("footer", _button("Close", "close-rules", class_="main")),
        id="rules",
        aria_labelledby="rules-title",
    )
