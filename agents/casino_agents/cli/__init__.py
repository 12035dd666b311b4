"""The ``casino`` command. Each command imports what it needs only when it runs."""

import codecs
import locale
import sys
import warnings
from collections.abc import Sequence

import typer

from casino_agents.cli.benchmark import benchmark_command
from casino_agents.cli.evaluate import eval_command
from casino_agents.cli.exploit import exploit_command
from casino_agents.cli.play import play_command
from casino_agents.cli.replay import replay_command
from casino_agents.cli.stats import stats_command
from casino_agents.cli.tournament import tournament_command
from casino_agents.cli.train import train_command
from casino_agents.cli.warm import warm_command

__all__ = ["main"]

app = typer.Typer(
    help="Train, evaluate and play against agents for the card game Casino.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
app.command("train")(train_command)
app.command("eval")(eval_command)
app.command("tournament")(tournament_command)
app.command("exploit")(exploit_command)
app.command("benchmark")(benchmark_command)
app.command("play")(play_command)
app.command("replay")(replay_command)
app.command("stats")(stats_command)
app.command("warm")(warm_command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A user's mistake gets one line on standard error, and status 2."""
    _suit_the_locale()
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status = app(arguments, prog_name="casino", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    except Exception as error:
        if (message := _users_mistake(error)) is None:
            raise
        _say(f"error: {message}")
        status = 2
    sys.exit(status or 0)


def _suit_the_locale() -> None:
    """Escape what cannot be shown. Under the C locale, Python would write UTF-8 all the same."""
    is_ascii = codecs.lookup(locale.getencoding()).name == "ascii"
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="ascii" if is_ascii else None, errors="backslashreplace")


def _users_mistake(error: Exception) -> str | None:
    if hasattr(error, "format_message"):  # a usage error, of click or of typer's own copy of it
        return " ".join(error.format_message().split())
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    from casino_env import AgentError, CasinoError

    if isinstance(error, AgentError):
        return (
            f"{error}\nThis record reproduces it:\n{error.record}" if error.record else str(error)
        )
    return " ".join(str(error).splitlines()) if isinstance(error, CasinoError) else None


def _say(message: str) -> None:
    print(f"casino: {message}", file=sys.stderr)
