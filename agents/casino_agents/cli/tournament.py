"""``casino tournament``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casino_agents.cli import common
from casino_agents.cli.tables import print_table

if TYPE_CHECKING:
    from casino_agents.evaluation import CrossPlay, Tournament

__all__: list[str] = []

_OUT_HELP = "The folder for results, and to resume from.  [default: runs/tournament-<settings>]"
_CROSS_PLAY_HELP = "Instead, play every pair as partners. It implies 4 players in teams."
_AGAINST_HELP = "The fixed side of --cross-play. Twice, it names both seats.  [default: greedy]"


def tournament_command(
    agents: Annotated[list[str], typer.Argument(help=f"Two or more. {common.SPEC_HELP}")],
    rules: common.RulesOption = "finnish",
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    rounds: common.RoundsOption = None,
    matches: common.MatchesOption = None,
    seed: common.SeedOption = 0,
    correct_luck: common.LuckOption = False,
    max_rounds: common.MaxRoundsOption = 50,
    workers: common.WorkersOption = None,
    ray: common.RayOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    cross_play: Annotated[bool, typer.Option("--cross-play", help=_CROSS_PLAY_HELP)] = False,
    against: Annotated[list[str] | None, typer.Option(metavar="SPEC", help=_AGAINST_HELP)] = None,
    allow_pickle: common.PickleOption = False,
    json: common.JsonOption = False,
) -> None:
    """Rate agents in a round robin on shared deals. Run it again to resume."""
    from casino_agents import evaluation
    from casino_agents.reports import printable
    from casino_env import CasinoError

    if against and not cross_play:
        raise CasinoError("--against names the fixed side of --cross-play, so it needs that too")
    if correct_luck and cross_play:
        raise CasinoError("--correct-luck is for two players, but --cross-play has four")
    result: Tournament | CrossPlay
    with common.working("Playing") as progress:
        options: dict[str, Any] = {
            "rounds": rounds, "matches": matches, "seed": seed, "max_rounds": max_rounds,
            "out": out, "under": "runs" if out is None else None,
            "workers": workers, "ray": ray, "allow_pickle": allow_pickle, "progress": progress,
        }  # fmt: skip
        if cross_play:
            chosen = common.chosen_rules(rules, players, switch, {"players": 4, "teams": True})
            side = against or ["greedy"]
            fixed = side[0] if len(side) == 1 else tuple(side)
            result = evaluation.cross_play(agents, fixed, chosen, **options)
        else:
            chosen = common.chosen_rules(rules, players, switch)
            result = evaluation.tournament(agents, chosen, correct_luck=correct_luck, **options)
    if json:
        common.print_json(result.to_dict())
    else:
        (_print_pairs if cross_play else _print_standings)(result.to_dict())
    if result.resumed:
        count = len(result.pairings if isinstance(result, evaluation.Tournament) else result.table)
        kept = f"{result.resumed} of {count} pairings"
        typer.echo(f"{kept} were read from an earlier run, and not played again.", err=json)
    typer.echo(printable(f"Wrote report.html, results.json and CSV to {result.folder}"), err=json)


def _print_pairs(results: dict[str, Any]) -> None:
    from casino_agents.reports import printable
    from casino_agents.reports.cautions import cautions
    from casino_agents.reports.cells import spread
    from casino_agents.reports.cross_play import describe

    console, rows = common.console(), []
    for cell in results["cross_table"]:
        margin, wins = cell["margin"], cell["win_rate"]
        figures = f"{margin['mean']:+.2f}", spread(margin, "+.2f"), f"{wins['mean']:.1%}"
        rows.append([f"{cell['first']} + {cell['second']}", *figures, spread(wins, ".1%")])
    console.print(f"{printable(describe(results))}\n", soft_wrap=True)
    print_table(["", "Margin", "95% interval", "Win rate", "95% interval"], rows)
    for note in cautions(results):
        console.print(note, soft_wrap=True)


def _print_standings(results: dict[str, Any]) -> None:
    from casino_agents.reports.cautions import cautions
    from casino_agents.reports.cells import spread
    from casino_agents.reports.tournament import describe

    console, rows = common.console(), []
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
    if "correct_luck" in results:
        _print_corrected(results)
    for note in cautions(results):
        console.print(note, soft_wrap=True)


def _print_corrected(results: dict[str, Any]) -> None:
    from casino_agents.reports.cells import spread

    ranks, rows = {row["name"]: row["rank"] for row in results["standings"]}, []
    for cell in sorted(results["cross_table"], key=lambda cell: ranks[cell["agent"]]):
        if ranks[cell["agent"]] < ranks[cell["opponent"]]:
            margin, corrected = cell["margin"], cell["corrected_margin"]
            figures = f"{margin['mean']:+.2f}", f"{corrected['mean']:+.2f}"
            pair = f"{cell['agent']} against {cell['opponent']}"
            rows.append([pair, *figures, spread(corrected, "+.2f")])
    print_table(["", "Margin", "Without luck", "95% interval"], rows)
