"""The files of cross-play, all made from the dict that its JSON holds."""

from pathlib import Path

from casino_agents.reports.cautions import cautions
from casino_agents.reports.cells import Results, aim_of, figures_csv, shaded_table
from casino_agents.reports.page import Html, breakable, page, tag
from casino_agents.reports.tournament import write_results
from casino_env import Rules

__all__: list[str] = []


def write_reports(results: Results, folder: Path) -> None:
    """Write the JSON, the CSV file and the page."""
    measures = ("win_rate", "margin")
    contents = {
        "cross_table.csv": figures_csv(results, "cross_table", ("first", "second"), measures),
        "report.html": _html(results),
    }
    write_results(results, folder, contents)


def describe(settings: Results) -> str:
    """What was played, in a line."""
    against = " + ".join(agent["name"] for agent in settings["against"])
    return (
        f"Every pair of {len(settings['agents'])} agents against {against}, {settings['deals']:,}"
        f" duplicate {settings['unit']} of {Rules.from_dict(settings['rules'])},"
        f" seed {settings['seed']}"
    )


def _table(results: Results, measure: str, form: str, even: float) -> Html:
    cells = {(cell["first"], cell["second"]): cell[measure] for cell in results["cross_table"]}
    return shaded_table(
        [agent["name"] for agent in results["agents"]], cells, form, even, aim_of(results, measure)
    )


def _html(results: Results) -> str:
    return page(
        "Casino cross-play",
        tag("p", breakable(describe(results)), ". Every range is a 95% interval over deals."),
        *(tag("p", tag("strong", note)) for note in cautions(results)),
        tag(
            "p",
            "The row's agent has a side's first seat, and the column's is its partner. Blue is"
            " significantly better than the fixed side, orange significantly worse, and a plain"
            " cell neither.",
        ),
        tag("h2", "Margin, in points a round"),
        _table(results, "margin", "+.2f", 0.0),
        tag("h2", "Win rate"),
        _table(results, "win_rate", ".1%", 0.5),
        tag("h2", "Method"),
        tag(
            "p",
            f"Protocol {results['protocol']}: every pair plays the same deals, each from both"
            " sides. No interval is adjusted for the number of comparisons.",
        ),
        kind=f"{results['format']}-report",
        version=results["version"],
    )
