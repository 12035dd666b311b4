"""``casino benchmark``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casino_agents.benchmarking import SUITES
from casino_agents.cli import common
from casino_agents.cli.common import print_table
from casino_agents.cli.tournament import AssumeOption

if TYPE_CHECKING:
    from casino_agents.reports import benchmark as report

_ALGO_HELP = "Run only these: names in the suite, our algorithms or package.module:name."
_PUBLISHED_HELP = "Add the published scores, and train only what --algo names."
_OUT_HELP = "The folder for results, and to resume from.  [default: runs/benchmark-<suite>]"


def benchmark_command(
    suite: Annotated[str, typer.Option(help=f"{', '.join(SUITES)} or a TOML file.")],
    algo: Annotated[list[str] | None, typer.Option(help=_ALGO_HELP)] = None,
    task: Annotated[list[str] | None, typer.Option(help="Run only these of its tasks.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many.  [default: the suite's]")] = None,
    csv: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Add the scores of your own runs.")
    ] = None,
    published: Annotated[bool, typer.Option("--published", help=_PUBLISHED_HELP)] = False,
    device: Annotated[str, typer.Option(help="cpu, cuda, cuda:N, mps or auto.")] = "cpu",
    correct_luck: common.LuckOption = False,
    train: Annotated[bool, typer.Option(help="Or only report on the --csv files.")] = True,
    allow_pickle: common.PickleOption = False,
    assume_unchanged: AssumeOption = False,
    workers: common.WorkersOption = None,
    ray: common.RayOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_OUT_HELP)] = None,
    json: common.JsonOption = False,
) -> None:
    """Compare algorithms over tasks and seeds. Run it again to resume."""
    import casino_agents
    from casino_agents.reports import printable

    out = out or Path("runs", f"benchmark-{Path(suite).stem}")
    with common.working("Training") as progress:
        results = casino_agents.benchmark(
            suite,
            out,
            algorithms=algo or (),
            tasks=task or (),
            seeds=seeds,
            csv=csv or (),
            published=published,
            device=device,
            correct_luck=correct_luck,
            train=train,
            allow_pickle=allow_pickle,
            assume_unchanged=assume_unchanged,
            workers=workers,
            ray=ray,
            progress=progress,
        )
    if json:
        common.print_json(results)
    else:
        _print_results(results)
    for note in results["warnings"]:
        typer.echo(printable(note), err=True)
    for failure in results["failures"]:
        typer.echo(printable(f"Failed: {out / failure['folder']}: {failure['error']}"), err=True)
    typer.echo(printable(f"Wrote report.html, report.md, results.json and CSV to {out}"), err=json)
    if results["failures"]:
        raise typer.Exit(1)


def _print_results(results: dict[str, Any]) -> None:
    from casino_agents.reports import benchmark as report

    for task in results["tasks"]:
        _print_table(f"{task['name']}: {report.describe(task)}", report.task_table(task))
    if results["overall"]:
        heading = "All tasks together, with random at 0 and counter at 1."
        _print_table(heading, report.overall_table(results))


def _print_table(heading: str, content: "report.Table") -> None:
    from casino_agents.reports import printable
    from casino_agents.reports.benchmark import EXCEPTIONS

    common.console().print(printable(heading), soft_wrap=True)
    texts = [0, *(place for place, name in enumerate(content.header) if name == EXCEPTIONS)]
    print_table(content.header, content.rows, texts=texts)
