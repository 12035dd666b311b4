"""Recorded games, summed up by player."""

import array
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casino_agents.evaluation.intervals import ratio_interval
from casino_agents.evaluation.luck import luck_of, measures_luck
from casino_env import Record, Rules, read_records
from casino_env.records import Assistance
from casino_env.rules.rules import round_points
from casino_env.support.checks import Array
from casino_env.support.kinds import HUMAN

FORMAT = "casino-stats"
FORMAT_VERSION = 1
_SMALL_DECK = 20  # cards. A larger one is not shuffled alike twice by chance.


class _Game(NamedTuple):
    """What is kept of a record."""

    fingerprint: bytes
    """A hash of the whole record."""
    rules: Rules
    names: tuple[str, ...]
    first_deck: bytes
    """Games that share it share their luck, and count as one deal in an interval."""
    moves: bytes
    rounds: int
    scores: tuple[int, ...]
    luck: float | None
    """Side 0's, in all finished rounds."""
    is_finished: bool
    assistance: Assistance | None
    """``None`` if a person played, and nobody counted."""

    @property
    def had_undo(self) -> bool:
        return self.assistance is not None and self.assistance.undos > 0


class _Seating(NamedTuple):
    """A player's side in a game."""

    game: _Game
    side: int


def stats(
    files: Sequence[Path], *, unaided: bool, with_undo: bool, progress: Callable[[int], None]
) -> dict[str, Any]:
    """What ``casino stats --json`` prints.

    ``unaided`` keeps only games without help. Games with undo are in margins only ``with_undo``.
    """
    records = 0
    games_by_file: list[list[_Game]] = []
    for file in files:
        games_by_file.append([])
        for record in read_records(file):
            games_by_file[-1].append(_summary_of(record))
            records += 1
            progress(records)
    by_rules: dict[Rules, list[_Game]] = {}
    for game in _without_copies(games_by_file):
        by_rules.setdefault(game.rules, []).append(game)

    distinct = 0
    counted: dict[Rules, list[_Game]] = {}
    for rules, games in by_rules.items():
        for game in _without_earlier_saves(games):
            distinct += 1
            if not unaided or game.assistance == Assistance():
                counted.setdefault(rules, []).append(game)
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "records": records,
        "repeated": records - distinct,
        "left_out": distinct - sum(map(len, counted.values())),
        "undo_in_margins": with_undo,
        "games": [
            {"rules": rules.to_dict(), "players": _players(rules, games, with_undo)}
            for rules, games in counted.items()
        ],
    }


def _summary_of(record: Record) -> _Game:
    game = record.game
    agents = record.agents or [""] * record.rules.players
    return _Game(
        fingerprint=hashlib.sha256(record.to_json().encode()).digest(),
        rules=record.rules,
        names=tuple(name if name.strip() else f"Seat {seat}" for seat, name in enumerate(agents)),
        first_deck=bytes(record.decks[0]),
        moves=array.array("q", game._past.moves).tobytes(),
        rounds=len(game.rounds),
        scores=record.scores,
        luck=sum(luck_of(record)) if measures_luck(record.rules) else None,
        is_finished=record.finished,
        assistance=record.assistance or (None if HUMAN in agents else Assistance()),
    )


def _without_copies(games_by_file: list[list[_Game]]) -> Iterator[_Game]:
    """Leave out the games that another file holds too, unless they were played twice.

    With a small deck, honest games are often alike. So there a file is a copy only if another has
    all of its games, in a row.
    """
    earlier_files = bytearray()
    earlier_games: set[bytes] = set()
    for games in sorted(games_by_file, key=len, reverse=True):
        fingerprints = [game.fingerprint for game in games]
        whole_file = b"".join(fingerprints)
        if whole_file in earlier_files:
            continue
        for game in games:
            if len(game.rules.deck) <= _SMALL_DECK or game.fingerprint not in earlier_games:
                yield game
        earlier_files += whole_file + b"end of file"
        earlier_games.update(fingerprints)


def _without_earlier_saves(games: list[_Game]) -> Iterator[_Game]:
    """Leave out an unfinished game that another goes on from, as after ``--resume --save``."""

    def start(game: _Game) -> tuple[tuple[str, ...], bytes]:
        if HUMAN in game.names:  # a person may go on against other opponents
            return tuple(name if name == HUMAN else "" for name in game.names), game.first_deck
        return game.names, game.first_deck

    ordered = sorted(games, key=lambda game: (start(game), game.moves, game.assistance or ()))
    for game, later in itertools.pairwise(ordered):
        goes_on = start(later) == start(game) and later.moves.startswith(game.moves)
        # Agents that play alike give equal records of a match that was cut off.
        is_twin = later.moves == game.moves and HUMAN not in game.names
        if game.is_finished or is_twin or not goes_on:
            yield game
    yield ordered[-1]


def _players(rules: Rules, games: Iterable[_Game], with_undo: bool) -> list[dict[str, Any]]:
    """Each player's figures, the best first, and the same against each set of opponents."""
    seatings: dict[str, dict[tuple[str, ...], list[_Seating]]] = {}
    for game in games:
        for side in range(rules.sides):
            others = (name for seat, name in enumerate(game.names) if rules.side_of(seat) != side)
            opponents = tuple(sorted(set(others)))
            for name in set(game.names[side :: rules.sides]):
                seatings.setdefault(name, {}).setdefault(opponents, []).append(_Seating(game, side))
    rows = [
        {
            "name": name,
            **_figures(rules, [each for own in groups.values() for each in own], with_undo),
            "against": [
                {"opponents": list(opponents), **_figures(rules, own, with_undo)}
                for opponents, own in sorted(groups.items())
            ],
        }
        for name, groups in sorted(seatings.items())
    ]

    def best_first(row: dict[str, Any]) -> float:
        return -rules.aim * row["margin"]["mean"] if row["margin"] else np.inf

    return sorted(rows, key=best_first)


def _figures(rules: Rules, seatings: list[_Seating], with_undo: bool) -> dict[str, Any]:
    # A player may sit on several sides of one game, and two games may be equal.
    games = list({id(seating.game): seating.game for seating in seatings}.values())
    assistances = [game.assistance for game in games if game.assistance is not None]

    def is_in_margin(game: _Game) -> bool:
        return game.rounds > 0 and (with_undo or not game.had_undo)

    deals: dict[bytes, Any] = {}  # for each: rounds, margin, and margin without luck
    for game, side in seatings:
        if is_in_margin(game):
            others_mean = (sum(game.scores) - game.scores[side]) / (rules.sides - 1)
            margin = game.scores[side] - others_mean
            luck = (game.luck or 0) * (1 if side == 0 else -1)
            sums = np.array([game.rounds, margin, margin - luck])
            deals[game.first_deck] = deals.get(game.first_deck, 0) + sums
    rounds, margins, corrected = np.reshape(list(deals.values()), (-1, 3)).T
    has_luck = all(game.luck is not None for game in games)
    return {
        "games": len(games),
        "unfinished": sum(not game.is_finished for game in games),
        "rounds": sum(game.rounds for game in games if is_in_margin(game)),
        "deals": len(deals),
        "margin": _interval(rules, margins, rounds),
        "corrected_margin": _interval(rules, corrected, rounds) if has_luck else None,
        "with_hints": sum(each.hints > 0 for each in assistances),
        "with_undo": sum(each.undos > 0 for each in assistances),
        "help_unknown": len(games) - len(assistances),
    }


def _interval(rules: Rules, amounts: Array, rounds: Array) -> dict[str, float | None] | None:
    """Points a round, from each deal's sums. One deal gives no interval, and none no figure."""
    if len(rounds) == 0:
        return None
    if len(rounds) == 1:
        return {"mean": float(amounts[0] / rounds[0]), "low": None, "high": None}
    stake = round_points(rules) or rules.sweep_points
    return dict(ratio_interval(amounts, rounds, stake=stake)._asdict())
