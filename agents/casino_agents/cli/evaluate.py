"""``casino eval``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casino_agents.cli import common
from casino_agents.cli.common import print_table

if TYPE_CHECKING:
    from casino_agents.evaluation import Evaluation, Interval


def _partner_option(side: str) -> Any:
    return typer.Option(metavar="SPEC", help=f"In teams, who plays {side}'s second seat.")


def eval_command(
    a: Annotated[str, typer.Argument(help=common.SPEC_HELP)],
    b: Annotated[str, typer.Argument(help="Its opponent, who plays all the other sides.")],
    partner_a: Annotated[str | None, _partner_option("A")] = None,
    partner_b: Annotated[str | None, _partner_option("B")] = None,
    rules: common.RulesOption = None,
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    rounds: common.RoundsOption = None,
    matches: common.MatchesOption = None,
    seed: common.SeedOption = 0,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Stop once a sequential test names a winner.")
    ] = False,
    correct_luck: common.LuckOption = False,
    max_rounds: common.MaxRoundsOption = 50,
    workers: common.WorkersOption = None,
    ray: common.RayOption = None,
    record: Annotated[Path | None, typer.Option(help="Write every game to this file.")] = None,
    transcripts: Annotated[
        Path | None, typer.Option(help="Write a language model's prompts and replies to this file.")
    ] = None,
    per_deal: Annotated[Path | None, typer.Option(help="Write each game's result as CSV.")] = None,
    allow_pickle: common.PickleOption = False,
    json: common.JsonOption = False,
) -> None:
    """Compare two agents on duplicate deals, with 95% intervals."""
    from casino_agents.evaluation import evaluate
    from casino_agents.evaluation.entrants import agents_in, entered
    from casino_agents.evaluation.replies import TRANSCRIPTS
    from casino_agents.evaluation.result import DEAL_COLUMNS
    from casino_agents.registry import files_read
    from casino_env.support.files import check_outputs
    from casino_env.support.kinds import RECORDS, csv_kind

    if until_decided and rounds is None and matches is None:
        rounds = 100_000
    outputs = (record, RECORDS), (transcripts, TRANSCRIPTS), (per_deal, csv_kind(DEAL_COLUMNS))
    with common.working("Playing") as progress:
        specs = [spec for spec in (a, b, partner_a, partner_b) if spec is not None]
        inputs = [file for spec in specs for file in files_read(spec)]
        check_outputs([(path, kind) for path, kind in outputs if path], inputs)
        side_a = entered(a if partner_a is None else (a, partner_a), allow_pickle=allow_pickle)
        side_b = entered(b if partner_b is None else (b, partner_b), allow_pickle=allow_pickle)
        entrants = [*agents_in(side_a), *agents_in(side_b)]
        chosen = common.chosen_rules(rules, players, switch, agents=entrants)
        common.note_stand_ins(specs, chosen)
        result = evaluate(
            side_a,
            side_b,
            chosen,
            rounds=rounds,
            matches=matches,
            seed=seed,
            until_decided=until_decided,
            correct_luck=correct_luck,
            workers=workers,
            ray=ray,
            max_rounds=max_rounds,
            record=record,
            transcripts=transcripts,
            progress=progress,
        )
    try:
        if per_deal:
            result.save_deals(per_deal)
    finally:  # the figures are still worth having if the disk is full
        if json:
            common.print_json(result.to_dict())
        else:
            _print_report(result)


def _cells(interval: "Interval", form: str) -> tuple[str, str]:
    return f"{interval.mean:{form}}", f"{interval.low:{form}} to {interval.high:{form}}"


def _print_report(result: "Evaluation") -> None:
    from casino_agents.reports import printable
    from casino_agents.reports.results import cautions

    names = list(map(printable, result.names))
    console = common.console()
    a, b = names
    console.print(f"{a} against {b}: {result.deals:,} duplicate {result.unit} of {result.rules}\n")
    rows = [["All", *_cells(result.margin, "+.2f"), *_cells(result.win_rate, ".1%")]]
    if corrected := result.corrected_margin:
        rows.append(["  without luck", *_cells(corrected, "+.2f")])
    for side, seat in enumerate(result.by_seat):
        label = f"  as {'side' if result.rules.teams else 'seat'} {side}"
        rows.append([label, *_cells(seat["margin"], "+.2f"), *_cells(seat["win_rate"], ".1%")])
    titles = {each.category: result.rules.title_of(each) for each in result.rules.majorities}
    for category, part in result.by_category.items():
        rows.append(
            [f"  from {titles.get(category, category.replace('_', ' '))}", *_cells(part, "+.2f")]
        )
    print_table(["", "Margin", "95% interval", "Win rate", "95% interval"], rows)
    rows = []
    for agent in result.agents:
        counts = (f"{agent[name]:.2f}" for name in ("sweeps_per_round", "builds_per_round"))
        rows.append([agent["name"], *counts, f"{1000 * agent['seconds_per_move']:.4f}"])
    print_table(["", "Sweeps a round", "Builds a round", "ms a move"], rows)
    for note in cautions(result.to_dict()):
        console.print(note, soft_wrap=True)
    basis = f"margin{' without luck' if corrected else ''}, in points a round"
    basis = basis if result.unit == "rounds" else "win rate"
    if result.rules.lowest_wins:
        console.print("The lowest total wins, so a negative margin is a lead.", soft_wrap=True)
    if result.stronger is None:
        console.print(f"The difference is not significant (by the {basis}).", soft_wrap=True)
    else:
        console.print(f"{names[result.stronger]} is stronger (by the {basis}).", soft_wrap=True)
