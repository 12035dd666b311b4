"""The files of a tournament or of cross-play, all made from the dict that its JSON holds."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from casino_agents.reports.charts import interval_chart
from casino_agents.reports.rendering import render
from casino_agents.reports.results import (
    ESTIMATE_PARTS,
    Estimate,
    Results,
    cautions,
    side_of,
    spread,
)
from casino_agents.reports.text import csv_text, short_names
from casino_env import Rules
from casino_env.support.files import sole_writer, write_file

REPORT_FILES = ("results.json", "ratings.csv", "cross_table.csv", "report.html")
_BLUE = "31, 102, 168"
_ORANGE = "214, 110, 20"

# Why two tests can disagree about a pair.
_RATING_ALONE = (
    "The lead in rating is significant, but the pair's own win rate is not. A rating also draws on"
    " the games against all other agents, and a win rate's interval is the more cautious one."
)
_PAIR_ALONE = (
    "The pair's own win rate is significant, but the lead in rating is not. A rating also counts"
    " the games against all other agents, and one more tied game in each pairing."
)
_UPSET = (
    "The agent that is rated lower wins significantly more of the pair's own games. It does worse"
    " against the others, and one rating cannot show such a cycle."
)
_MARGIN_ALONE = (
    "The margin is significant, but the win rate is not. A margin counts by how much each round was"
    " won, so it usually needs fewer deals to show a difference."
)
_WINS_ALONE = (
    "The win rate is significant, but the margin is not, or favours the other agent. Many narrow"
    " wins can be outweighed in points by a few heavy losses."
)


class CrossTable(NamedTuple):
    """One measure of every pair of agents, by the row's name and the column's. More is better."""

    names: Sequence[str]
    cells: Mapping[tuple[str, str], Estimate]
    even: float
    """What equal agents get."""

    def verdict(self, cell: Estimate) -> int:
        """1 if a cell is significantly better than even, -1 if worse, and otherwise 0."""
        return side_of(cell, self.even)

    def shade(self, cell: Estimate) -> str | None:
        """A significant cell's colour in CSS, which is deeper the further it lies from even."""
        if not self.verdict(cell):
            return None
        widest = max(abs(each["mean"] - self.even) for each in self.cells.values())
        depth = 0.1 + 0.35 * abs(cell["mean"] - self.even) / widest
        colour = _BLUE if self.verdict(cell) > 0 else _ORANGE
        return f"rgba({colour}, {depth:.2f})"


def _lowest_wins(results: Results) -> bool:
    return Rules.from_dict(results["rules"]).lowest_wins


def advantage(results: Results, margin: Estimate) -> Estimate:
    """A margin as reports show it: with its sign turned where the lowest total wins."""
    if not _lowest_wins(results):
        return margin
    turned = (margin[part] for part in ("mean", "high", "low"))
    figures = (None if figure is None else 0 - figure for figure in turned)
    return dict(zip(ESTIMATE_PARTS, figures, strict=True))


def advantage_name(results: Results) -> str:
    """The heading of the figures that ``advantage`` gives."""
    return "advantage" if _lowest_wins(results) else "margin"


def report_cautions(results: Results) -> Iterator[str]:
    """What a reader of a tournament's or a cross-play's tables must know."""
    if _lowest_wins(results):
        yield (
            "In this game the lowest total wins. So tables and charts give the advantage: how many"
            " points fewer a side takes in a round. Above 0 is better."
        )
    yield from cautions(results)


def conclusion(results: Results) -> str:
    """A tournament's result and its doubt, in a sentence."""
    first, second, *_ = results["standings"]
    names = short_names([first["name"], second["name"]], 40)
    lead = first["lead"]
    interval = f"95% interval {spread(lead, '+.0f')}"
    if first["lead_significant"]:
        return (
            f"{names[0]} is the strongest: its rating is {lead['mean']:.0f} above that of"
            f" {names[1]} ({interval})."
        )
    return (
        f"These games cannot tell whether {names[0]} or {names[1]} is the strongest: the first's"
        f" lead in rating is {lead['mean']:.0f} ({interval})."
    )


def describe(settings: Results) -> str:
    """What a tournament played, in a line."""
    return (
        f"{len(settings['agents'])} agents, {settings['deals']:,} duplicate {settings['unit']}"
        f" a pairing of {Rules.from_dict(settings['rules'])}, seed {settings['seed']}"
    )


def describe_cross_play(settings: Results) -> str:
    """What cross-play played, in a line."""
    against = " + ".join(agent["name"] for agent in settings["against"])
    return (
        f"Every pair of {len(settings['agents'])} agents against {against}, {settings['deals']:,}"
        f" duplicate {settings['unit']} of {Rules.from_dict(settings['rules'])},"
        f" seed {settings['seed']}"
    )


def write_reports(results: Results, folder: Path) -> None:
    """Write a tournament's JSON, its two CSV files and its page."""
    reports = {
        "ratings.csv": _csv(
            results, "standings", ("rank", "name", "sha256"), ("rating", "win_rate", "lead")
        ),
        "cross_table.csv": _csv(results, "cross_table", ("agent", "opponent"), _measures(results)),
        "report.html": _tournament_page(results),
    }
    _write(results, folder, reports)


def describe_gap(results: Results) -> str:
    """Self-play less cross-play, in a sentence."""
    gaps = dict(results["self_less_cross"])
    if "margin" in gaps:
        gaps["margin"] = advantage(results, gaps["margin"])
    parts = [
        f"{gaps[name]['mean']:{form}} ({spread(gaps[name], form)}) {unit}"
        for name, form, unit in (
            ("margin", "+.2f", "points a round"),
            ("win_rate", "+.1%", "of wins"),
        )
        if name in gaps
    ]
    return f"Self-play less cross-play: {', and '.join(parts)}."


def write_cross_play_reports(results: Results, folder: Path) -> None:
    """Write cross-play's JSON, its CSV file and its page."""
    names = [agent["name"] for agent in results["agents"]]
    pair = ("first", "second")
    page = render(
        "cross_play.html",
        results=results,
        description=describe_cross_play(results),
        gap=describe_gap(results) if "self_less_cross" in results else None,
        cautions=report_cautions(results),
        margin=advantage_name(results),
        tables=_cross_tables(results, names, pair),
    )
    rows = _csv(results, "cross_table", pair, _measures(results))
    _write(results, folder, {"cross_table.csv": rows, "report.html": page})


def disagreements(results: Results) -> dict[str, list[tuple[str, str]]]:
    """The pairs about which two tests disagree, by reason. The favoured agent comes first."""
    found: dict[str, list[tuple[str, str]]] = {}
    tables = _tournament_tables(results)
    wins = tables["win_rate"]
    margins = tables.get("corrected_margin", tables["margin"])
    for above, below in itertools.combinations(results["standings"], 2):
        pair = (above["name"], below["name"])
        is_next = below["rank"] == above["rank"] + 1  # only neighbours' ratings are tested
        for reason, favoured in _reasons(
            leads=above["lead_significant"] if is_next else None,
            wins=wins.verdict(wins.cells[pair]),
            points=margins.verdict(margins.cells[pair]),
        ):
            found.setdefault(reason, []).append(pair if favoured > 0 else pair[::-1])
    return found


def _reasons(leads: bool | None, wins: int, points: int) -> Iterator[tuple[str, int]]:
    """Each reason that applies, with 1 if it favours the higher rated agent and otherwise -1."""
    if leads is True and not wins:
        yield _RATING_ALONE, 1
    if leads is False and wins > 0:
        yield _PAIR_ALONE, 1
    if wins < 0:
        yield _UPSET, -1
    if points and not wins:
        yield _MARGIN_ALONE, points
    if wins and wins != points:
        yield _WINS_ALONE, wins


def _measures(results: Results) -> list[str]:
    without_luck = ["corrected_margin"] if "correct_luck" in results else []
    return ["win_rate", "margin", *without_luck]


def _cross_tables(
    results: Results, names: Sequence[str], pair: tuple[str, str]
) -> dict[str, CrossTable]:
    """A table for each measure. ``pair`` has the fields that name a cell's row and its column."""
    rules = Rules.from_dict(results["rules"])
    row, column = pair
    tables = {}
    for measure in _measures(results):
        cells = {(cell[row], cell[column]): cell[measure] for cell in results["cross_table"]}
        if measure == "win_rate":
            tables[measure] = CrossTable(names, cells, even=1 / rules.sides)
        else:
            turned = {pair: advantage(results, cell) for pair, cell in cells.items()}
            tables[measure] = CrossTable(names, turned, even=0.0)
    return tables


def _tournament_tables(results: Results) -> dict[str, CrossTable]:
    names = [row["name"] for row in results["standings"]]
    return _cross_tables(results, names, ("agent", "opponent"))


def _tournament_page(results: Results) -> str:
    names = [row["name"] for row in results["standings"]]
    ratings = [row["rating"] for row in results["standings"]]
    mean_rating = sum(rating["mean"] for rating in ratings) / len(ratings)
    tables = _tournament_tables(results)
    margins = tables.get("corrected_margin", tables["margin"])
    leader, *others = names
    leaders_margins = [margins.cells[leader, other] for other in others]
    hashes = {each["name"]: each["sha256"] or each["source_sha256"] for each in results["agents"]}
    return render(
        "tournament.html",
        results=results,
        conclusion=conclusion(results),
        description=describe(results),
        cautions=report_cautions(results),
        margin=advantage_name(results),
        sides=Rules.from_dict(results["rules"]).sides,
        tables=tables,
        disagreements=disagreements(results),
        rating_chart=interval_chart(names, ratings, "Rating (Elo scale)", mean_rating),
        margin_chart=interval_chart(others, leaders_margins, "Points a round", 0.0),
        leader=short_names(names, 40)[0],
        hashes={name: digest for name, digest in hashes.items() if digest},
    )


def _csv(results: Results, listed: str, plain: Sequence[str], measured: Sequence[str]) -> str:
    """One of the results' lists, with three columns for each ``measured`` figure."""
    header = ["version", *plain]
    for name in measured:
        header += [name, f"{name}_low", f"{name}_high"]
    rows = []
    for entry in results[listed]:
        row = [results["version"], *(entry[name] for name in plain)]
        for name in measured:
            figures = map((entry[name] or {}).get, ESTIMATE_PARTS)
            row += [None if figure is None else round(figure, 6) for figure in figures]
        rows.append(row)
    return csv_text(header, rows)


def _write(results: Results, folder: Path, reports: dict[str, str]) -> None:
    """Write ``results.json`` and some reports by name, with no other writer in between."""
    contents = {"results.json": json.dumps(results, indent=2, allow_nan=False) + "\n"} | reports
    with sole_writer(folder):
        for name, content in contents.items():
            write_file(folder / name, content)
