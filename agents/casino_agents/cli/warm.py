"""``casino warm``."""

from typing import Annotated

import typer

from casino_agents.cli import common


def warm_command(
    workers: Annotated[
        int | None, typer.Option("--workers", help="Processes to compile in.  [default: all cores]")
    ] = None,
    training: Annotated[
        bool, typer.Option("--training", help="Compile only what the default training needs.")
    ] = False,
) -> None:
    """Compile everything now, so that no later command or worker waits for it."""
    from casino_agents.warming import warm

    with common.working("Compiling") as progress:
        warm(workers, progress, training=training)
    print("Training is compiled." if training else "Everything is compiled.")
