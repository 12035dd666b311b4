"""The ``casino`` command. Each command imports what it needs only when it runs."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from casino_agents.cli.benchmark import benchmark_command
from casino_agents.cli.evaluate import eval_command
from casino_agents.cli.exploit import exploit_command
from casino_agents.cli.export import export_command
from casino_agents.cli.play import play_command
from casino_agents.cli.puzzles import puzzles_command
from casino_agents.cli.replay import replay_command
from casino_agents.cli.solve import solve_command
from casino_agents.cli.stats import stats_command
from casino_agents.cli.tournament import tournament_command
from casino_agents.cli.train import train_command
from casino_agents.cli.warm import warm_command
from casino_agents.reports.text import printable
from casino_env import __version__
from casino_env.errors import AgentError, CasinoError

__all__ = ["main"]

app = typer.Typer(
    help="Train, evaluate and play against agents for the card game Casino.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"casino-env {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command("train")(train_command)
app.command("eval")(eval_command)
app.command("tournament")(tournament_command)
app.command("exploit")(exploit_command)
app.command("solve")(solve_command)
app.command("benchmark")(benchmark_command)
app.command("export")(export_command)
app.command("puzzles")(puzzles_command)
app.command("play")(play_command)
app.command("replay")(replay_command)
app.command("stats")(stats_command)
app.command("warm")(warm_command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake gets one line on standard error, and status 2."""
    _collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app(arguments, prog_name="casino", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except Exception as error:
        lines = _users_mistake(error)
        if lines is None:
            raise
        _say("error", lines)
        status = 2
    sys.exit(status or 0)


def _collect_garbage_seldom() -> None:
    """Importing torch and numba makes many lasting objects, which take seconds to scan."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # or Python would scan them again at exit


def _users_mistake(error: Exception) -> list[str] | None:
    """The lines that explain an error, or ``None`` if the error is a fault of ours."""
    if hasattr(error, "format_message"):  # a usage error, of click or of typer's own copy of it
        return [" ".join(error.format_message().split())]
    if isinstance(error, OSError):
        return [f"{error.filename}: {error.strerror}" if error.filename else str(error)]
    if isinstance(error, AgentError):
        record = ["This record reproduces it:", error.record] if error.record else []
        return [*str(error).split("\n"), *record]
    if isinstance(error, CasinoError):
        return [str(error).replace("\n", " ")]
    return None


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _say("warning", str(message).split("\n"))


def _say(kind: str, lines: list[str]) -> None:
    """Write to standard error. Control codes in a quoted name or file are escaped."""
    print(f"casino: {kind}: " + "\n".join(map(printable, lines)), file=sys.stderr)
