"""All that the browser is told of a match. It is made from the person's views alone."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from casino_agents.people.play.rulebook import rulebook
from casino_agents.people.play.sitting import Sitting
from casino_agents.people.table.cards import written
from casino_agents.people.table.felt import felt, round_end, told
from casino_agents.people.web.lobby import saved_matches, title_of
from casino_agents.people.web.room import Room
from casino_agents.reports.page import joined, tag
from casino_env import Move, View
from casino_env.cards import format_cards
from casino_env.render.scene import Play, Scene, leftovers_of, scene_of

__all__: list[str] = []

COMMAND = "casino play --web"
_MOST_MOVES = 5000
_MOVES_TOLD = 8


def state_of(room: Room) -> dict[str, Any]:
    """What the page needs to draw itself. Its texts are HTML."""
    if (sitting := room.sitting) is None:
        return {"stamp": room.stamp, "saved": saved_matches(room.unfinished)}
    match, view = sitting.match, sitting.match.view
    scene = scene_of(view, match.labels)
    turn = "over" if view.is_over else "yours" if view.to_move == match.seat else "theirs"
    paragraphs = (tag("p", tag("b", f"{name}. "), text) for name, text in rulebook(view.rules))
    return {
        "stamp": room.stamp,
        "game": joined([title_of(view.rules)]),
        "rules": joined(paragraphs),
        "turn": turn,
        "mover": joined([match.labels[view.to_move]]),
        "table": felt(scene, to_pick=turn == "yours"),
        "last": told(scene, scene.last) if scene.last and not scene.sheet else "",
        "log": _log(view, scene),
        "moves": _legal_moves(view),
        "roundEnd": _round_end(sitting, view),
        "canBuild": view.rules.building,
        "canUndo": turn == "yours" and match.seat in view.movers,
        "canLeave": room.has_lobby,
        "unsaved": joined([sitting.unsaved]),
        "resume": joined([sitting.resuming(COMMAND)]),
    }


def coming(sitting: Sitting, move: Move) -> dict[str, str]:
    """The table as an agent shows the card that it is about to play."""
    scene = scene_of(sitting.match.view, sitting.match.labels, move)
    assert scene.coming is not None
    return {"table": felt(scene), "last": told(scene, scene.coming)}


def choices(heading: str, moves: Iterable[Move], values: Mapping[Move, str]) -> str:
    """Moves to choose among, as buttons."""
    buttons = (
        tag(
            "button",
            written(move),
            " ",
            tag("span", values.get(move, "")),
            type="button",
            data_move=str(move),
        )
        for move in moves
    )
    return joined([tag("p", heading), *buttons])


def _legal_moves(view: View) -> list[dict[str, Any]] | None:
    """For the page to show what fits a selection. ``None`` on a table that has too many."""
    moves = list(itertools.islice(view.legal_moves(), _MOST_MOVES + 1))
    if len(moves) > _MOST_MOVES:
        return None
    return [
        {
            "card": str(move.card),
            "verb": move.verb.value,
            "value": move.value,
            "table": format_cards(move.table_cards).split(),
        }
        for move in moves
    ]


def _moves_this_round(view: View) -> int:
    rules = view.rules
    return len(rules.deck) - rules.table_size - view.deck_size - sum(view.hand_sizes)


def _log(view: View, scene: Scene) -> str:
    """This round's latest moves, the newest first."""
    count = min(_MOVES_TOLD, _moves_this_round(view))
    latest = itertools.islice(zip(view.movers[::-1], view.history[::-1], strict=True), count)
    return joined(tag("li", told(scene, Play(seat, move, False))) for seat, move in latest)


def _round_end(sitting: Sitting, view: View) -> dict[str, Any] | None:
    """How the last round ended, until the person has moved in the next."""
    match, total = sitting.match, len(view.movers)
    end = total if view.is_over else total - _moves_this_round(view)
    if not end or match.seat in view.movers[end:]:
        return None
    before, after = match.view_before(end - 1), match.view_before(end)
    scene = scene_of(after, match.labels)
    assert scene.sheet is not None
    assert scene.last is not None
    heading = scene.heading if scene.is_over else f"{scene.sheet.title} has ended"
    parts = (
        tag("h2", heading, id="ending-title"),
        tag("p", "The last move: ", told(scene, scene.last)),
        *round_end(scene, leftovers_of(before, after)),
    )
    return {"moves": end, "sheet": joined(parts)}
