"""``casino puzzles``."""

import json
from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common

_LIST_HELP = "Whether a prompt numbers the legal moves."


def puzzles_command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them, a line each.")],
    rules: Annotated[str, typer.Option(help=common.RULES_HELP)] = "finnish",
    switch: common.SwitchOption = None,
    count: Annotated[int, typer.Option(help="How many.")] = 1000,
    seed: common.SeedOption = 0,
    list_moves: Annotated[bool, typer.Option(help=_LIST_HELP)] = True,
) -> None:
    """Write solved endings as prompts, with the exact loss of every move."""
    from casino_agents.language.endings import FORMAT, puzzles
    from casino_agents.reports.text import printable
    from casino_env.support.files import check_outputs, replacing
    from casino_env.support.kinds import format_kind

    found = puzzles(common.chosen_rules(rules, None, switch), count, seed, list_moves=list_moves)
    check_outputs([(out, format_kind(FORMAT))], [rules])
    with common.working("Solving") as progress, replacing(out) as write:
        for done, puzzle in enumerate(found, 1):
            write(f"{json.dumps(puzzle)}\n".encode())
            progress(done, count)
    print(printable(f"Wrote {count:,} puzzles to {out}"))
