"""Files of records, read a line at a time and written whole."""

import io
import json
import os
from collections.abc import Iterable, Iterator

from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.records.record import MAX_LINE, Record, check_length
from casino_env.support.checks import shown
from casino_env.support.files import replacing


def read_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Each record of the file at ``path`` in turn, holding one line in memory at a time.

    A bad line raises ``CasinoError`` when it is reached, with the file, the line and the cause.
    """
    found = False
    for number, line in _lines(_checked_path(path)):
        text = line.removesuffix("\n").lstrip("\ufeff")  # joined files may each begin with a mark
        try:
            check_length(text)
            if not text.strip():
                continue
            record = Record.from_json(text)
        except CasinoError as error:
            raise CasinoError(f"{path}, line {number}: {error}") from None
        found = True
        yield record
    if not found:
        raise CasinoError(f"{path} is empty: it holds no record")


def write_records(path: str | os.PathLike[str], games: Iterable[Game | Record]) -> int:
    """Write games or records to ``path``, whole or not at all. Give how many there were."""
    if isinstance(games, Game | Record):
        games = [games]
    if isinstance(games, str | bytes) or not isinstance(games, Iterable):
        raise CasinoError(f"write_records takes games or records, not {shown(games)}")
    count = 0
    with replacing(_checked_path(path)) as write:
        for game in games:
            record = game if isinstance(game, Record) else Record(game)
            write(record.to_json().encode() + b"\n")
            count += 1
        if not count:
            raise CasinoError(f"there is no game to write to {path}")
    return count


def _checked_path(path: object) -> str | os.PathLike[str]:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise CasinoError(f"a record file is named by a path, not by {shown(path)}")
    return path


def _lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines. One that is too long is given only as far as it takes to show that."""
    try:
        with (
            open(path, "rb") as raw,
            io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "surrogateescape") as text,
        ):
            yield from enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1)
    except OSError as error:
        raise CasinoError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise CasinoError(f"{path} begins as UTF-16 text, but is damaged or cut off") from None
