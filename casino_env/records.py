"""Game records: JSON Lines with one match a line, checked by the engine as they are read."""

import codecs
import functools
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from casino_env._checks import flag, integer, shown
from casino_env._files import replacing
from casino_env._kernels import game_calls
from casino_env._kernels.state import CARD_SHIFT
from casino_env._packing import pack, unpack
from casino_env._setup import check_deck, listed
from casino_env.cards import DECK, Card, format_cards, to_bits
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.moves import Move
from casino_env.rules import MAX_BUILD_VALUE, Rules

__all__ = ["MAX_LINE", "MAX_NESTING", "RECORD_VERSION", "Record", "read_records", "write_records"]

FORMAT = "casino-record"
RECORD_VERSION = 1
"""The version of the format that is written, and the newest that is read."""
MAX_LINE = 2**24
"""The most characters in a line. A round takes about a thousand."""
MAX_NESTING = 16
"""How deep a line's lists and objects may nest. The format itself needs three levels."""

_CARDS = {str(card): card for card in DECK}
_Value = TypeVar("_Value")


class Record:
    """A match from its first deal, finished or not, and who played it.

    Make one with :meth:`from_game` or :meth:`from_json`. It never changes.
    """

    __slots__ = ("_agents", "_game")

    def __init__(self, game: Game, agents: Sequence[str] | None = None) -> None:
        if not isinstance(game, Game):
            raise CasinoError(f"a record is made from a Game, not from {shown(game)}")
        if not game._dealt_from_start:
            raise CasinoError("this game began from a position, but a record begins at the deal")
        if game.rules.rounds is not None and _rounds_begun(game) > game.rules.rounds:
            raise CasinoError("this game's rules were changed during it, so it cannot be recorded")
        self._game = game.copy()
        self._agents = None if agents is None else _names(agents, game.rules.players)

    @classmethod
    def from_game(cls, game: Game, agents: Sequence[str] | None = None) -> "Record":
        """The record of a game as it stands. ``agents`` has a name for each seat."""
        return cls(game, agents)

    @classmethod
    def from_json(cls, line: str) -> "Record":
        """Read one line, and check every move and the result by playing the match again."""
        fields = _parse(line)
        _check_format(fields)
        rules, leader, decks, moves, result = _required(
            "the record", fields, "rules", "leader", "decks", "moves", "result"
        )
        game = _replay(_RULES[json.dumps(rules)], leader, decks, moves)
        _check_result(game, result)
        return cls(game, fields.get("agents"))

    def to_json(self) -> str:
        """The record as one line of ASCII, without its line end."""
        game = self._game
        fields = {
            "format": FORMAT,
            "version": RECORD_VERSION,
            "rules": _rules_fields(game.rules),
            "agents": self._agents,
            "leader": self.leader,
            "decks": list(map(format_cards, game.decks)),
            "moves": list(map(_notation, game._past.moves)),
            "result": _result(game),
        }
        line = json.dumps(fields, separators=(",", ":"))
        _check_length(line)
        return line

    @property
    def game(self) -> Game:
        """A new game, after the record's last move."""
        return self._game.copy()

    def start(self) -> Game:
        """A new game with the record's decks, before the first move."""
        return _dealt(self.rules, self.leader, self.decks)

    @property
    def rules(self) -> Rules:
        """The rules played."""
        return self._game.rules

    @property
    def agents(self) -> tuple[str, ...] | None:
        """The name of each seat's agent, if they were given."""
        return self._agents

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
        moves = f"{len(self._game._past.moves)} moves{'' if self.finished else ', unfinished'}"
        return f"<Record of {self.rules}: {moves}, scores {self.scores}>"


def read_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Each record of a file in turn, holding one line in memory at a time.

    A bad line raises ``CasinoError`` when it is reached, with the file, the line and the cause.
    """
    found = False
    for number, line in _lines(_checked_path(path)):
        if not (text := line.removesuffix("\n").lstrip("\ufeff")).strip():
            _at_line(path, number, _check_length, text)
            continue
        yield _at_line(path, number, Record.from_json, text)
        found = True
    if not found:
        raise CasinoError(f"{path} is empty: it holds no record")


def write_records(path: str | os.PathLike[str], games: Iterable[Game | Record]) -> int:
    """Write games or records, and say how many. The file appears whole or not at all."""
    if isinstance(games, Game | Record):
        games = [games]
    if isinstance(games, str | bytes) or not isinstance(games, Iterable):
        raise CasinoError(f"write_records takes games or records, not {shown(games)}")
    count = 0
    with replacing(_checked_path(path)) as file:
        for game in games:
            record = game if isinstance(game, Record) else Record(game)
            file.write(record.to_json().encode() + b"\n")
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
        with open(path, "rb") as raw:
            # Windows PowerShell redirects output as UTF-16.
            wide = raw.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(
                raw, "utf-16" if wide else "utf-8-sig", "surrogateescape"
            ) as text:
                yield from enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1)
    except OSError as error:
        raise CasinoError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise CasinoError(f"{path} begins as UTF-16 text, but is damaged or cut off") from None


def _at_line(path: object, number: int, read: Callable[[str], _Value], text: str) -> _Value:
    try:
        return read(text)
    except CasinoError as error:
        raise CasinoError(f"{path}, line {number}: {error}") from None


def _check_length(line: str) -> None:
    if len(line) > MAX_LINE:
        raise CasinoError(f"a record is at most {MAX_LINE:,} characters long, and this is longer")


def _check_nesting(line: str) -> None:
    """Refuse deep nesting before the parser recurses into it."""
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return
    unquoted = "".join(line.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    marks = np.frombuffer(unquoted.encode(), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    if steps.cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise CasinoError(f"lists and objects are nested more than {MAX_NESTING} deep")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CasinoError(f"the field {shown(name)} is given twice")
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _parse(line: str) -> dict[str, Any]:
    if not isinstance(line, str):
        raise CasinoError(f"a record is a line of text, not {shown(line)}")
    _check_length(line)
    try:
        is_text = b"\0" not in line.encode()
    except UnicodeError:
        is_text = False
    if not is_text:
        raise CasinoError("this is not UTF-8 text, as a record file is")
    if not (line := line.rstrip()).lstrip().startswith("{"):
        raise CasinoError(f"a record is a JSON object on one line, not {shown(line[:80])}")
    _check_nesting(line)
    try:
        return dict(_DECODER.decode(line))
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not set(line[error.pos :]) & set(",}"):
            raise CasinoError("the record is cut off, or is not all on one line") from None
        raise CasinoError(f"bad JSON at column {error.colno}: {error.msg.lower()}") from None
    except CasinoError:
        raise
    except ValueError:
        raise CasinoError("a number has too many digits") from None


def _required(owner: str, fields: object, *names: str) -> list[Any]:
    if not isinstance(fields, dict):
        raise CasinoError(f"{owner} must be a JSON object, not {shown(fields)}")
    for name in names:
        if name not in fields:
            raise CasinoError(f"{owner} lacks the field {name!r}")
    return [fields[name] for name in names]


def _check_format(fields: dict[str, Any]) -> None:
    if fields.get("format") != FORMAT:
        found = f"its format is {shown(fields['format'])}" if "format" in fields else "no format"
        raise CasinoError(f"this is not a game record ({found}; a record's is {FORMAT!r})")
    version = integer("version", _required("the record", fields, "version")[0], 1)
    if version > RECORD_VERSION:
        raise CasinoError(
            f"the record has format version {shown(version)}, but this release reads up to"
            f" version {RECORD_VERSION}: upgrade casino-env"
        )


def _names(agents: object, players: int) -> tuple[str, ...]:
    names = listed("agents", agents, players)
    if not all(isinstance(name, str) for name in names):
        raise CasinoError(f"agents must be names, one for each seat, not {shown(agents)}")
    return tuple(names)


def _rounds_begun(game: Game) -> int:
    return len(game._past.rounds) + (not game.is_over)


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


def _deck(rules: Rules, text: Any, number: int) -> tuple[Card, ...]:
    if isinstance(text, str):
        cards = tuple(_CARDS[name] for name in text.split(" ", len(DECK)) if name in _CARDS)
        if len(text) == 3 * len(cards) - 1 and tuple(sorted(cards)) == rules.deck:
            return cards
    return check_deck(rules, text, number)  # reads any spelling, and explains a mistake


def _dealt(rules: Rules, leader: int, decks: tuple[tuple[Card, ...], ...]) -> Game:
    """A new game from decks that are already checked."""
    game = Game(rules, 0, leader)
    game._stacked = decks
    game._stack_deck()
    return game


def _codes(moves: list[Any]) -> list[int]:
    codes: list[int] = []
    try:
        for text in moves:
            codes.append(_CODES[text] if type(text) is str else _code(text))
    except CasinoError as error:
        raise CasinoError(f"move {len(codes) + 1}: {error}") from None
    return codes


def _replay(rules: Rules, leader: Any, decks: Any, moves: Any) -> Game:
    stacked = tuple(_deck(rules, deck, n) for n, deck in enumerate(listed("decks", decks), 1))
    game, codes = _dealt(rules, leader, stacked), _codes(listed("moves", moves))
    packed, past, players = np.array(codes, np.int64), game._past, rules.players
    while (done := len(past.moves)) < len(codes) and len(past.rounds) < len(stacked):
        first = game.to_move
        made, round_ended = game_calls.replay_round(game._states, game._tables, packed[done:])
        # Every deal gives each seat as many cards, so within a round the turn goes round and round.
        past.moves += codes[done : done + made]
        past.movers += [seat % players for seat in range(first, first + made)]
        if round_ended:
            game._note(past.moves.pop(), past.movers.pop(), round_ended)
        elif done + made < len(codes):
            try:
                game.play(unpack(codes[done + made]))
            except CasinoError as error:
                where = f"move {done + made + 1}, by seat {game.to_move}"
                raise CasinoError(f"{where}: {error}") from None
    if game.is_over and len(past.moves) < len(codes):
        raise CasinoError(f"move {len(past.moves) + 1}: the match is already over")
    if (begun := _rounds_begun(game)) > len(stacked):
        raise CasinoError(f"round {begun} has no deck")
    if begun < len(stacked):
        raise CasinoError(f"there are {len(stacked)} decks, but the moves end in round {begun}")
    return game


class _Memo(dict[str, _Value]):
    """What texts were read as. Unlike ``lru_cache``, it bounds the size of its keys too."""

    def __init__(self, read: Callable[[str], _Value], most: int, longest: int) -> None:
        self._read, self._most, self._longest = read, most, longest

    def __missing__(self, text: str) -> _Value:
        value = self._read(text)
        if len(self) >= self._most:
            self.clear()
        if len(text) <= self._longest:
            self[text] = value
        return value


def _code(text: Any) -> int:
    if isinstance(text, str) and text[2:9] == " takes ":
        # Captures are too many to remember, so their usual spelling has a short cut.
        cards = [_CARDS.get(name, -1) for name in (text[:2], *text[9:].split(" ", len(DECK)))]
        if min(cards) >= 0 and len(set(cards)) == len(cards):
            return to_bits(cards[1:]) | cards[0] << CARD_SHIFT
    move = Move.parse(text)
    if move.value is not None and not 1 <= move.value <= MAX_BUILD_VALUE:
        raise CasinoError(f"{move}: a build's value is from 1 to {MAX_BUILD_VALUE}")
    return pack(move)


_CODES = _Memo(_code, most=2**15, longest=200)
_RULES = _Memo(lambda text: Rules.from_dict(json.loads(text)), most=64, longest=10_000)
_rules_fields = functools.lru_cache(maxsize=64)(Rules.to_dict)


@functools.lru_cache(maxsize=2**15)
def _notation(code: int) -> str:
    return str(unpack(code))
