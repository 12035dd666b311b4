"""What every seat knows of a game: the part that ``Game`` and ``View`` share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casino_env.cards import Card, from_bits, to_bits
from casino_env.engine.compiler.bits import ALL_CARDS
from casino_env.engine.encoding.episode import LOG_SIZE
from casino_env.engine.entries import game_calls
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import (
    MULTIPLE_SHIFT,
    NO_MOVE,
    NOBODY,
    OWNER_SHIFT,
    STATE,
    VALUE_SHIFT,
)
from casino_env.engine.packing import (
    majority_places,
    pack,
    sheet_rows,
    state_from,
    structs_from,
    unpack,
)
from casino_env.errors import IllegalMove
from casino_env.moves import Build, Move, MoveLike, as_move
from casino_env.rules import Rules
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.refusals import Turn, Verdict, refusal
from casino_env.support.checks import Array

_FIRST_LISTING = 64  # moves, for which room is made at first
_UNPACKED_AT_ONCE = 4096


@dataclass(frozen=True, slots=True)
class RoundResult:
    """A finished round. Everything in it is by side."""

    points: tuple[int, ...]
    breakdown: dict[str, tuple[int, ...]]
    """Points for each of ``rules.categories``, such as ``most_cards`` and ``sweeps``."""
    piles: tuple[tuple[Card, ...], ...]


@dataclass(slots=True)
class Past:
    """A game's public past, kept packed until somebody asks for it."""

    moves: list[int]
    movers: list[int]
    rounds: list[bytes]
    """For each finished round, its sheet and then its piles."""

    def note(self, move: int, mover: int, scored: Array | None = None) -> None:
        """Add a move. If it ended a round, ``scored`` is the game's state after it."""
        self.moves.append(move)
        self.movers.append(mover)
        if scored is not None:
            self.rounds.append(scored["sheet"].tobytes() + scored["final_piles"].tobytes())

    def copy(self) -> "Past":
        return Past(self.moves.copy(), self.movers.copy(), self.rounds.copy())


class Position:
    """The public facts of a game, and its legal moves."""

    def __init__(
        self, rules: Rules, states: Array, past: Past, rule_tables: Array | None = None
    ) -> None:
        self._rules = rules
        self._rule_tables = rule_table(rules) if rule_tables is None else rule_tables
        self._states = states
        self._past = past

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_states": self._states.tobytes(), "_rule_tables": None}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._rule_tables = rule_table(self._rules)
        self._states = state_from(fields["_states"])
        self._past = self._past.copy()

    def _number(self, field: str) -> int:
        return int(self._states[field][0])

    def _numbers(self, field: str, length: int) -> tuple[int, ...]:
        return tuple(self._states[field][0].tolist()[:length])

    def _card_sets(self, field: str, length: int) -> tuple[tuple[Card, ...], ...]:
        return tuple(map(from_bits, self._numbers(field, length)))

    @property
    def _rounds_begun(self) -> int:
        finished = self._number("finished")
        return finished if self.is_over else finished + 1

    @property
    def rules(self) -> Rules:
        """The rules played."""
        return self._rules

    @property
    def to_move(self) -> int:
        """The seat whose turn it is. Meaningless once the game is over."""
        return self._number("to_move")

    @property
    def leader(self) -> int:
        """The seat that leads this round."""
        return self._number("leader")

    @property
    def is_over(self) -> bool:
        """Whether the match has ended."""
        return bool(self._number("over"))

    @property
    def scores(self) -> tuple[int, ...]:
        """The totals from finished rounds, by side."""
        return self._numbers("totals", self._rules.sides)

    @property
    def winner(self) -> int | None:
        """The side that won; ``None`` before the end, and if the best total is shared."""
        scores = self.scores
        best = min(scores) if self._rules.lowest_wins else max(scores)
        return scores.index(best) if self.is_over and scores.count(best) == 1 else None

    @property
    def table(self) -> tuple[Card, ...]:
        """The loose cards."""
        return from_bits(self._number("loose"))

    @property
    def builds(self) -> tuple[Build, ...]:
        """The builds, by their lowest cards."""
        found = (
            Build(
                from_bits(build & ALL_CARDS),
                (build >> VALUE_SHIFT) & 15,
                (build >> OWNER_SHIFT) & 3,
                bool(build >> MULTIPLE_SHIFT),
            )
            for build in self._numbers("builds", self._number("build_count"))
        )
        return tuple(sorted(found, key=lambda build: build.cards))

    @property
    def piles(self) -> tuple[tuple[Card, ...], ...]:
        """The cards captured in this round, by side."""
        return self._card_sets("piles", self._rules.sides)

    @property
    def played(self) -> tuple[tuple[Card, ...], ...]:
        """The cards played in this deal, by seat."""
        return self._card_sets("played", self._rules.players)

    @property
    def promised(self) -> tuple[tuple[int, ...], ...]:
        """By seat, the values that its builds have shown it still to hold."""
        return tuple(
            tuple(map(int, bits)) for bits in self._card_sets("promised", self._rules.players)
        )

    @property
    def sweeps(self) -> tuple[int, ...]:
        """The sweeps held in this round, by side."""
        return self._numbers("sweeps", self._rules.sides)

    @property
    def carried(self) -> tuple[int, ...]:
        """The points carried over for most cards, for most spades, and for any other majority."""
        return tuple(self._states["carried"][0, majority_places(self._rules)].tolist())

    @property
    def last_capturer(self) -> int | None:
        """The seat that captured last in this round."""
        seat = self._number("last_capturer")
        return None if seat == NOBODY else seat

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """How many cards each seat holds."""
        return tuple(hand.bit_count() for hand in self._numbers("hands", self._rules.players))

    @property
    def deck_size(self) -> int:
        """How many cards are not dealt yet."""
        return self._number("stock").bit_count()

    @property
    def sweep_counts(self) -> bool:
        """Whether clearing the table now would earn a sweep."""
        return bool(game_calls.would_earn_sweep(self._states, self._rule_tables))

    @property
    def history(self) -> tuple[Move, ...]:
        """The match's moves so far."""
        return tuple(map(unpack, self._past.moves))

    @property
    def movers(self) -> tuple[int, ...]:
        """The seat that made each move of ``history``."""
        return tuple(self._past.movers)

    @property
    def rounds(self) -> tuple[RoundResult, ...]:
        """The finished rounds."""
        return tuple(map(self._round_result, self._past.rounds))

    def _round_result(self, raw: bytes) -> RoundResult:
        sides = self._rules.sides
        piles_start = -STATE["final_piles"].itemsize
        whole_sheet = np.frombuffer(raw[:piles_start], np.int32).reshape(-1, MAX_SEATS)
        sheet = whole_sheet[sheet_rows(self._rules), :sides]
        piles = np.frombuffer(raw[piles_start:], np.int64, count=sides)
        return RoundResult(
            tuple(sheet.sum(axis=0).tolist()),
            dict(zip(self._rules.categories, map(tuple, sheet.tolist()), strict=True)),
            tuple(map(from_bits, piles.tolist())),
        )

    def _standings(self, pile: tuple[Card, ...]) -> tuple[int, ...]:
        """A pile's measure in each majority that the score sheet lists."""
        return tuple(
            game_calls.standing_of(self._rule_tables, place, to_bits(pile))
            for place in majority_places(self._rules)
        )

    def _known_hands(self) -> dict[int, tuple[Card, ...]]:
        """The hands that may be shown, by seat."""
        return {}

    def _may_move(self) -> bool:
        return not self.is_over

    def legal_moves(self) -> Iterator[Move]:
        """Every legal move, each once. Lazy, because a crowded table has millions.

        The moves are those of the position at this call, whatever is played meanwhile.
        """
        if not self._may_move():
            return iter(())
        return _list_lazily(structs_from(self._states.tobytes(), STATE), self._rule_tables)

    def is_legal(self, move: MoveLike) -> bool:
        """Whether the move may be made now. Unreadable notation raises ``CasinoError``."""
        return self._verdict(as_move(move)) == Verdict.LEGAL and self._may_move()

    def _checked(self, move: MoveLike) -> int:
        move = as_move(move)
        if verdict := self._verdict(move):
            turn = Turn(self._rules, self.to_move, self.table, self.builds)
            raise IllegalMove(refusal(turn, move, Verdict(verdict)))
        return pack(move)

    def _verdict(self, move: Move) -> int:
        if move.value is not None and not 1 <= move.value <= self._rules.top_value:
            return Verdict.VALUE_OUT_OF_RANGE if self._rules.building else Verdict.NO_BUILDING
        return game_calls.judge_move(self._states, self._rule_tables, pack(move))


def _list_lazily(states: Array, rule_tables: Array) -> Iterator[Move]:
    given = 0
    room = _FIRST_LISTING
    while True:
        codes = np.empty(room, np.int64)
        size = game_calls.legal_moves(states, rule_tables, codes, np.zeros(2 * room, np.int64))
        for start in range(given, size, _UNPACKED_AT_ONCE):
            yield from map(unpack, codes[start : min(start + _UNPACKED_AT_ONCE, size)].tolist())
        if size < room:
            return
        given = size
        room = 4 * room


def empty_logs(count: int) -> Array:
    """Games × ``LOG_SIZE``. A log has a round's packed moves, and then ``NO_MOVE``."""
    return np.full((count, LOG_SIZE), NO_MOVE)


def logs_of(positions: Sequence[Position]) -> Array:
    """Positions × ``LOG_SIZE``: for each, those moves of its round that its past holds."""
    logs = empty_logs(len(positions))
    for log, position in zip(logs, positions, strict=True):
        rules = position.rules
        moves = position._past.moves
        played = len(rules.deck) - rules.table_size - position.deck_size - sum(position.hand_sizes)
        # A first round may have begun from a described position, whose cards do not add up.
        length = min(played, len(moves)) if position._number("finished") else len(moves)
        log[:length] = moves[len(moves) - length :]
    return logs


def past_of(log: Array, to_move: int, players: int) -> Past:
    """The past of a game in a batch, which begins with its round."""
    moves = log.tolist()
    del moves[moves.index(NO_MOVE) :]
    # Every deal gives each seat as many cards, so within a round the turn goes round and round.
    return Past(moves, [seat % players for seat in range(to_move - len(moves), to_move)], [])
