"""``casino replay``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from casino_agents.cli import common

if TYPE_CHECKING:
    from casino_agents.ui.replay import Replay


def replay_command(
    file: Annotated[Path, typer.Argument(help="Records, from casino play or eval --record.")],
    game: Annotated[int | None, typer.Option(help="Which of its games.  [default: 1]")] = None,
    agent: Annotated[
        str | None, typer.Option(help="Rank each turn's moves by this agent, and mark mistakes.")
    ] = None,
    seat: Annotated[
        int | None, typer.Option(help="Show only what this seat saw.  [default: all hands]")
    ] = None,
    move: Annotated[int | None, typer.Option(help="Begin at this move, counted from 1.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page to step through.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row a move.")] = None,
    png: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the picture at --move.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes --agent's chance.  [default: 0]")] = None,
    allow_pickle: common.PickleOption = False,
) -> None:
    """Step through a recorded game, or write it as a page."""
    from casino_agents.reports.text import printable
    from casino_agents.ui import replay_terminal
    from casino_agents.ui.advice import Adviser
    from casino_agents.ui.replay import Replay, read_first_game, read_game
    from casino_env import CasinoError
    from casino_env.render.terminal import Screen
    from casino_env.support.checks import integer

    if seed is not None and agent is None:
        raise CasinoError("--seed fixes the chance of --agent, so it needs that too")
    if move is not None and csv and not (html or png):
        raise CasinoError("--csv writes every move, so leave out --move")
    if game is None:
        record, remark = read_first_game(file)
    else:
        record = read_game(file, game)
        remark = ""
    replay = Replay(record, seat)
    screen = Screen(common.console())
    start = 1 if move is None else integer("--move", move, 1, len(replay.turns))
    outputs = [path for path in (html, csv, png) if path is not None]
    _check_outputs(file, agent, html, csv, png)
    is_live = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
    steps = is_live and not screen.console.is_dumb_terminal
    one_turn = move is not None and not outputs and not steps
    if agent is not None:
        adviser = Adviser(agent, seed=seed or 0, allow_pickle=allow_pickle)
        with common.working("Reviewing") as progress:
            replay.review(adviser, progress, start if one_turn else None)
    if outputs:
        _write(replay, start, html, csv, png)
        screen.say(printable(f"Wrote {', '.join(map(str, outputs))}"))
    elif steps:
        replay_terminal.step_through(replay, screen, start)
    elif one_turn:
        screen.show(
            replay_terminal.turn_lines(replay, replay.turns[start - 1], screen, sys.maxsize)
        )
    else:
        replay_terminal.list_moves(replay, screen)
    if not one_turn:
        replay_terminal.print_findings(replay, screen)
    if remark:
        screen.say(remark)


def _check_outputs(
    file: Path, agent: str | None, html: Path | None, csv: Path | None, png: Path | None
) -> None:
    from casino_agents.registry import files_read
    from casino_agents.ui.replay_files import CSV_COLUMNS, PAGE_FORMAT
    from casino_env import CasinoError
    from casino_env.support.files import check_outputs, same_file
    from casino_env.support.kinds import PICTURE, csv_kind, format_kind

    kinds = (html, format_kind(PAGE_FORMAT)), (csv, csv_kind(CSV_COLUMNS)), (png, PICTURE)
    outputs = [(path, kind) for path, kind in kinds if path is not None]
    for path, _ in outputs:
        if same_file(path, file):
            raise CasinoError(f"cannot write {path}: it is the record itself")
        if path.suffix.lower() == ".jsonl":
            raise CasinoError(f"cannot write {path}: .jsonl is for records")
    check_outputs(outputs, files_read(agent) if agent else ())


def _write(
    replay: "Replay", start: int, html: Path | None, csv: Path | None, png: Path | None
) -> None:
    from casino_agents.ui.replay_files import replay_csv, replay_page
    from casino_env.render import picture, raster
    from casino_env.support.files import write_file

    if html is not None:
        write_file(html, replay_page(replay, start))
    if csv is not None:
        write_file(csv, replay_csv(replay))
    if png is not None:
        write_file(png, raster.png(picture.picture(replay.turns[start - 1].scene)))
