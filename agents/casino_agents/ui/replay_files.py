"""A replay as a file: one HTML page to step through, or CSV with a row for each move."""

from collections.abc import Iterator

from casino_agents.reports.rendering import render
from casino_agents.reports.text import csv_text
from casino_agents.ui.replay import Replay, Turn

PAGE_FORMAT = "casino-replay"
_PAGE_VERSION = 1
_CSV_VERSION = 1
_REVIEW_COLUMNS = ("unit", "rank", "value", "best_move", "best_value", "gap", "mistake")
CSV_COLUMNS = ("version", "number", "round", "seat", "name", "move", *_REVIEW_COLUMNS)


def replay_page(replay: Replay, start: int = 1, home: str = "") -> str:
    """The whole document. It opens at the turn numbered ``start``, and may link to a ``home``."""
    least_gap = replay.unit.least_mistake if replay.unit else 1
    return render(
        "replay.html",
        format=PAGE_FORMAT,
        version=_PAGE_VERSION,
        replay=replay,
        start=start,
        home=home,
        largest_gap=max(least_gap, *(turn.gap or 0 for turn in replay.turns)),
    )


def replay_csv(replay: Replay) -> str:
    """The moves. Without a review, its columns are empty."""
    return csv_text(CSV_COLUMNS, _rows(replay))


def _rows(replay: Replay) -> Iterator[list[object]]:
    names = replay.record.agents
    for turn in replay.turns:
        if play := turn.scene.coming:
            name = names[play.seat] if names else None
            place = [turn.number, turn.scene.round, play.seat]
            yield [_CSV_VERSION, *place, name, str(play.move), *_review(turn)]


def _review(turn: Turn) -> list[object]:
    ranking = turn.ranking
    if ranking is None or turn.move is None:
        return [None] * len(_REVIEW_COLUMNS)
    return [
        ranking.unit.name if ranking.unit else None,
        ranking.place(turn.move),
        _rounded(ranking.value(turn.move)),
        str(ranking.best),
        _rounded(ranking.value(ranking.best)),
        _rounded(turn.gap),
        int(turn.is_mistake),
    ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
