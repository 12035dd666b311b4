"""Serving a room on loopback, until the command is stopped."""

import contextlib
import logging
import socket
import threading
import webbrowser
from contextlib import AbstractContextManager
from pathlib import Path

from werkzeug.serving import make_server

from casino_agents.ui.advice import Adviser
from casino_agents.ui.play.open_match import OpenMatch
from casino_agents.ui.web.address import LOOPBACK, Address, new_secret
from casino_agents.ui.web.room import Room
from casino_agents.ui.web.routes import make_app
from casino_env import CasinoError

_USUAL_PORT = 8052


def serve(
    first: AbstractContextManager[OpenMatch] | None,
    adviser: Adviser | None,
    *,
    resumed: Path | None,
    port: int | None,
    browse: bool,
) -> None:
    """Begin with the ``first`` match, or without one offer the choice of a game.

    If it goes on from a ``resumed`` file, the table keeps the address that it had.
    """
    remembered = Address.remembered_for(resumed) if resumed else None
    wanted = remembered or Address(_USUAL_PORT, new_secret())
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listening(port, wanted.port))
        address = Address(listener.getsockname()[1], wanted.secret)
        if port is None and address.port != wanted.port:
            # Whatever has taken the port hears the secret from a page that is still open.
            address = Address(address.port, new_secret())
        room = Room(adviser, address)
        stack.callback(room.close)
        if first is not None:
            room.begin(first)

        turn_taking = threading.Lock()
        stack.callback(_say_where_saved, room, turn_taking)
        # Other users can read a browser's command line, so it gets a ticket instead of the secret.
        ticket = new_secret() if browse else None
        app = make_app(room, turn_taking, ticket)
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line for each request
        server = make_server(LOOPBACK, address.port, app, threaded=True, fd=listener.fileno())
        print(f"The table is at {address.url} until you press Ctrl-C.", flush=True)
        if ticket:  # in a thread, since a browser that runs in the terminal would not return
            entrance = Address(address.port, ticket).url
            threading.Thread(target=webbrowser.open, args=[entrance], daemon=True).start()
        server.serve_forever()


def _say_where_saved(room: Room, turn_taking: threading.Lock) -> None:
    turn_taking.acquire()  # for good, so that no request changes the match after this
    if room.open_match is not None:
        words, command = room.open_match.save_and_describe(room.command)
        print(f"\n{words}\n  {command}")


def _listening(given: int | None, usual: int) -> socket.socket:
    """A socket on the port that was given, or else on the usual one or any that is free."""
    try:
        return socket.create_server((LOOPBACK, usual if given is None else given))
    except OSError as error:
        if given is None:
            return socket.create_server((LOOPBACK, 0))
        raise CasinoError(f"cannot use port {given}: {error.strerror}") from None
