"""The options and the output that commands share."""

import contextlib
import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Column, Table

from casino_agents.registry import AGENTS, playing_spec, read_pairs, rules_for
from casino_agents.reports.text import printable
from casino_env.rules import PRESETS, Rules

SPEC_HELP = (
    f"One of {', '.join(AGENTS)}; a run's folder; a policy file; llm:model=NAME,url=URL; or"
    " package.module:factory."
)
RULES_HELP = f"One of {', '.join(PRESETS)}; or a TOML file of rules."


def rules_option(default: str) -> Any:
    """``--rules``, for a command that takes them from its runs, or else plays ``default``."""
    return typer.Option("--rules", help=f"{RULES_HELP}  [default: the runs' own, else {default}]")


RulesOption = Annotated[str | None, rules_option("finnish")]
PlayersOption = Annotated[
    int | None, typer.Option("--players", help="2, 3 or 4.  [default: the preset's]")
]
SwitchOption = Annotated[
    list[str] | None,
    typer.Option("--switch", metavar="NAME=VALUE", help="A rule switch, such as teams=true."),
]
SeedOption = Annotated[int, typer.Option("--seed", help="Fixes the deals and the agents' chance.")]
RoundsOption = Annotated[
    int | None, typer.Option("--rounds", help="Deals of one round, each played from every seat.")
]
MatchesOption = Annotated[
    int | None, typer.Option("--matches", help="Whole matches instead, each from every seat.")
]
MaxRoundsOption = Annotated[
    int, typer.Option("--max-rounds", help="Cut a match off after so many rounds.")
]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", help="Processes to play in.  [default: all cores]")
]
RayOption = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="Use this Ray cluster: HOST:PORT or auto."),
]
LuckOption = Annotated[
    bool, typer.Option("--correct-luck", help="Also take the luck of the deals out of margins.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PickleOption = Annotated[
    bool,
    typer.Option("--allow-pickle", help="Load files that run code: a .zip, or your own network."),
]


def chosen_rules(
    preset: str | None,
    players: int | None,
    switches: list[str] | None,
    implied: dict[str, Any] | None = None,
    *,
    agents: Iterable[Any] = (),
    default: str = "finnish",
    allow_pickle: bool = False,
) -> Rules:
    """The rules that ``--rules``, ``--players`` and ``--switch`` give, over any implied switches.

    Without ``--rules``, they start from those that the ``agents`` learned, or from ``default``.
    """
    seats = [] if players is None else [f"players={players}"]
    changes = (implied or {}) | read_pairs(seats + (switches or []))
    return rules_for(agents, preset, default, switches=changes, allow_pickle=allow_pickle)


def note_stand_ins(specs: Iterable[str], rules: Rules) -> None:
    """Say why the result will name another agent than the one that was typed."""
    for spec in dict.fromkeys(specs):
        playing = playing_spec(spec, rules)
        if playing != spec:
            note = f"{spec} has no network for {rules}, so {playing} plays."
            print(printable(note), file=sys.stderr)


def console() -> Console:
    """Standard output, where users' text is never read as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


@contextlib.contextmanager
def working(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a function that shows work done out of a total: on a terminal, and never in a pipe.

    Meanwhile, what users' agents print goes to standard error, so that results stay clean.
    """
    shown = Console(stderr=True, markup=False, highlight=False)
    counts = MofNCompleteColumn(table_column=Column(no_wrap=True, overflow="crop"))
    roomy = (label, BarColumn(), counts, TimeRemainingColumn())
    columns = roomy if shown.width >= 60 else (counts, BarColumn())
    bar = Progress(*columns, console=shown, transient=True, disable=not sys.stderr.isatty())
    with contextlib.redirect_stdout(sys.stderr), bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], texts: Collection[int] = (0,)
) -> None:
    """The columns in ``texts`` are set left, and figures right. What does not fit folds."""
    table = Table(box=None, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="left" if place in texts else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table, "")
