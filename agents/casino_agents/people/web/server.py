"""Serving a room on loopback, until Ctrl-C."""

import contextlib
import logging
import socket
import threading
import webbrowser
from contextlib import AbstractContextManager

from werkzeug.serving import make_server

from casino_agents.people.advice import Adviser
from casino_agents.people.play.sitting import Sitting
from casino_agents.people.web.room import Room
from casino_agents.people.web.routes import make_app
from casino_agents.people.web.state import COMMAND
from casino_env import CasinoError

__all__: list[str] = []

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8052  # the same each time, so that an open page finds a restarted server


def serve(
    first: AbstractContextManager[Sitting] | None,
    adviser: Adviser | None,
    *,
    allow_pickle: bool,
    port: int | None,
    browse: bool,
) -> None:
    """Begin with the ``first`` sitting, or without one offer the choice of a game."""
    room, turn_taking = (
        Room(adviser, has_lobby=first is None, allow_pickle=allow_pickle),
        threading.Lock(),
    )
    with _listening(port) as listener, contextlib.closing(room):
        if first is not None:
            room.begin(first)
        port, app = listener.getsockname()[1], make_app(room, turn_taking)
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line for each request
        server = make_server(_LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        address = f"http://{_LOOPBACK}:{port}/"
        print(f"The table is at {address} until you press Ctrl-C.", flush=True)
        if browse:  # a browser that runs in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
        turn_taking.acquire()  # for good, so that no request changes the match after this
        if room.sitting is not None:
            print("\n{}\n  {}".format(*room.sitting.take_leave(COMMAND)))


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        raise CasinoError(f"cannot use port {port}: {error.strerror}") from None
