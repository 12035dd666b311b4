"""The address of a table in the browser, whose secret keeps the machine's other users out."""

import contextlib
import hashlib
import os
import secrets
from pathlib import Path
from typing import NamedTuple

import typer

from casino_env.support.files import write_file

LOOPBACK = "127.0.0.1"


def new_secret() -> str:
    return secrets.token_hex(16)


class Address(NamedTuple):
    """Where a page finds its server. A resumed match gets the same, so an open page goes on.

    Users share saved matches and their folders, so it is remembered among the user's own settings.
    """

    port: int
    secret: str

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self.secret}/"

    @classmethod
    def remembered_for(cls, match: Path) -> "Address | None":
        """The address at which this user last played a match's file, if they did."""
        try:
            port, secret = _note_on(match).read_text("ascii").split()
            return cls(int(port), secret)
        except (OSError, ValueError):
            return None

    def remember_for(self, match: Path) -> None:
        note = _note_on(match)
        # Without a home to write in, a resumed match merely gets a new address.
        with contextlib.suppress(OSError):
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_file(note, f"{self.port} {self.secret}\n")


def _note_on(match: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(match))).hexdigest()
    return Path(typer.get_app_dir("casino-env"), "addresses", name)
