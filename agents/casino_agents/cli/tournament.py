"""``casino tournament``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casino_agents.cli import common
from casino_agents.cli.common import print_table

if TYPE_CHECKING:
    from casino_agents.evaluation import CrossPlay, Tournament

_OUT_HELP = "The folder for results, and to resume from.  [default: runs/tournament-<settings>]"
_CROSS_PLAY_HELP = "Instead, play every pair as partners. It implies 4 players in teams."
_AGAINST_HELP = "The fixed side of --cross-play. Twice, it names both seats.  [default: greedy]"
_TRANSCRIPTS_HELP = "Keep the prompts and replies of language models, in a file for each pairing."
_ASSUME_HELP = "Reuse stored results of your own code, and of another version of casino-env."

AssumeOption = Annotated[bool, typer.Option("--assume-unchanged", help=_ASSUME_HELP)]


def tournament_command(
    agents: Annotated[list[str], typer.Argument(help=f"Two or more. {common.SPEC_HELP}")],
    rules: common.RulesOption = None,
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
    assume_unchanged: AssumeOption = False,
    transcripts: Annotated[Path | None, typer.Option(metavar="DIR", help=_TRANSCRIPTS_HELP)] = None,
    cross_play: Annotated[bool, typer.Option("--cross-play", help=_CROSS_PLAY_HELP)] = False,
    against: Annotated[list[str] | None, typer.Option(metavar="SPEC", help=_AGAINST_HELP)] = None,
    allow_pickle: common.PickleOption = False,
    json: common.JsonOption = False,
) -> None:
    """Rate agents in a round robin on shared deals. Run it again to resume."""
    from casino_agents import evaluation
    from casino_agents.evaluation.entrants import entered
    from casino_agents.evaluation.pairings import entered_agents
    from casino_agents.evaluation.tournaments import IN_TEAMS
    from casino_agents.reports import printable
    from casino_env import CasinoError

    if against and not cross_play:
        raise CasinoError("--against names the fixed side of --cross-play, so it needs that too")
    if correct_luck and cross_play:
        raise CasinoError("--correct-luck is for two players, but --cross-play has four")
    result: Tournament | CrossPlay
    with common.working("Playing") as progress:
        entrants = [entrant for _, entrant in entered_agents(agents, allow_pickle=allow_pickle)]
        side = [entered(spec, allow_pickle=allow_pickle) for spec in against or ["greedy"]]
        implied = IN_TEAMS if cross_play else None
        chosen = common.chosen_rules(rules, players, switch, implied, agents=[*entrants, *side])
        common.note_stand_ins([*agents, *(against or [])], chosen)
        options: dict[str, Any] = {
            "rounds": rounds,
            "matches": matches,
            "seed": seed,
            "max_rounds": max_rounds,
            "out": out,
            "under": "runs" if out is None else None,
            "assume_unchanged": assume_unchanged,
            "transcripts": transcripts,
            "workers": workers,
            "ray": ray,
            "progress": progress,
        }
        if cross_play:
            fixed = side[0] if len(side) == 1 else tuple(side)
            result = evaluation.cross_play(entrants, fixed, chosen, **options)
            count = len(result.table)
        else:
            result = evaluation.tournament(entrants, chosen, correct_luck=correct_luck, **options)
            count = len(result.pairings)
    if json:
        common.print_json(result.to_dict())
    elif cross_play:
        _print_pairs(result.to_dict())
    else:
        _print_standings(result.to_dict())
    if result.resumed:
        kept = f"{result.resumed} of {count} pairings"
        typer.echo(f"{kept} were read from an earlier run, and not played again.", err=json)
    typer.echo(printable(f"Wrote report.html, results.json and CSV to {result.folder}"), err=json)


def _print_pairs(results: dict[str, Any]) -> None:
    from casino_agents.reports import printable
    from casino_agents.reports.results import spread
    from casino_agents.reports.tournament import (
        advantage,
        advantage_name,
        describe_cross_play,
        describe_gap,
        report_cautions,
    )

    console = common.console()
    rows = [
        [
            f"{cell['first']} + {cell['second']}",
            f"{advantage(results, cell['margin'])['mean']:+.2f}",
            spread(advantage(results, cell["margin"]), "+.2f"),
            f"{cell['win_rate']['mean']:.1%}",
            spread(cell["win_rate"], ".1%"),
        ]
        for cell in results["cross_table"]
    ]
    console.print(f"{printable(describe_cross_play(results))}\n", soft_wrap=True)
    margin = advantage_name(results).capitalize()
    print_table(["", margin, "95% interval", "Win rate", "95% interval"], rows)
    console.print(describe_gap(results), soft_wrap=True)
    for note in report_cautions(results):
        console.print(note, soft_wrap=True)


def _print_standings(results: dict[str, Any]) -> None:
    from casino_agents.reports.results import spread
    from casino_agents.reports.tournament import describe, report_cautions

    console = common.console()
    rows = []
    for row in results["standings"]:
        rating = row["rating"]
        lead = row["lead"]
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
    for note in report_cautions(results):
        console.print(note, soft_wrap=True)


def _print_corrected(results: dict[str, Any]) -> None:
    from casino_agents.reports.results import spread
    from casino_agents.reports.tournament import advantage, advantage_name

    ranks = {row["name"]: row["rank"] for row in results["standings"]}
    cells = sorted(results["cross_table"], key=lambda cell: ranks[cell["agent"]])
    rows = [
        [
            f"{cell['agent']} against {cell['opponent']}",
            f"{advantage(results, cell['margin'])['mean']:+.2f}",
            f"{advantage(results, cell['corrected_margin'])['mean']:+.2f}",
            spread(advantage(results, cell["corrected_margin"]), "+.2f"),
        ]
        for cell in cells
        if ranks[cell["agent"]] < ranks[cell["opponent"]]
    ]
    margin = advantage_name(results).capitalize()
    print_table(["", margin, "Without luck", "95% interval"], rows)
