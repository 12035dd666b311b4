"""What the server holds: one match at a time, or none while a game is being chosen."""

import contextlib
import hashlib
from contextlib import AbstractContextManager
from pathlib import Path

from casino_agents.registry import LADDER
from casino_agents.ui.advice import Adviser
from casino_agents.ui.play.match import Match
from casino_agents.ui.play.open_match import SAVED_MATCHES, OpenMatch, opened_match
from casino_agents.ui.web.address import Address
from casino_env import PRESETS, CasinoError, Record, Rules, read_records
from casino_env.support.checks import integer, listed, one_of
from casino_env.support.kinds import HUMAN

_FILES_LOOKED_AT = 20
_FILES_OFFERED = 5


class Room:
    """Only one thread may use it at a time."""

    def __init__(self, adviser: Adviser | None, address: Address) -> None:
        self.adviser = adviser
        self.address = address
        self.open_match: OpenMatch | None = None
        self.saved = _saved_matches([])
        """Those that the lobby offers, by file."""
        self._played: dict[str, Match] = {}
        self._lock_on_file = contextlib.ExitStack()

    @property
    def command(self) -> str:
        """What starts a server that an open page will find."""
        return f"casino play --web --port {self.address.port}"

    @property
    def stamp(self) -> str:
        """Names the position, from public facts alone. A restarted server gives the same.

        A request says which stamp it was made for, so that none takes effect twice.
        """
        if self.open_match is None:
            return "lobby"
        match = self.open_match.match
        undos = match.assistance.undos if match.assistance else 0
        facts = ascii([self.open_match.path.name, undos, *map(str, match.game.history)])
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    def begin(self, opening: AbstractContextManager[OpenMatch]) -> None:
        """Change to another match. If it cannot be opened, the present one stays."""
        self._check_saved()
        with contextlib.ExitStack() as stack:
            open_match = stack.enter_context(opening)
            self.close()
            self.open_match = open_match
            self._lock_on_file = stack.pop_all()
        self._played[open_match.path.as_posix()] = open_match.match
        self.address.remember_for(open_match.path)

    def close(self) -> None:
        self._lock_on_file.close()
        self.open_match = None

    def start(self, rules: object, players: object, opponents: object) -> None:
        """Begin a match that was chosen in the lobby."""
        chosen = Rules.preset(
            one_of("game", rules, PRESETS), players=integer("players", players, 2, 4)
        )
        names = [one_of("opponent", name, LADDER) for name in listed("opponents", opponents)]
        self._open(Match.dealt(chosen, None, 0, names, allow_pickle=False))

    def resume(self, file: object) -> None:
        """Go on with a match that the lobby lists."""
        path = Path(one_of("saved match", file, self.saved))
        # A file may not name code, but what the command has named may play again.
        earlier = self._played.get(path.as_posix())
        trusted = (earlier.opponents, earlier.allow_pickle) if earlier else ([], False)
        self.begin(opened_match(lambda: Match.resumed(path, *trusted), self.adviser, resume=path))

    def finished(self, file: object) -> Record:
        """A finished match that was played here, or that the lobby lists."""
        known = self.saved | {own: match.record for own, match in self._played.items()}
        if not isinstance(file, str) or file not in known:
            raise CasinoError("this table knows no such match: open its file with casino replay")
        if not known[file].finished:
            raise CasinoError("the review shows all hands, so it waits for the match's end")
        return known[file]

    def play_again(self) -> None:
        """Follow a finished match with one like it."""
        match = self.current().match
        if not match.game.is_over:
            raise CasinoError("this match is not over yet")
        rules = match.game.rules
        self._open(Match.dealt(rules, None, match.seat, match.opponents, match.allow_pickle))

    def leave(self) -> None:
        """Go back to the lobby. The match stays in its file."""
        self._check_saved()
        self.close()
        self.saved = _saved_matches(list(self._played)[::-1])

    def current(self) -> OpenMatch:
        """The open match, for a request that needs one."""
        if self.open_match is None:
            raise CasinoError("no match has begun")
        return self.open_match

    def _open(self, match: Match) -> None:
        self.begin(opened_match(lambda: match, self.adviser))

    def _check_saved(self) -> None:
        if self.open_match and self.open_match.unsaved:
            raise CasinoError("this match is not saved: stop the command, which then prints it")


def _saved_matches(played_here: list[str]) -> dict[str, Record]:
    """The latest matches that could go on, and the latest finished ones, by file."""
    usual = sorted(Path().glob(f"{SAVED_MATCHES}*.jsonl"), reverse=True)[:_FILES_LOOKED_AT]
    found: dict[str, Record] = {}
    for file in dict.fromkeys([*played_here, *map(Path.as_posix, usual)]):
        with contextlib.suppress(CasinoError):
            record = next(read_records(file))
            alike = sum(other.finished == record.finished for other in found.values())
            if record.moves and (record.agents or ()).count(HUMAN) == 1 and alike < _FILES_OFFERED:
                found[file] = record
    return found
