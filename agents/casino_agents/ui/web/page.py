"""The one page of ``casino play --web``, and all that its script is told of a match.

What it is told is made from the person's views alone.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

from casino_agents.registry import LADDER, load, split_options, stand_in
from casino_agents.reports.rendering import macros, render
from casino_agents.reports.text import labels
from casino_agents.ui.play.match import Match
from casino_agents.ui.play.open_match import OpenMatch
from casino_agents.ui.web.lessons import about
from casino_agents.ui.web.room import Room
from casino_env import PRESETS, CasinoError, Move, Record, Rules, View
from casino_env.render.scene import Play, leftovers_of, scene_of
from casino_env.rules.words import counted
from casino_env.support.kinds import HUMAN

_PLAYER_COUNTS = (2, 3, 4)
_MOST_MOVES = 5000
_MOVES_LOGGED = 8

_felt = macros("felt.html")
_parts = macros("play_parts.html")


@functools.cache
def play_page() -> str:
    """The page, which is the same for every match."""
    agents = {name: load(name, 0) for name in LADDER}
    games = [_game_on_offer(preset, agents) for preset in PRESETS]
    return render("play.html", games=games, opponents=LADDER, player_counts=_PLAYER_COUNTS)


def _game_on_offer(preset: str, agents: Mapping[str, Any]) -> dict[str, Any]:
    """What the lobby says of a preset."""
    rules = Rules.preset(preset)
    return {
        "preset": preset,
        "title": title_of(rules),
        "about": about(preset),
        "players": rules.players,
        "four_play_in_teams": Rules.preset(preset, players=4).teams,
        "stand_ins": {
            count: _stand_ins(agents, Rules.preset(preset, players=count))
            for count in _PLAYER_COUNTS
        },
    }


def _stand_ins(agents: Mapping[str, Any], rules: Rules) -> dict[str, str]:
    """For each agent that hands over under some rules, the name of the one that plays."""
    specs = {name: stand_in(agent, rules) for name, agent in agents.items()}
    return {name: split_options(spec)[0] for name, spec in specs.items() if spec}


def title_of(rules: Rules) -> str:
    """The name of the nearest preset, as a title."""
    return str(rules).partition(" ")[0].replace("_", " ").capitalize()


def state_of(room: Room) -> dict[str, Any]:
    """What the page needs to draw itself. Its texts are HTML."""
    open_match = room.open_match
    if open_match is None:
        matches = [_saved_match(file, record) for file, record in room.saved.items()]
        return {"stamp": room.stamp, "saved": _parts.saved_matches(matches)}
    match = open_match.match
    view = match.view
    scene = scene_of(view, match.labels)
    if view.is_over:
        turn = "over"
    elif view.to_move == match.seat:
        turn = "yours"
    else:
        turn = "theirs"
    is_yours = turn == "yours"
    return {
        "stamp": room.stamp,
        "game": _parts.text(title_of(view.rules)),
        "file": open_match.path.as_posix(),
        "turn": turn,
        "mover": _parts.text(match.labels[view.to_move]),
        "table": _felt.felt(scene, to_pick=is_yours),
        "last": _felt.told(scene, scene.last) if scene.last and not scene.sheet else "",
        "log": _parts.log(scene, _latest_plays(view)),
        "moves": _legal_moves(view),
        "roundEnd": _round_end(match),
        "canBuild": view.rules.building,
        "canUndo": is_yours and match.seat in view.movers,
        "hasSheet": bool(view.rounds),
        "unsaved": _parts.text(open_match.unsaved),
        "resume": _parts.text(open_match.resuming(room.command)),
    }


def coming(open_match: OpenMatch, move: Move) -> dict[str, str]:
    """The table as an agent shows the card that it is about to play."""
    scene = scene_of(open_match.match.view, open_match.match.labels, move)
    return {"table": _felt.felt(scene), "last": _felt.told(scene, scene.coming)}


def choices(heading: str, values: Mapping[Move, str]) -> str:
    """Moves to choose among, as buttons, each with any text for its value."""
    return str(_parts.choices(heading, values))


def _saved_match(file: str, record: Record) -> dict[str, Any]:
    progress = counted(len(record.moves), "move")
    if record.finished:
        own = record.rules.side_of((record.agents or ()).index(HUMAN))
        winner = record.game.winner
        progress = "A draw" if winner is None else "You won" if winner == own else "You lost"
    return {
        "file": file,
        "is_finished": record.finished,
        "title": title_of(record.rules),
        "opponents": labels([name for name in record.agents or () if name != HUMAN]),
        "progress": progress,
    }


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
            "table": list(map(str, move.table_cards)),
        }
        for move in moves
    ]


def _moves_this_round(view: View) -> int:
    rules = view.rules
    return len(rules.deck) - rules.table_size - view.deck_size - sum(view.hand_sizes)


def _latest_plays(view: View) -> list[Play]:
    """This round's latest moves, the newest first."""
    count = min(_MOVES_LOGGED, _moves_this_round(view))
    newest_first = zip(view.movers[::-1], view.history[::-1], strict=True)
    return [Play(seat, move, False) for seat, move in itertools.islice(newest_first, count)]


def _moves_before_this_round(view: View) -> int:
    return len(view.movers) - (0 if view.is_over else _moves_this_round(view))


def _round_end(match: Match) -> dict[str, Any] | None:
    """How the last round ended, until the person has moved in the next."""
    end = _moves_before_this_round(match.view)
    if not end or match.seat in match.view.movers[end:]:
        return None
    return {"moves": end, "sheet": last_sheet(match)}


def last_sheet(match: Match) -> str:
    """The last move, the leftovers and the score sheet of the latest round to have ended."""
    end = _moves_before_this_round(match.view)
    if not end:
        raise CasinoError("no round has ended yet")
    before = match.view_before(end - 1)
    after = match.view_before(end)
    return str(_parts.ending(scene_of(after, match.labels), leftovers_of(before, after)))
