"""``casino stats``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from casino_agents.cli import common
from casino_agents.cli.common import print_table


def stats_command(
    files: Annotated[
        list[Path], typer.Argument(help="Records, from casino play or eval --record.")
    ],
    unaided: Annotated[
        bool, typer.Option("--unaided", help="Count only games known to have had no hint or undo.")
    ] = False,
    with_undo: Annotated[
        bool, typer.Option("--with-undo", help="Let games with undo count in the margins.")
    ] = False,
    json: common.JsonOption = False,
) -> None:
    """Sum up recorded games by player, with 95% intervals."""
    from casino_agents.ui.stats import stats
    from casino_env import CasinoError, Rules
    from casino_env.rules.words import counted

    if unaided and with_undo:
        raise CasinoError("--unaided leaves out the games that --with-undo counts: give only one")
    with common.working("Reading") as progress:
        results = stats(
            files, unaided=unaided, with_undo=with_undo, progress=lambda read: progress(read, None)
        )
    if json:
        common.print_json(results)
        return
    console = common.console()
    for game in results["games"]:
        rules = Rules.from_dict(game["rules"])
        console.print(f"{rules}, in points a round\n", soft_wrap=True)
        _print_players(game["players"])
        for remark in _remarks(game["players"], rules.lowest_wins, with_undo):
            console.print(remark, soft_wrap=True)
        console.print()
    if results["repeated"]:
        repeated = counted(results["repeated"], "record")
        console.print(f"Left out {repeated}: copies, or earlier saves of a match.", soft_wrap=True)
    if results["left_out"]:
        aided = counted(results["left_out"], "game")
        console.print(f"Left out {aided} that had help, or may have.", soft_wrap=True)


def _shown(figure: dict[str, float] | None) -> str:
    if figure is None:
        return ""
    reach = "" if figure["low"] is None else f" +-{figure['high'] - figure['mean']:.2f}"
    return f"{figure['mean']:+.2f}{reach}"


def _print_players(players: list[dict[str, Any]]) -> None:
    rows = []
    for player in players:
        parts = [(player["name"], player)]
        if len(player["against"]) > 1:
            parts += ((f"  v {', '.join(each['opponents'])}", each) for each in player["against"])
        for name, row in parts:
            played = [f"{row[key]:,}" for key in ("games", "rounds")]
            margins = [_shown(row[key]) for key in ("margin", "corrected_margin")]
            helped = [f"{row[key]:,}" for key in ("with_hints", "with_undo")]
            rows.append([name, *played, *margins, *helped])
    print_table(["Player", "Games", "Rounds", "Margin", "Without luck", "Hints", "Undo"], rows)


def _remarks(players: list[dict[str, Any]], lowest_wins: bool, with_undo: bool) -> Iterator[str]:
    yield "Intervals are 95%. Hints and Undo count the games in which a person used them."
    if lowest_wins:
        yield "The lowest total wins, so a negative margin is a lead."
    if any(row["margin"] and not row["corrected_margin"] for row in players):
        yield "No function measures luck under these rules."
    if any(row["deals"] == 1 for row in players):
        yield "One deal gives no interval."
    if any(row["with_undo"] for row in players):
        if with_undo:
            yield "Games with undo are in the margins, which flatters the person."
        else:
            yield "Games with undo are left out of Rounds and the margins: --with-undo counts them."
    if any(row["unfinished"] for row in players):
        yield "Some games are unfinished: only their finished rounds count."
    if any(row["help_unknown"] for row in players):
        yield "Some records do not say whether hints or undo were used."
