"""A tournament's files, all made from the dict that its JSON holds."""

import json
from collections.abc import Iterator
from pathlib import Path

from casino_agents.reports.cautions import cautions
from casino_agents.reports.cells import Results, aim_of, figure_cell, figures_csv, shaded_table
from casino_agents.reports.charts import interval_chart
from casino_agents.reports.disagreements import disagreements
from casino_agents.reports.names import short_names
from casino_agents.reports.page import Html, breakable, figure, page, table, tag
from casino_env import Rules
from casino_env._support.files import sole_writer, write_file

__all__: list[str] = []

REPORT_FILES = ("results.json", "ratings.csv", "cross_table.csv", "report.html")


def write_reports(results: Results, folder: Path) -> None:
    """Write the JSON, the two CSV files and the page."""
    measured = ["win_rate", "margin", *["corrected_margin"] * ("correct_luck" in results)]
    contents = (
        figures_csv(
            results, "standings", ("rank", "name", "sha256"), ("rating", "win_rate", "lead")
        ),
        figures_csv(results, "cross_table", ("agent", "opponent"), measured),
        _html(results),
    )
    write_results(results, folder, dict(zip(REPORT_FILES[1:], contents, strict=True)))


def write_results(results: Results, folder: Path, reports: dict[str, str]) -> None:
    """Write ``results.json`` and some reports by name, with no other writer in between."""
    contents = {"results.json": json.dumps(results, indent=2, allow_nan=False) + "\n"} | reports
    with sole_writer(folder):
        for name, content in contents.items():
            write_file(folder / name, content)


def describe(settings: Results) -> str:
    """What was played, in a line."""
    return (
        f"{len(settings['agents'])} agents, {settings['deals']:,} duplicate {settings['unit']}"
        f" a pairing of {Rules.from_dict(settings['rules'])}, seed {settings['seed']}"
    )


def _standings(results: Results) -> Html:
    rows = []
    for row in results["standings"]:
        remark = "" if row["lead_significant"] else ", not significant"
        lead = figure_cell(row["lead"], "+.0f", remark) if row["lead"] else ""
        figures = figure_cell(row["rating"], ".0f"), figure_cell(row["win_rate"], ".1%")
        rows.append([row["name"], str(row["rank"]), *figures, lead])
    return table(["Agent", "Rank", "Rating", "Win rate", "Lead over the next"], rows)


def _cross_table(results: Results, measure: str, form: str, even: float) -> Html:
    names = [row["name"] for row in results["standings"]]
    cells = {(cell["agent"], cell["opponent"]): cell[measure] for cell in results["cross_table"]}
    return shaded_table(names, cells, form, even, aim_of(results, measure))


def _without_luck(results: Results) -> list[Html]:
    if "correct_luck" not in results:
        return []
    return [
        tag("h2", "Cross table: margin without luck"),
        tag("p", "The same games, less what better cards gave. The ratings keep their luck."),
        _cross_table(results, "corrected_margin", "+.2f", 0.0),
    ]


def _disagreements(results: Results) -> Iterator[Html]:
    if found := disagreements(results):
        yield tag("h2", "Where the tests disagree", id="disagreements")
    for reason, pairs in found.items():
        yield tag("p", reason)
        yield tag("ul", *(tag("li", breakable(f"{a} over {b}")) for a, b in pairs))


def _html(results: Results) -> str:
    standings, sides = results["standings"], Rules.from_dict(results["rules"]).sides
    names, ratings = [row["name"] for row in standings], [row["rating"] for row in standings]
    mean_rating = sum(rating["mean"] for rating in ratings) / len(ratings)
    leader = short_names(names, 40)[0]
    margin = "corrected_margin" if "correct_luck" in results else "margin"
    margins = {c["opponent"]: c[margin] for c in results["cross_table"] if c["agent"] == names[0]}
    opponents = "the column's agent" + (f" on the other {sides - 1} seats" if sides > 2 else "")
    files = [
        [agent["name"], tag("code", agent["sha256"] or agent["source_sha256"])]
        for agent in results["agents"]
        if agent["sha256"] or agent["source_sha256"]
    ]
    return page(
        "Casino tournament",
        tag("p", f"{describe(results)}. Every range is a 95% interval over deals."),
        *(tag("p", tag("strong", note)) for note in cautions(results)),
        tag("h2", "Standings"),
        _standings(results),
        tag("p", tag("a", "The tests disagree about some pairs: see why.", href="#disagreements"))
        if disagreements(results)
        else "",
        figure(
            interval_chart(names, ratings, "Rating (Elo scale)", mean_rating),
            "Ratings with their intervals. The dashed line is the field's mean.",
        ),
        tag("h2", "Cross table: win rate"),
        tag(
            "p",
            f"The row's agent against {opponents}. Equal agents win {1 / sides:.1%}."
            " Blue is significantly better, orange significantly worse, and a plain cell neither.",
        ),
        _cross_table(results, "win_rate", ".1%", 1 / sides),
        tag("h2", "Cross table: margin"),
        tag("p", "The row's points less the column's, per round."),
        _cross_table(results, "margin", "+.2f", 0.0),
        *_without_luck(results),
        figure(
            interval_chart(names[1:], [margins[name] for name in names[1:]], "Points a round", 0.0),
            f"The margin of the highest rated agent, {leader}, over each opponent.",
        ),
        *_disagreements(results),
        tag("h2", "Method"),
        tag(
            "p",
            f"Protocol {results['protocol']}: every pairing plays the same deals, each from every"
            " side. Ratings are a Bradley-Terry fit to the wins, with ties shared and one more tied"
            " game in each pairing; a lead of 400 means ten times the odds. Their intervals come"
            f" from {results['resamples']:,} random weightings of the deals, each applied to all"
            " pairings at once. No interval is adjusted for the number of comparisons.",
        ),
        table(["Agent", "SHA-256 of its file"], files) if files else "",
        kind=f"{results['format']}-report",
        version=results["version"],
    )
