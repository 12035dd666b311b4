"""``casino export``."""

from pathlib import Path
from typing import Annotated

import typer

from casino_agents.cli import common


def export_command(
    agent: Annotated[str, typer.Argument(help="net, a run's folder or a policy file.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the network.")],
    rules: Annotated[str | None, common.rules_option("finnish")] = None,
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    allow_pickle: common.PickleOption = False,
) -> None:
    """Write a network as an ONNX file, to play it without this package."""
    from casino_agents import training
    from casino_agents.observations import described
    from casino_agents.reports.text import printable

    chosen = None
    if rules or players or switch:
        chosen = common.chosen_rules(
            rules, players, switch, agents=[agent], default="finnish", allow_pickle=allow_pickle
        )
    encoding = training.export_onnx(agent, onnx, chosen, allow_pickle=allow_pickle)
    game = "any rules" if encoding.is_family else encoding.rules
    print(printable(f"Wrote {onnx}. It reads {game}, with {described(encoding)}."))
