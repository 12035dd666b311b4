"""``casino play``."""

from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common

__all__: list[str] = []

_STRONGEST = "master, or else champion"
_ADVISER_HELP = f"The agent that gives hints.  [default: {_STRONGEST}]"
_OPPONENTS_HELP = f"One for all other seats, or one for each.  [default: {_STRONGEST}]"
_PORT_HELP = "With --web, the port on this machine.  [default: 8052, or any that is free]"
_SAVE_HELP = "Keep the match in this new file.  [default: runs/play-<time>.jsonl]"


def play_command(
    opponents: Annotated[list[str] | None, typer.Argument(help=_OPPONENTS_HELP)] = None,
    rules: Annotated[
        str | None, typer.Option(help=f"{common.RULES_HELP}  [default: finnish]")
    ] = None,
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    seat: Annotated[int | None, typer.Option(help="Your seat. Seat 0 leads.  [default: 0]")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals.  [default: random]")] = None,
    adviser: Annotated[str | None, typer.Option(help=_ADVISER_HELP)] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help=_SAVE_HELP)] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on with a saved match.")
    ] = None,
    allow_pickle: common.PickleOption = False,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help=_PORT_HELP)] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="With --web, only print the address.")
    ] = False,
) -> None:
    """Play a match against agents, in the terminal or the browser."""
    from casino_agents._lazy import imported
    from casino_agents.people.advice import Adviser
    from casino_agents.people.play.dialogue import Dialogue
    from casino_agents.people.play.match import Match
    from casino_agents.people.play.sitting import sitting_at
    from casino_agents.search.master import strongest
    from casino_env import CasinoError
    from casino_env.render.terminal import Screen

    if not web and (port is not None or no_browser):
        raise CasinoError("--port and --no-browser go with --web")
    server = imported("casino_agents.people.web.server") if web else None
    named = opponents or []
    names_a_game = any(option is not None for option in (rules, players, switch, seat, seed))
    if resume is None:
        seated = players is not None or any(s.startswith("players") for s in switch or ())
        if not seated and len(named) > 1:
            players = len(named) + 1
        chosen = common.chosen_rules("finnish" if rules is None else rules, players, switch)
        match = Match.dealt(chosen, seed, seat or 0, named or [strongest(chosen)], allow_pickle)
    elif names_a_game:
        raise CasinoError("a resumed match keeps its rules, players, seat and seed")
    advice = None if adviser is None else Adviser(adviser, allow_pickle=allow_pickle)
    opening = sitting_at(
        lambda: Match.resumed(resume, named, allow_pickle) if resume else match,
        advice,
        save,
        resume,
    )
    if server is None:
        with opening as sitting:
            Dialogue(sitting, Screen(common.console())).run()
    else:
        first = opening if names_a_game or named or save or resume else None
        server.serve(first, advice, allow_pickle=allow_pickle, port=port, browse=not no_browser)
