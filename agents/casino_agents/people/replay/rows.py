"""A replay as CSV, with a row for each move."""

from collections.abc import Iterator

from casino_agents.people.replay.turns import Replay
from casino_agents.reports import csv_text

__all__: list[str] = []

_VERSION = 1
_REVIEW = ("unit", "rank", "value", "best_move", "best_value", "gap", "mistake")
COLUMNS = ("version", "number", "round", "seat", "name", "move", *_REVIEW)


def replay_csv(replay: Replay) -> str:
    """The moves. Without a review, its columns are empty."""
    return csv_text(COLUMNS, _rows(replay))


def _rows(replay: Replay) -> Iterator[list[object]]:
    names = replay.record.agents
    for turn, move, seat in zip(
        replay.turns, replay.moves, replay.record.game.movers, strict=False
    ):
        review: list[object] = [None] * len(_REVIEW)
        if ranking := turn.ranking:
            figures = ranking.value(move), ranking.value(ranking.best), turn.gap
            value, best, gap = (None if figure is None else round(figure, 4) for figure in figures)
            unit, rank = ranking.unit.name if ranking.unit else None, ranking.place(move)
            review = [unit, rank, value, str(ranking.best), best, gap, int(turn.is_mistake)]
        name = names[seat] if names else None
        yield [_VERSION, turn.number, turn.scene.round, seat, name, str(move), *review]
