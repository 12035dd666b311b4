"""One recorded match."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from casino_env.cards import Card, format_cards
from casino_env.engine.packing import unpack
from casino_env.errors import CasinoError, NeedsUpgrade
from casino_env.game import Game
from casino_env.moves import Move
from casino_env.records.replaying import dealt, replayed
from casino_env.rules import Rules
from casino_env.support.checks import flag, integer, listed, listed_exactly, shown
from casino_env.support.reading import parse_shallow

_FORMAT = "casino-record"
RECORD_VERSION = 1
"""The version of the format that is written, and the newest that is read."""
MAX_LINE = 2**24
"""The most characters in a line. A round takes about a thousand."""
_UNCLOSED_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+')


class Assistance(NamedTuple):
    """How often the person in a match asked for a hint, and took a move back."""

    hints: int = 0
    undos: int = 0


class Record:
    """A match from its first deal, finished or not, and who played it.

    Make one with :meth:`from_game` or :meth:`from_json`. It never changes.
    """

    __slots__ = ("_agents", "_assistance", "_game")

    def __init__(
        self, game: Game, agents: Sequence[str] | None = None, assistance: Assistance | None = None
    ) -> None:
        if not isinstance(game, Game):
            raise CasinoError(f"a record is made from a Game, not from {shown(game)}")
        if not game._dealt_from_start:
            raise CasinoError("this game began from a position, but a record begins at the deal")
        if game.rules.rounds is not None and game._rounds_begun > game.rules.rounds:
            raise CasinoError("this game's rules were changed during it, so it cannot be recorded")
        self._game = game.copy()
        self._agents = None if agents is None else _names(agents, game.rules.players)
        self._assistance = None if assistance is None else _counts(assistance)

    @classmethod
    def from_game(cls, game: Game, agents: Sequence[str] | None = None) -> "Record":
        """The record of a game as it stands. ``agents`` has a name for each seat.

        A game from ``from_position`` has no first deck, and is refused.
        """
        return cls(game, agents)

    @classmethod
    def from_json(cls, line: str) -> "Record":
        """Read one line, and check every move and the result by playing the match again."""
        fields = _parse_line(line)
        rules, leader, decks, moves, result = _required(
            "the record", fields, "rules", "leader", "decks", "moves", "result"
        )
        game = replayed(rules, leader, decks, moves)
        _check_result(game, result)
        assistance = fields.get("assistance")
        if assistance is not None:
            assistance = Assistance(*_required("assistance", assistance, *Assistance._fields))
        return cls(game, fields.get("agents"), assistance)

    def to_json(self) -> str:
        """The record as one line of ASCII, without its line end."""
        game = self._game
        fields = {
            "format": _FORMAT,
            "version": RECORD_VERSION,
            "rules": _rules_fields(game.rules),
            "agents": self._agents,
            **({} if self.assistance is None else {"assistance": self.assistance._asdict()}),
            "leader": self.leader,
            "decks": list(map(format_cards, game.decks)),
            "moves": list(map(_notation, game._past.moves)),
            "result": _result(game),
        }
        line = json.dumps(fields, separators=(",", ":"))
        check_length(line)
        return line

    @property
    def game(self) -> Game:
        """A new game, after the last move. Any later rounds are shuffled from seed 0."""
        return self._game.copy()

    def start(self) -> Game:
        """A new game with the record's decks, before the first move."""
        return dealt(self.rules, self.leader, self.decks)

    @property
    def rules(self) -> Rules:
        """The rules played."""
        return self._game.rules

    @property
    def agents(self) -> tuple[str, ...] | None:
        """The name of each seat's agent, if they were given."""
        return self._agents

    @property
    def assistance(self) -> Assistance | None:
        """A person's hints and undos, if they were counted."""
        return getattr(self, "_assistance", None)  # the first release's pickles lack it

    @property
    def leader(self) -> int:
        """The seat that led the first round."""
        movers = self._game._past.movers
        return movers[0] if movers else self._game.leader

    @property
    def decks(self) -> tuple[tuple[Card, ...], ...]:
        """The deck of each round begun, top card first."""
        return self._game.decks

    @property
    def moves(self) -> tuple[Move, ...]:
        """Every move, in order."""
        return self._game.history

    @property
    def finished(self) -> bool:
        """Whether the match was played to its end."""
        return self._game.is_over

    @property
    def scores(self) -> tuple[int, ...]:
        """The totals from finished rounds, by side."""
        return self._game.scores

    @property
    def winner(self) -> int | None:
        """The side that won; ``None`` for a tie or an unfinished match."""
        return self._game.winner

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __repr__(self) -> str:
        moves = len(self._game._past.moves)
        unfinished = "" if self.finished else ", unfinished"
        return f"<Record of {self.rules}: {moves} moves{unfinished}, scores {self.scores}>"


def _names(agents: object, players: int) -> tuple[str, ...]:
    names = listed_exactly("agents", agents, players)
    if not all(isinstance(name, str) for name in names):
        raise CasinoError(f"agents must be names, one for each seat, not {shown(agents)}")
    return tuple(names)


def _counts(assistance: object) -> Assistance:
    counts = zip(Assistance._fields, listed_exactly("assistance", assistance, 2), strict=True)
    return Assistance(*(integer(name, count, 0) for name, count in counts))


def _result(game: Game) -> dict[str, Any]:
    return {"finished": game.is_over, "scores": list(game.scores), "winner": game.winner}


def _check_result(game: Game, result: object) -> None:
    finished, scores, winner = _required("the result", result, "finished", "scores", "winner")
    stated = {
        "finished": flag("finished", finished),
        "scores": [integer("a score", score, 0) for score in listed("scores", scores)],
        "winner": None if winner is None else integer("the winner", winner, 0),
    }
    for name, played in _result(game).items():
        if stated[name] != played:
            raise CasinoError(
                f"the result has {name} {json.dumps(stated[name])[:80]},"
                f" but the moves give {json.dumps(played)}"
            )


_rules_fields = functools.lru_cache(maxsize=64)(Rules.to_dict)


@functools.lru_cache(maxsize=2**15)
def _notation(code: int) -> str:
    return str(unpack(code))


def check_length(line: str) -> None:
    if len(line) > MAX_LINE:
        raise CasinoError(f"a record is at most {MAX_LINE:,} characters long, and this is longer")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CasinoError(f"the field {shown(name)} is given twice")
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _parse_line(line: str) -> dict[str, Any]:
    """The fields of a line that is a record of a version that we read."""
    if not isinstance(line, str):
        raise CasinoError(f"a record is a line of text, not {shown(line)}")
    check_length(line)
    try:
        is_text = b"\0" not in line.encode()
    except UnicodeError:
        is_text = False
    if not is_text:
        raise CasinoError("this is not UTF-8 text, as a record file is")
    line = line.rstrip()
    if not line.lstrip().startswith("{"):
        raise CasinoError(f"a record is a JSON object on one line, not {shown(line[:80])}")
    try:
        fields = dict(parse_shallow(_DECODER.decode, line))
    except json.JSONDecodeError as error:
        rest = line[error.pos :]
        if _UNCLOSED_STRING.fullmatch(rest) or not set(rest) & set(",}"):
            raise CasinoError("the record is cut off, or is not all on one line") from None
        raise CasinoError(f"bad JSON at column {error.colno}: {error.msg.lower()}") from None
    except CasinoError:
        raise
    except ValueError:
        raise CasinoError("a number has too many digits") from None
    _check_format(fields)
    return fields


def _required(owner: str, fields: object, *names: str) -> list[Any]:
    """The values of some fields of a JSON object, which errors call ``owner``."""
    if not isinstance(fields, dict):
        raise CasinoError(f"{owner} must be a JSON object, not {shown(fields)}")
    for name in names:
        if name not in fields:
            raise CasinoError(f"{owner} lacks the field {name!r}")
    return [fields[name] for name in names]


def _check_format(fields: dict[str, Any]) -> None:
    if fields.get("format") != _FORMAT:
        found = f"its format is {shown(fields['format'])}" if "format" in fields else "no format"
        raise CasinoError(f"this is not a game record ({found}; a record's is {_FORMAT!r})")
    version = integer("version", _required("the record", fields, "version")[0], 1)
    if version > RECORD_VERSION:
        raise NeedsUpgrade(
            f"the record has format version {shown(version)}, but this release reads up to"
            f" version {RECORD_VERSION}"
        )
