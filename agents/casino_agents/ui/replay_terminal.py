"""A replay in the terminal: stepped through with keys, or listed whole."""

import re
from collections.abc import Iterable, Iterator

import typer
from rich.text import Text

from casino_agents.ui.replay import Replay, Turn
from casino_env.render.terminal import Screen

_RANKED = 4
# Keys that arrive together are read together. The pairs are those of Windows' console.
_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Z~]|[\x00\xe0].|.", re.DOTALL)
_KEYS = {
    "next": ("\x1b[C", "\x1bOC", "\xe0M", "n", "l", " ", "\r", "\n"),
    "back": ("\x1b[D", "\x1bOD", "\xe0K", "p", "h", "\x7f"),
    "next round": ("\x1b[B", "\x1bOB", "\x1b[6~", "\xe0P", "j"),
    "round back": ("\x1b[A", "\x1bOA", "\x1b[5~", "\xe0H", "k"),
    "start": ("\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~", "\xe0G", "g"),
    "end": ("\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~", "\xe0O", "G"),
    "next mistake": ("m",),
    "mistake back": ("M",),
    "quit": ("q", "Q", "\x1b"),
}
_ACTION_OF_KEY = {key: action for action, keys in _KEYS.items() for key in keys}


def step_through(replay: Replay, screen: Screen, start: int) -> None:
    """Show one turn at a time on the whole terminal, from the turn numbered ``start``."""
    mistakes = f"m/M: {replay.mark}s, " if replay.mistakes else ""
    keys = Text(f"Left/Right: moves, Up/Down: rounds, {mistakes}Home/End, q: quit", "dim")
    index = start - 1
    actions = _actions_typed()
    with screen.console.screen() as window:
        while True:
            footer = screen.wrapped(keys)
            height = screen.console.height - len(footer)
            lines = turn_lines(replay, replay.turns[index], screen, height)[:height]
            padding = [Text()] * (height - len(lines))
            window.update(Text("\n").join([*lines, *padding, *footer]))
            action = next(actions, "quit")
            if action == "quit":
                return
            index = _index_after(replay, index, action)


def _actions_typed() -> Iterator[str]:
    try:
        while keys := typer.getchar():
            yield from (_ACTION_OF_KEY.get(key, "") for key in _KEY.findall(keys))
    except EOFError:
        return


def _index_after(replay: Replay, index: int, action: str) -> int:
    last = len(replay.turns) - 1
    if "round" in action:
        stops = [0, *(turn.number - 1 for turn in replay.turns if turn.scene.sheet), last]
    elif "mistake" in action:
        stops = [turn.number - 1 for turn in replay.mistakes]
    else:
        stops = list(range(last + 1))
    if action.startswith("next"):
        return min((stop for stop in stops if stop > index), default=index)
    if action.endswith("back"):
        return max((stop for stop in stops if stop < index), default=index)
    return {"start": 0, "end": last}.get(action, index)


def turn_lines(replay: Replay, turn: Turn, screen: Screen, height: int) -> list[Text]:
    """A turn's move, its position and the adviser's ranking, within ``height`` if they fit."""
    scene = turn.scene
    title = Text(replay.place(turn), "bold")
    if scene.coming:
        title = Text.assemble(title, ". ", screen.play(scene, scene.coming))
    above = screen.wrapped(title, 2)
    below = list(_ranking(replay, turn, screen))
    if scene.sheet and scene.is_over:
        below += [Text(), *screen.sheet(scene.sheet)]
    elif scene.sheet:
        points = " to ".join(map(str, scene.sheet.points))
        below += screen.wrapped(Text(f"{scene.sheet.title} has just ended, {points}.", "bold"))
    # Leaving the same room on every turn keeps the cards from changing size.
    room = height - len(above) - max(len(below), _RANKED + 3 if replay.adviser else 0)
    return above + screen.scene(scene, room) + below


def _ranking(replay: Replay, turn: Turn, screen: Screen) -> Iterator[Text]:
    ranking = turn.ranking
    if ranking is None:
        return
    yield from screen.wrapped(_verdict(replay, turn))
    if ranking.unit:
        yield from screen.wrapped(Text(f"Ranked by {ranking.unit.meaning}:", "dim"))
    for move in turn.ranked(_RANKED):
        figures = f"{ranking.place(move) or '-':>3} {ranking.written(move):>7}  "
        played = ("  <- played", "bold") if move == turn.move else ""
        yield from screen.wrapped(Text.assemble(figures, screen.move(move), played), len(figures))


def _verdict(replay: Replay, turn: Turn) -> Text:
    return Text(turn.verdict(replay.adviser), "bold red" if turn.is_mistake else "")


def list_moves(replay: Replay, screen: Screen) -> None:
    """Print every move and score sheet."""
    screen.say(replay.title, style="bold")
    screen.say(replay.summary, "\n")
    for turn in replay.turns:
        if turn.scene.sheet:
            screen.show([Text(), *screen.sheet(turn.scene.sheet), Text()])
        _print_moves(replay, [turn], screen)


def print_findings(replay: Replay, screen: Screen) -> None:
    """Print what the review found."""
    for finding in (*replay.findings(), *replay.luck):
        screen.say(finding, indent=2)
    if replay.mistakes:
        screen.say(f"{replay.mistakes_heading}:", style="bold")
        _print_moves(replay, replay.mistakes, screen)


def _print_moves(replay: Replay, turns: Iterable[Turn], screen: Screen) -> None:
    for turn in turns:
        if turn.scene.coming:
            screen.say(f"{turn.number:>4}  ", screen.play(turn.scene, turn.scene.coming), indent=6)
        if turn.ranking and not turn.agrees:
            best = screen.move(turn.ranking.best)
            screen.say(" " * 8, _verdict(replay, turn), " Best: ", best, indent=8)
