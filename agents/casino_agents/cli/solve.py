"""``casino solve``."""

from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common

_OUT_HELP = "Keep the equilibrium in this file, which other commands take as an agent."
_TOLERANCE_HELP = "The most points a round that a best response may win from it."


def solve_command(
    rules: Annotated[str, typer.Option(help=common.RULES_HELP)] = "mini",
    switch: common.SwitchOption = None,
    tolerance: Annotated[float, typer.Option(help=_TOLERANCE_HELP)] = 0.002,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=_OUT_HELP)] = None,
    json: common.JsonOption = False,
) -> None:
    """Find the value and an equilibrium of a small game of two."""
    from casino_agents import solve
    from casino_env.support.files import check_outputs
    from casino_env.support.kinds import EQUILIBRIUM

    chosen = common.chosen_rules(rules, None, switch)
    if out:
        check_outputs([(out, EQUILIBRIUM)], [rules])
    with common.working("Solving") as progress:
        solved = solve(chosen, tolerance, progress=progress)
    if out:
        solved.save(out)
    if json:
        common.print_json(solved.to_dict())
    else:
        common.console().print(str(solved), soft_wrap=True)
