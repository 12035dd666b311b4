"""Recorded games, summed up by player."""

import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casino_agents.evaluation.intervals import ratio_interval
from casino_agents.search.luck.meter import luck_of
from casino_agents.search.luck.model import model_for
from casino_env import Record, Rules, read_records
from casino_env._model.points import round_points
from casino_env._support.kinds import HUMAN
from casino_env.records import Assistance

__all__: list[str] = []

FORMAT, FORMAT_VERSION = "casino-stats", 1


class _Game(NamedTuple):
    """What is kept of a record."""

    names: tuple[str, ...]
    deal: bytes
    """The first deck. Games that share it share their luck."""
    moves: bytes
    rounds: int
    scores: tuple[int, ...]
    luck: float | None
    """Side 0's, in all finished rounds."""
    is_finished: bool
    assistance: Assistance | None
    """``None`` if a person played, and nobody counted."""


class _Seating(NamedTuple):
    """A player's side in a game."""

    game: _Game
    side: int


def stats(
    files: Sequence[Path], *, unaided: bool, progress: Callable[[int], None]
) -> dict[str, Any]:
    """What ``casino stats --json`` prints. ``unaided`` keeps only games without help."""
    by_rules: dict[Rules, list[_Game]] = {}
    read = 0
    for read, record in enumerate((each for file in files for each in read_records(file)), 1):
        by_rules.setdefault(record.rules, []).append(_kept(record))
        progress(read)
    distinct = {rules: list(_without_repeats(games)) for rules, games in by_rules.items()}
    counted = {
        rules: [game for game in games if not unaided or game.assistance == Assistance()]
        for rules, games in distinct.items()
    }
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "records": read,
        "repeated": read - sum(map(len, distinct.values())),
        "left_out": sum(map(len, distinct.values())) - sum(map(len, counted.values())),
        "games": [
            {"rules": rules.to_dict(), "players": _players(rules, games)}
            for rules, games in counted.items()
            if games
        ],
    }


def _kept(record: Record) -> _Game:
    game, agents = record.game, record.agents or [""] * record.rules.players
    return _Game(
        tuple(name if name.strip() else f"Seat {seat}" for seat, name in enumerate(agents)),
        bytes(record.decks[0]),
        array.array("q", game._past.moves).tobytes(),
        len(game.rounds),
        record.scores,
        None if model_for(record.rules) is None else sum(luck_of(record)),
        record.finished,
        record.assistance or (None if HUMAN in agents else Assistance()),
    )


def _without_repeats(games: list[_Game]) -> Iterator[_Game]:
    """Leave out a game that another has all the moves of, as a resumed match's copy does."""
    ordered = sorted(games, key=lambda game: (game.names, game.deal, game.moves))
    for game, after in zip(ordered, [*ordered[1:], None], strict=True):
        is_alike = after is not None and (game.names, game.deal) == (after.names, after.deal)
        if not (after and is_alike and after.moves.startswith(game.moves)):
            yield game


def _players(rules: Rules, games: Iterable[_Game]) -> list[dict[str, Any]]:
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
            **_figures(rules, [each for own in groups.values() for each in own]),
            "against": [
                {"opponents": list(opponents), **_figures(rules, own)}
                for opponents, own in sorted(groups.items())
            ],
        }
        for name, groups in sorted(seatings.items())
    ]
    return sorted(
        rows, key=lambda row: -rules.aim * row["margin"]["mean"] if row["margin"] else np.inf
    )


def _figures(rules: Rules, seatings: list[_Seating]) -> dict[str, Any]:
    games = {seating.game for seating in seatings}
    helps = [game.assistance for game in games if game.assistance is not None]
    deals: dict[bytes, Any] = {}  # for each: rounds, margin, and margin without luck
    for game, side in seatings:
        if game.rounds:
            margin = game.scores[side] - (sum(game.scores) - game.scores[side]) / (rules.sides - 1)
            luck = (game.luck or 0) * (-1 if side else 1)
            sums = np.array([game.rounds, margin, margin - luck])
            deals[game.deal] = deals.get(game.deal, 0) + sums
    rounds, margins, corrected = np.reshape(list(deals.values()), (-1, 3)).T
    has_luck = all(game.luck is not None for game in games)
    return {
        "games": len(games),
        "unfinished": sum(not game.is_finished for game in games),
        "rounds": sum(game.rounds for game in games),
        "deals": len(deals),
        "margin": _interval(rules, margins, rounds),
        "corrected_margin": _interval(rules, corrected, rounds) if has_luck else None,
        "with_hints": sum(each.hints > 0 for each in helps),
        "with_undo": sum(each.undos > 0 for each in helps),
        "help_unknown": len(games) - len(helps),
    }


def _interval(rules: Rules, amounts: Any, rounds: Any) -> dict[str, float | None] | None:
    """Points a round. One deal gives no interval, and none gives no figure."""
    if len(rounds) < 2:
        return (
            {"mean": float(amounts[0] / rounds[0]), "low": None, "high": None}
            if len(rounds)
            else None
        )
    return dict(ratio_interval(amounts, rounds, stake=round_points(rules))._asdict())
