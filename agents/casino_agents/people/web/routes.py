"""The requests that the page may make, and the refusal of all others."""

import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from casino_agents.people.play.sitting import Sitting
from casino_agents.people.play.typed import moves_meant
from casino_agents.people.replay.page import replay_page
from casino_agents.people.replay.turns import Replay
from casino_agents.people.web.page import play_page
from casino_agents.people.web.room import Room
from casino_agents.people.web.state import choices, coming, state_of
from casino_agents.reports.text import printable, sentence
from casino_env import AgentError, CasinoError
from casino_env._support.checks import shown
from casino_env._support.reading import parse_json

__all__: list[str] = []

MOST_BYTES = 4096
_MOST_CHOICES = 8
_HOSTS = ["127.0.0.1", "localhost"]
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}

Answer = dict[str, Any]


def _on_turn(room: Room, *, persons: bool) -> Sitting:
    match = (sitting := room.seated()).match
    if match.game.is_over:
        raise CasinoError("the match is over")
    if (match.game.to_move == match.seat) != persons:
        raise CasinoError("it is not your turn" if persons else "it is your turn")
    return sitting


def _move(room: Room, move: object) -> Answer | None:
    sitting = _on_turn(room, persons=True)
    if not isinstance(move, str):
        raise CasinoError(f"a move is text, not {shown(move)}")
    meant = moves_meant(move, sitting.match.view)
    if len(meant) > 1:
        more = " For others, choose table cards too." * (len(meant) > _MOST_CHOICES)
        return {"choices": choices(f"Which of these?{more}", meant[:_MOST_CHOICES], {})}
    sitting.play(meant[0])
    return None


def _advance(room: Room) -> Answer:
    sitting = _on_turn(room, persons=False)
    shown_first = coming(sitting, move := sitting.match.agents_move())
    sitting.play(move)
    return {"coming": shown_first}


def _hint(room: Room) -> Answer:
    ranking = (sitting := _on_turn(room, persons=True)).hint()
    values = {move: ranking.written(move) for move in ranking.hinted}
    return {"choices": choices(ranking.heading(sitting.adviser.label), values, values)}


def _undo(room: Room) -> None:
    _on_turn(room, persons=True).undo()


# A request's fields are its deed's parameters, with the stamp in place of the room.
_DEEDS: dict[str, Callable[..., Answer | None]] = {
    "move": _move,
    "advance": _advance,
    "hint": _hint,
    "undo": _undo,
    "start": Room.start,
    "resume": Room.resume,
    "again": Room.play_again,
    "leave": Room.leave,
}


def _fields(deed: Callable[..., object]) -> dict[str, Any]:
    if not request.is_json:
        abort(415, "A request must be JSON.")
    names = ["stamp", *list(inspect.signature(deed).parameters)[1:]]
    try:
        fields = parse_json(request.get_data(as_text=True))
    except ValueError as error:
        abort(400, sentence(f"this is not JSON: {error}"))
    if not isinstance(fields, dict) or set(fields) != set(names):
        abort(400, f"This request takes an object with exactly these fields: {', '.join(names)}.")
    return fields


def _refuse_other_sites() -> None:
    """Another site's page may link here, and do no more."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    is_link = request.method == "GET" and request.path == "/"
    is_own = origin in (None, f"http://{request.host}") and site in (None, "none", "same-origin")
    if not (is_own or (is_link and origin is None)):
        abort(403, "Only this server's own page may ask it.")


def _refusal(error: Exception) -> tuple[Answer, int]:
    if isinstance(error, HTTPException):
        too_long = f"A request is at most {MOST_BYTES:,} bytes."
        return {"error": too_long if error.code == 413 else error.description}, error.code or 500
    if isinstance(error, AgentError):  # its message may name the agent's cards
        print(f"casino: error: {printable(str(error))}", file=sys.stderr)
        return {"error": "An agent has failed. The terminal says how."}, 500
    return {"error": sentence(str(error))}, 422


def _secured(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def make_app(room: Room, turn_taking: threading.Lock) -> Flask:
    """The server's application. It holds ``turn_taking`` while it uses the room."""
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=_HOSTS, MAX_CONTENT_LENGTH=MOST_BYTES)
    app.before_request(_refuse_other_sites)
    app.after_request(_secured)
    for kind in (HTTPException, CasinoError, AgentError):
        app.register_error_handler(kind, _refusal)
    app.add_url_rule("/", view_func=play_page)
    reviews: dict[str, str] = {}

    @app.get("/state")
    def state() -> Answer:
        with turn_taking:
            return {"state": state_of(room)}

    @app.get("/review")
    def review() -> str:
        with turn_taking:
            if not (match := room.seated().match).game.is_over:
                raise CasinoError("the review shows all hands, so it waits for the match's end")
            if room.stamp not in reviews:
                replay = Replay(match.record, names=match.labels)
                replay.review(room.seated().adviser, lambda *_: None)
                reviews.clear()
                reviews[room.stamp] = replay_page(replay, home="/")
            return reviews[room.stamp]

    @app.post(f"/<any({', '.join(_DEEDS)}):name>")
    def act(name: str) -> tuple[Answer, int]:
        fields = _fields(deed := _DEEDS[name])
        with turn_taking:
            if fields.pop("stamp") != room.stamp:
                return {"error": "The match had gone on meanwhile.", "state": state_of(room)}, 409
            return (deed(room, **fields) or {}) | {"state": state_of(room)}, 200

    return app
