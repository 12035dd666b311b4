"""HTML from the Jinja templates in ``casino_agents/templates``, where users' text stays text."""

import base64
import functools
import hashlib
import re
from collections.abc import Iterable
from typing import Any

import jinja2
from markupsafe import Markup

from casino_agents.reports.results import spread
from casino_agents.reports.text import printable, short_names
from casino_env import Card
from casino_env.cards import DECK
from casino_env.render import art
from casino_env.render.picture import SIDE_COLOURS
from casino_env.render.scene import card_name, rank_of, verb_of, with_card_names
from casino_env.render.svg import SvgWriter
from casino_env.rules.scoring import SUIT_NAMES
from casino_env.rules.words import counted

_LOADER = jinja2.PackageLoader("casino_agents")
_WORD_JOINTS = re.compile(r"(?<=[/\\_:,=.])(?=[^\W\d])")
_SPOKEN_RANKS = {"A": "ace", "J": "jack", "Q": "queen", "K": "king"}


def render(template: str, /, **values: object) -> str:
    """A whole page."""
    return _ENVIRONMENT.get_template(template).render(values)


def macros(template: str) -> Any:
    """A template's macros, as functions that give parts of a page."""
    return _ENVIRONMENT.get_template(template).module


def spoken(cards: Iterable[Card]) -> str:
    """Cards as a screen reader should say them."""
    return ", ".join(
        f"{_SPOKEN_RANKS.get(card.rank, rank_of(card))} of {SUIT_NAMES[card.suit]}s"
        for card in cards
    )


def _without_control_characters(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value


def _breakable(name: str) -> Markup:
    """A name that may wrap after the signs that join its words, as in a path or a spec."""
    return Markup("<wbr>").join(map(printable, _WORD_JOINTS.split(name)))


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _sha256(script: str) -> str:
    """A script's hash, as a content security policy names it."""
    return _base64(hashlib.sha256(script.encode()).digest())


def _source(*files: str) -> Markup:
    """Style sheets or scripts from the templates' folder, as they are."""
    return Markup("".join(_LOADER.get_source(_ENVIRONMENT, file)[0] for file in files))


@functools.cache
def _card_art() -> Markup:
    """An unseen element with the pictures of the whole deck, which a page's cards refer to.

    Each card has a plain face too, and the style sheet says which one shows.
    """
    svg = SvgWriter()
    svg.define("face-back", {"inline": art.back()})
    for card in DECK:
        faces = {"var(--pips)": art.face(card), "var(--plain)": art.small_face(card)}
        svg.define(f"face-{card}", faces)
    return Markup(svg.definitions())


_ENVIRONMENT = jinja2.Environment(
    loader=_LOADER,
    autoescape=True,
    finalize=_without_control_characters,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(
    base64=_base64,
    breakable=_breakable,
    card_name=card_name,
    counted=counted,
    number=format,
    sha256=_sha256,
    short_names=short_names,
    spoken=spoken,
    spread=spread,
    verb_of=verb_of,
    with_card_names=with_card_names,
)
_ENVIRONMENT.globals.update(
    CARD_HEIGHT=art.CARD_HEIGHT,
    CARD_WIDTH=art.CARD_WIDTH,
    SIDE_COLOURS=SIDE_COLOURS,
    card_art=_card_art,
    source=_source,
)
