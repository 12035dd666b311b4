"""``casino play``."""

from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common

_STRONGEST = "master, or else champion"
_ADVISER_HELP = f"The agent that gives hints.  [default: {_STRONGEST}]"
_OPPONENTS_HELP = f"One for all other seats, or one for each.  [default: {_STRONGEST}]"
_PORT_HELP = "With --web, the port on this machine.  [default: as before, or 8052, or a free one]"
_SAVE_HELP = "Keep the match in this new file.  [default: runs/play-<time>.jsonl]"


def play_command(
    opponents: Annotated[list[str] | None, typer.Argument(help=_OPPONENTS_HELP)] = None,
    rules: common.RulesOption = None,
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
    from casino_agents.extras import imported
    from casino_agents.search.agents import strongest
    from casino_agents.ui.advice import Adviser
    from casino_agents.ui.dialogue import Dialogue
    from casino_agents.ui.play.match import Match
    from casino_agents.ui.play.open_match import exiting_on_signals, opened_match
    from casino_env import CasinoError
    from casino_env.render.terminal import Screen
    from casino_env.support.kinds import HUMAN

    if not web and (port is not None or no_browser):
        raise CasinoError("--port and --no-browser go with --web")
    server = imported("casino_agents.ui.web.server") if web else None
    opponents = opponents or []
    names_a_game = any(option is not None for option in (rules, players, switch, seat, seed))
    if resume is None:
        implied = {"players": len(opponents) + 1} if len(opponents) > 1 else {}
        agents = [spec for spec in (*opponents, adviser) if spec and spec != HUMAN]
        chosen = common.chosen_rules(
            rules, players, switch, implied, agents=agents, allow_pickle=allow_pickle
        )
        seated = opponents or [strongest(chosen)]
        new_match = Match.dealt(chosen, seed, seat or 0, seated, allow_pickle)
    elif names_a_game:
        raise CasinoError("a resumed match keeps its rules, players, seat and seed")

    def get_match() -> Match:
        if resume is None:
            return new_match
        return Match.resumed(resume, opponents, allow_pickle, may_be_over=web)

    advice = None if adviser is None else Adviser(adviser, allow_pickle=allow_pickle)
    opening = opened_match(get_match, advice, save, resume)
    with exiting_on_signals():
        if server is None:
            with opening as open_match:
                Dialogue(open_match, Screen(common.console())).run()
        else:
            names_a_match = names_a_game or opponents or save or resume
            first = opening if names_a_match else None
            server.serve(first, advice, resumed=resume, port=port, browse=not no_browser)
