"""Cards and moves as HTML."""

import functools
from collections.abc import Iterable, Sequence

from casino_agents.reports.page import Html, tag
from casino_env import Card, Move
from casino_env._definition.categories import SUIT_NAMES
from casino_env.cards import DECK
from casino_env.render import art
from casino_env.render.scene import SIGNS, rank_of, verb_of
from casino_env.render.svg import SvgWriter

__all__: list[str] = []

_RANKS = {"A": "ace", "J": "jack", "Q": "queen", "K": "king"}


@functools.cache
def card_art() -> Html:
    """An unseen element with the whole deck, which :func:`face` needs on its page.

    Each card has a plain face too, and the style sheet says which one shows.
    """
    svg = SvgWriter()
    svg.define("face-back", {"inline": art.back()})
    for card in DECK:
        faces = {"var(--pips)": art.face(card), "var(--plain)": art.small_face(card)}
        svg.define(f"face-{card}", faces)
    return Html(svg.definitions())


def face(card: Card | None) -> Html:
    """A card's picture, or its back."""
    name = "back" if card is None else card
    return Html(
        f'<svg viewBox="0 0 {art.CARD_WIDTH} {art.CARD_HEIGHT}"><use href="#face-{name}"/></svg>'
    )


def spoken(cards: Iterable[Card]) -> str:
    """Cards as a screen reader should say them."""
    names = (f"{_RANKS.get(c.rank, rank_of(c))} of {SUIT_NAMES[c.suit]}s" for c in cards)
    return ", ".join(names)


def card_row(cards: Sequence[Card]) -> Html:
    """Pictures side by side."""
    return tag("div", *map(face, cards), class_="row", role="img", aria_label=spoken(cards))


def written(move: Move) -> Html:
    """A move in a line of text."""
    taken = (part for card in move.table_cards for part in (" ", _name(card)))
    return tag("span", _name(move.card), f" {verb_of(move)}", *taken, class_="move")


def _name(card: Card) -> Html:
    colour = {"class_": "red"} if card.suit in "HD" else {}
    return tag("b", rank_of(card) + SIGNS[card.suit], **colour)
