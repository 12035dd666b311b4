"""The requests that the page may make, and the refusal of all others."""

import inspect
import secrets
import sys
import threading
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, redirect, request
from werkzeug import Response as Redirection
from werkzeug.exceptions import HTTPException

from casino_agents.reports.rendering import render
from casino_agents.reports.text import printable, sentence
from casino_agents.ui.play.match import seat_labels
from casino_agents.ui.play.open_match import OpenMatch, adviser_for
from casino_agents.ui.replay import Replay
from casino_agents.ui.replay_files import replay_page
from casino_agents.ui.web.lessons import lesson
from casino_agents.ui.web.page import choices, coming, last_sheet, play_page, state_of
from casino_agents.ui.web.room import Room
from casino_env import PRESETS, AgentError, CasinoError, Rules
from casino_env.envs.text.typed import moves_meant
from casino_env.render.scene import with_card_names
from casino_env.support.checks import one_of, shown
from casino_env.support.reading import parse_json

MOST_BYTES = 4096
_MOST_CHOICES = 8
_HOSTS = ["127.0.0.1", "localhost"]
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Answer = dict[str, Any]


def _on_turn(room: Room, *, persons: bool) -> OpenMatch:
    """The open match, if it is the person's turn or, with ``persons`` false, an agent's."""
    open_match = room.current()
    match = open_match.match
    if match.game.is_over:
        raise CasinoError("the match is over")
    if (match.game.to_move == match.seat) != persons:
        raise CasinoError("it is not your turn" if persons else "it is your turn")
    return open_match


def _move(room: Room, move: object) -> Answer | None:
    open_match = _on_turn(room, persons=True)
    if not isinstance(move, str):
        raise CasinoError(f"a move is text, not {shown(move)}")
    try:
        meant = moves_meant(move, open_match.match.view)
    except CasinoError as error:
        raise CasinoError(with_card_names(str(error))) from None
    if len(meant) > 1:
        question = "Which of these?"
        if len(meant) > _MOST_CHOICES:
            question += " For others, choose table cards too."
        return {"choices": choices(question, dict.fromkeys(meant[:_MOST_CHOICES], ""))}
    open_match.play(meant[0])
    return None


def _advance(room: Room) -> Answer:
    open_match = _on_turn(room, persons=False)
    move = open_match.match.agents_move()
    shown_first = coming(open_match, move)
    open_match.play(move)
    return {"coming": shown_first}


def _hint(room: Room) -> Answer:
    open_match = _on_turn(room, persons=True)
    ranking = open_match.hint()
    values = {move: ranking.written(move) for move in ranking.hinted}
    return {"choices": choices(ranking.heading(open_match.adviser.label), values)}


def _undo(room: Room) -> None:
    _on_turn(room, persons=True).undo()


# A request's fields are its action's parameters, with the stamp in place of the room.
_ACTIONS: dict[str, Callable[..., Answer | None]] = {
    "move": _move,
    "advance": _advance,
    "hint": _hint,
    "undo": _undo,
    "start": Room.start,
    "resume": Room.resume,
    "again": Room.play_again,
    "leave": Room.leave,
}


def _fields(action: Callable[..., object]) -> dict[str, Any]:
    if not request.is_json:
        abort(415, "A request must be JSON.")
    body = request.get_data()
    if len(body) > MOST_BYTES:
        abort(413)
    try:
        fields = parse_json(body.decode())
    except ValueError as error:
        abort(400, sentence(f"this is not JSON: {error}"))
    names = ["stamp", *list(inspect.signature(action).parameters)[1:]]
    if not isinstance(fields, dict) or set(fields) != set(names):
        abort(400, f"This request takes an object with exactly these fields: {', '.join(names)}.")
    return fields


def _path_begins_with(secret: str) -> bool:
    return secrets.compare_digest(request.path.split("/")[1].encode(), secret.encode())


def _refuse_other_sites() -> None:
    """Another site's page may link here, and do no more."""
    origin = request.headers.get("Origin")
    site = request.headers.get("Sec-Fetch-Site")
    is_own = origin in (None, f"http://{request.host}") and site in (None, "none", "same-origin")
    is_link = origin is None and request.endpoint == "table.play_page"
    if not (is_own or is_link):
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


def make_app(room: Room, turn_taking: threading.Lock, ticket: str | None = None) -> Flask:
    """The server's application. It holds ``turn_taking`` while it uses the room.

    Every path begins with the secret of the room's address. The one exception is ``/<ticket>``,
    which leads there once.
    """
    app = Flask(__name__, static_folder=None)
    # Flask cuts a chunked body off at its limit, so one more byte tells that it was too long.
    app.config.update(TRUSTED_HOSTS=_HOSTS, MAX_CONTENT_LENGTH=MOST_BYTES + 1)
    home = f"/{room.address.secret}/"

    @app.before_request
    def admit() -> Redirection | None:
        nonlocal ticket
        if _path_begins_with(room.address.secret):
            _refuse_other_sites()
            return None
        if not (ticket and _path_begins_with(ticket)):
            abort(403, "Open the whole address that casino play --web has printed.")
        ticket = None
        return redirect(home)

    def refuse(error: Exception) -> tuple[Answer | str, int]:
        answer, status = _refusal(error)
        if request.accept_mimetypes.best_match(["application/json", "text/html"]) != "text/html":
            return answer, status  # to the page's script
        knows_secret = _path_begins_with(room.address.secret)
        return render("error.html", **answer, home=home if knows_secret else None), status

    app.after_request(_secured)
    for kind in (HTTPException, CasinoError, AgentError):
        app.register_error_handler(kind, refuse)
    app.register_blueprint(_table(room, turn_taking), url_prefix=home)
    return app


def _table(room: Room, turn_taking: threading.Lock) -> Blueprint:
    table = Blueprint("table", __name__)
    table.add_url_rule("/", view_func=play_page)
    latest_review: dict[str | None, str] = {}  # by file

    @table.get("/state")
    def state() -> Answer:
        with turn_taking:
            return {"state": state_of(room)}

    @table.get("/sheet")
    def sheet() -> Answer:
        with turn_taking:
            return {"sheet": last_sheet(room.current().match)}

    @table.get("/rules")
    def rules() -> Answer:
        """Those of the ``game`` and the ``players`` in the query, or else of the open match."""
        with turn_taking:
            if not request.args:
                return {"lesson": lesson(room.current().match.game.rules)}
            preset = one_of("game", request.args.get("game"), PRESETS)
            players = one_of("players", request.args.get("players"), ("2", "3", "4"))
            return {"lesson": lesson(Rules.preset(preset, players=int(players)))}

    @table.get("/review")
    def review() -> str:
        with turn_taking:
            file = request.args.get("match")
            if file not in latest_review:
                record = room.finished(file)
                replay = Replay(record, names=seat_labels(record.agents or ()))
                replay.review(adviser_for(record.rules, room.adviser), lambda *_: None)
                latest_review.clear()
                latest_review[file] = replay_page(replay, home="./")
            return latest_review[file]

    @table.post(f"/<any({', '.join(_ACTIONS)}):name>")
    def act(name: str) -> tuple[Answer, int]:
        action = _ACTIONS[name]
        fields = _fields(action)
        with turn_taking:
            if fields.pop("stamp") != room.stamp:
                return {"error": "The match had gone on meanwhile.", "state": state_of(room)}, 409
            answer = action(room, **fields) or {}
            return answer | {"state": state_of(room)}, 200

    return table
