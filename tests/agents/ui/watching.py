"""A room's application that notes every card in its answers that the person may not see."""

import re
import threading

import flask
from markupsafe import escape

from casino_agents.reports.rendering import spoken
from casino_agents.ui.web.address import Address
from casino_agents.ui.web.page import play_page
from casino_agents.ui.web.routes import make_app
from casino_env.cards import DECK
from casino_env.render.scene import SIGNS, leftovers_of, rank_of
from casino_env.rules.words import rulebook

ADDRESS = Address(0, "s3cret")


def cards_named(text):
    """In any of the three ways in which a page names them."""
    words = set(re.findall(r"\b\w\w\b", text))
    return {
        card
        for card in DECK
        if str(card) in words or spoken([card]) in text or rank_of(card) + SIGNS[card.suit] in text
    }


def hidden_cards(match):
    """The unseen cards, but for those that the end of the round before has just shown."""
    view = match.view
    hidden, rules = set(view.unseen), view.rules
    end = len(view.rounds) * ((len(rules.deck) - rules.table_size) // rules.players * rules.players)
    if end and not view.is_over and match.seat not in view.movers[end:]:
        before, last = match.view_before(end - 1), view.history[end - 1]
        leftovers = leftovers_of(before, match.view_before(end))
        hidden -= {last.card, *last.table_cards, *(leftovers.cards if leftovers else ())}
    return hidden


def watched_app(room):
    """Gives the application, and a list with the hidden cards of each answer about a match."""
    app, leaks = make_app(room, threading.Lock()), []
    one_at_a_time, answer = threading.Lock(), app.wsgi_app

    def in_turn(environ, start_response):
        with one_at_a_time:  # so that the match is still as it was when the answer was made
            return list(answer(environ, start_response))

    @app.after_request
    def watch(response):
        text = response.get_data(as_text=True)
        if room.open_match and text != play_page():
            text = flask.json.dumps(response.json, ensure_ascii=False) if response.is_json else text
            for _, paragraph in rulebook(
                room.open_match.match.game.rules
            ):  # it names cards that score
                text = text.replace(escape(paragraph), "")
            leaks.append(cards_named(text) & hidden_cards(room.open_match.match))
        return response

    app.wsgi_app = in_turn
    return app, leaks
