"""``casino tournament``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from casino_agents.cli import common
from casino_agents.cli.tables import print_table

if TYPE_CHECKING:
    from casino_agents.evaluation import Tournament

__all__: list[str] = []

_OUT_HELP = "The folder for results, and to resume from.  [default: runs/tournament-<settings>]"


def tournament_command(
    agents: Annotated[list[str], typer.Argument(help=f"Two or more. {common.SPEC_HELP}")],
    rules: common.RulesOption = "finnish",
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    rounds: common.RoundsOption = None,
    matches: common.MatchesOption = None,
    seed: common.SeedOption = 0,
    max_rounds: common.MaxRoundsOption = 50,
    workers: common.WorkersOption = None,
    ray: common.RayOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    allow_pickle: common.PickleOption = False,
    json: common.JsonOption = False,
) -> None:
    """Rate agents in a round robin on shared deals. Run it again to resume."""
    from casino_agents.evaluation.round_robin import tournament
    from casino_agents.reports import printable

    with common.working("Playing") as progress:
        result = tournament(
            agents,
            common.chosen_rules(rules, players, switch),
            rounds=rounds,
            matches=matches,
            seed=seed,
            out=out,
            under="runs" if out is None else None,
            workers=workers,
            ray=ray,
            max_rounds=max_rounds,
            allow_pickle=allow_pickle,
            progress=progress,
        )
    if json:
        common.print_json(result.to_dict())
    else:
        _print_standings(result)
    if result.resumed:
        kept = f"{result.resumed} of {len(result.pairings)} pairings"
        typer.echo(f"{kept} were read from an earlier run, and not played again.", err=json)
    typer.echo(printable(f"Wrote report.html, results.json and CSV to {result.folder}"), err=json)


def _print_standings(result: "Tournament") -> None:
    from casino_agents.reports.cautions import cautions
    from casino_agents.reports.tournament import describe, spread

    results, console, rows = result.to_dict(), common.console(), []
    for row in results["standings"]:
        rating, lead = row["rating"], row["lead"]
        verdict = "" if row["lead_significant"] else " (not significant)"
        rows.append(
            [
                f"{row['rank']:>2}. {row['name']}",
                f"{rating['mean']:.0f}",
                spread(rating, ".0f"),
                f"{row['win_rate']['mean']:.1%}",
                f"{lead['mean']:+.0f}{verdict}" if lead else "",
            ]
        )
    console.print(f"{describe(results)}\n", soft_wrap=True)
    print_table(["", "Rating", "95% interval", "Win rate", "Lead over the next"], rows)
    for note in cautions(results):
        console.print(note, soft_wrap=True)
