"""A room's application that notes every card in its answers that the person may not see."""

import re
import threading

import flask

from casino_agents.reports.rendering import spoken
from casino_agents.ui.web.address import Address
from casino_agents.ui.web.routes import make_app
from casino_env.cards import DECK
from casino_env.render.scene import SIGNS, leftovers_of, rank_of, scene_of

ADDRESS = Address(0, "s3cret")


def cards_named(text):
    """In any of the three ways in which a page names them."""
    words = set(re.findall(r"\b\w\w\b", text))
    return {
        card
        for card in DECK
        if str(card) in words or spoken([card]) in text or rank_of(card) + SIGNS[card.suit] in text
    }


def hidden_cards(match, shows_sheet=False):
    """The unseen cards, but for those that the end of the round before has just shown."""
    view = match.view
    hidden, rules = set(view.unseen), view.rules
    end = len(view.rounds) * ((len(rules.deck) - rules.table_size) // rules.players * rules.players)
    if end and not view.is_over and (shows_sheet or match.seat not in view.movers[end:]):
        before, after = match.view_before(end - 1), match.view_before(end)
        last, leftovers = view.history[end - 1], leftovers_of(before, after)
        hidden -= {last.card, *last.table_cards, *(leftovers.cards if leftovers else ())}
        hidden -= {card for cards in scene_of(after).sheet.primieras for card in cards}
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
        asked = flask.request.endpoint
        # The rules are the same for every deal, and a review is of a finished match.
        if room.open_match and asked not in ("table.play_page", "table.rules", "table.review"):
            text = flask.json.dumps(response.json, ensure_ascii=False) if response.is_json else text
            hidden = hidden_cards(room.open_match.match, shows_sheet=asked == "table.sheet")
            leaks.append(cards_named(text) & hidden)
        return response

    app.wsgi_app = in_turn
    return app, leaks
