"""``casino play``."""

from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common

__all__: list[str] = []

_STRONGEST = "champion"
_OPPONENTS_HELP = f"One for all other seats, or one for each.  [default: {_STRONGEST}]"
_SAVE_HELP = "Keep the match in this new file.  [default: runs/play-<time>.jsonl]"


def play_command(
    opponents: Annotated[list[str] | None, typer.Argument(help=_OPPONENTS_HELP)] = None,
    rules: Annotated[
        str | None, typer.Option(help="finnish, classic, standard or mini.  [default: finnish]")
    ] = None,
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    seat: Annotated[int | None, typer.Option(help="Your seat. Seat 0 leads.  [default: 0]")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals.  [default: random]")] = None,
    adviser: Annotated[str, typer.Option(help="The agent that gives hints.")] = _STRONGEST,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help=_SAVE_HELP)] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on with a saved match.")
    ] = None,
    allow_pickle: common.PickleOption = False,
) -> None:
    """Play a match against agents in the terminal."""
    from casino_agents.people.advice import Adviser
    from casino_agents.people.play.dialogue import Dialogue
    from casino_agents.people.play.match import SAVE_ELSEWHERE, Match, file_for_match
    from casino_env import CasinoError
    from casino_env.render.terminal import Screen

    opponents = opponents or []
    if resume is None:
        seated = players is not None or any(s.startswith("players") for s in switch or ())
        if not seated and len(opponents) > 1:
            players = len(opponents) + 1
        chosen = common.chosen_rules("finnish" if rules is None else rules, players, switch)
        match = Match.dealt(chosen, seed, seat or 0, opponents or [_STRONGEST], allow_pickle)
    elif any(option is not None for option in (rules, players, switch, seat, seed)):
        raise CasinoError("a resumed match keeps its rules, players, seat and seed")
    advice = Adviser(adviser, allow_pickle=allow_pickle)
    with file_for_match(save, resume) as path:
        if resume is not None:  # read under the lock, so that no other sitting's move is lost
            match = Match.resumed(resume, opponents, allow_pickle)
        try:
            match.save(path)
        except CasinoError as error:
            raise CasinoError(f"{error}. {SAVE_ELSEWHERE}") from None
        Dialogue(match, advice, path, Screen(common.console())).run()
