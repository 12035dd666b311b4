"""A benchmark's files, all made from the dict that its JSON holds."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from casino_agents.reports import markdown
from casino_agents.reports.cells import spread
from casino_agents.reports.charts import Chart, curve_chart, interval_chart
from casino_agents.reports.page import breakable, figure, page, table, tag
from casino_agents.reports.text import csv_text, slug
from casino_env import Rules
from casino_env._support.files import sole_writer, write_file

__all__: list[str] = []

FORMAT, FORMAT_VERSION = "casino-benchmark", 1
REPORT_FILES = (
    "results.json",
    "scores.csv",
    "summary.csv",
    "comparisons.csv",
    "curves.csv",
    "report.md",
    "report.html",
)
_PARTS = ("mean", "low", "high")
_BOUND, EXCEPTIONS = "A response wins", "Exceptions"
_STYLE = "td:last-child { white-space: normal; }"
_FIGURE = re.compile(r"(overall|\d+-[a-z0-9-]+)\.svg")

Results = Mapping[str, Any]


class Table(NamedTuple):
    """Plain texts."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class _Text(NamedTuple):
    element: str
    text: str


class _Figure(NamedTuple):
    file: str
    chart: Chart
    caption: str


_Part = _Text | Table | _Figure


def write_reports(results: Results, scores: str, folder: Path) -> None:
    """Write the JSON, the CSV files with ``scores`` among them, both reports and their figures."""
    title, parts = f"Casino benchmark: {results['suite']}", list(_parts(results))
    html = page(
        title, *map(_as_html, parts), kind=f"{FORMAT}-report", version=FORMAT_VERSION, style=_STYLE
    )
    lines = [f"# {markdown.escaped(title)}", *map(_as_markdown, parts)]
    text = "\n\n".join([*lines, f"<!-- {FORMAT}-report, version {FORMAT_VERSION} -->\n"])
    contents = (json.dumps(results, indent=2, allow_nan=False) + "\n", scores, *_csv(results))
    files: dict[str, str | bytes] = dict(zip(REPORT_FILES, (*contents, text, html), strict=True))
    files |= {part.file: part.chart.wide for part in parts if isinstance(part, _Figure)}
    with sole_writer(folder):
        for name, content in files.items():
            write_file(folder / name, content)
        for old in folder.glob("figures/*"):
            if _FIGURE.fullmatch(old.name) and f"figures/{old.name}" not in files:
                old.unlink()


def describe(task: Results) -> str:
    """What was learned and what is scored, in two sentences."""
    if not isinstance(opponent := task["opponent"], str):
        opponent = ", ".join(f"{spec} ({weight:g})" for spec, weight in opponent.items())
    rival = "by self-play" if opponent == "self" else f"against {opponent}"
    rival += f", beside {task['partner']}" if "partner" in task else ""
    better = "lower" if _is_exact(task) else "higher"
    return (
        f"Trained for {task['steps']:,} moves of {Rules.from_dict(task['rules'])}, {rival}."
        f" {_measure(task)}, in points a round: {better} is better."
    )


def task_table(task: Results) -> Table:
    """The algorithms from the best down, with any exceptions."""
    rows = [
        [
            row["algorithm"],
            str(row["seeds"]),
            _shown(row["score"], _form(task)),
            _shown(row["bound"], "+.2f") if "bound" in row else "",
            "" if row["cpu_seconds"] is None else f"{row['cpu_seconds']:,.1f}",
            "; ".join(row["exceptions"]),
        ]
        for row in task["algorithms"]
    ]
    header = ["Algorithm", "Seeds", "IQM (95% interval)", _BOUND, "CPU seconds", EXCEPTIONS]
    kept = [
        column
        for column, name in enumerate(header)
        if name not in (_BOUND, EXCEPTIONS) or any(row[column] for row in rows)
    ]
    return Table([header[column] for column in kept], [[row[c] for c in kept] for row in rows])


def overall_table(results: Results) -> Table:
    """The algorithms that ran on all tasks, from the best down."""
    tasks = [task for task in results["tasks"] if task["name"] in results["overall"]["tasks"]]
    marked = {row["algorithm"] for task in tasks for row in task["algorithms"] if row["exceptions"]}
    rows = [
        [
            row["algorithm"] + " (with exceptions)" * (row["algorithm"] in marked),
            str(row["runs"]),
            _shown(row["score"], ".3f"),
        ]
        for row in results["overall"]["algorithms"]
    ]
    return Table(["Algorithm", "Runs", "IQM (95% interval)"], rows)


def _overview(results: Results) -> Iterator[_Part]:
    """Tasks by algorithms."""
    names = [
        *dict.fromkeys(r["algorithm"] for task in results["tasks"] for r in task["algorithms"])
    ]
    rows = []
    for task in results["tasks"]:
        cells = {
            row["algorithm"]: f"{row['score']['mean']:{_form(task)}}" for row in task["algorithms"]
        }
        if len(cells) > 1:
            leader = next(iter(cells))
            cells[leader] = f"{'★' if _leads_clearly(task) else '☆'} {cells[leader]}"
        name = task["name"] + " (lower is better)" * _is_exact(task)
        rows.append([name, *(cells.get(name, "") for name in names)])
    if names:
        yield Table(["Task", *names], rows)
        yield _Text(
            "p",
            "Interquartile means, in points a round. ★ is the best, and ☆ the best by a lead that"
            " is not significant: against some other algorithm, the interval of the chance that"
            " its run wins reaches 50%. Below six seeds it always does.",
        )


def _leads_clearly(task: Results) -> bool:
    leader = task["algorithms"][0]["algorithm"]
    lows = (row["probability"]["low"] for row in task["comparisons"] if row["algorithm"] == leader)
    return all(low is not None and low > 0.5 for low in lows)


def _is_exact(task: Results) -> bool:
    return bool(task["judge"] == "exploitability")


def _measure(task: Results) -> str:
    corrected = " without luck" if "correct_luck" in task else ""
    return "Exploitability" if _is_exact(task) else f"Margin{corrected} against {task['judge']}"


def _form(task: Results) -> str:
    return ".3f" if _is_exact(task) else "+.2f"


def _shown(interval: Results, form: str) -> str:
    ends = "" if interval["low"] is None else f" ({spread(interval, form)})"
    return f"{interval['mean']:{form}}{ends}"


def _comparisons(section: Results) -> Iterator[_Part]:
    rows = [
        [row["algorithm"], row["other"], _shown(row["probability"], ".0%")]
        for row in section["comparisons"]
    ]
    if rows:
        yield Table(["A run of", "beats a run of", "with probability (95% interval)"], rows)


def _parts(results: Results) -> Iterator[_Part]:
    yield from _overview(results)
    yield from (_Text("strong", warning) for warning in results["warnings"])
    if overall := results["overall"]:
        yield _Text("h2", "All tasks together")
        yield _Text(
            "p",
            f"The algorithms that ran on all of {', '.join(overall['tasks'])}."
            " On each task, random scores 0 and counter scores 1. Every task weighs the same.",
        )
        yield overall_table(results)
        names, scores = (
            [row[key] for row in overall["algorithms"]] for key in ("algorithm", "score")
        )
        bars = [
            {p: score["mean"] if score[p] is None else score[p] for p in _PARTS} for score in scores
        ]
        yield _Figure(
            "figures/overall.svg",
            interval_chart(names, bars, "Normalised score, IQM", 1.0),
            "Interquartile means with their intervals. The dashed line is counter.",
        )
        yield from _comparisons(overall)
    everyone = sorted({row["algorithm"] for task in results["tasks"] for row in task["algorithms"]})
    for number, task in enumerate(results["tasks"], 1):
        yield from _task_parts(task, f"figures/{number}-{slug(task['name'])}.svg", everyone)
    if failures := results["failures"]:
        yield _Text("h2", "Failed runs")
        keys = ("task", "algorithm", "seed", "error")
        rows = [["" if row[key] is None else str(row[key]) for key in keys] for row in failures]
        yield Table([key.capitalize() for key in keys], rows)
    yield _Text("h2", "Method")
    yield _Text(
        "p",
        "A run's score is that of its policy at the end of the budget. A margin is the mean over"
        f" the same {results['evaluation_rounds']:,} duplicate rounds for all runs (protocol"
        f" {results['protocol']}, seed {results['evaluation_seed']}), and exploitability is exact."
        " The IQM is the mean of the middle half of the runs. Intervals are the central 95% of"
        f" {results['resamples']:,} resamplings of the seeds within each task, so they leave out"
        " the luck of those deals. None is adjusted for the number of comparisons. CPU seconds"
        " are a run's mean, for playing and learning alone. What a response wins is the IQM of a"
        " searched response's margin against each run, and so a lower bound on its exploitability.",
    )


def _task_parts(task: Results, file: str, everyone: list[str]) -> Iterator[_Part]:
    yield _Text("h2", f"Task {task['name']}")
    references = task["references"]
    scored = ", ".join(f"{name} {score:{_form(task)}}" for name, score in references.items())
    yield _Text("p", describe(task) + f" The baselines score: {scored}." * bool(scored))
    if not task["algorithms"]:
        yield _Text("p", "It has no finished runs.")
        return
    yield task_table(task)
    curves = {row["algorithm"]: row["curve"] for row in task["algorithms"]}
    levels = {name: score for name, score in references.items() if name != "random"}
    yield _Figure(
        file,
        curve_chart(curves, levels, "The learner's moves", _measure(task), everyone),
        f"Learning on {task['name']}: interquartile means with their intervals."
        " The untrained start may lie off the chart.",
    )
    yield from _comparisons(task)


def _as_html(part: _Part) -> str:
    if isinstance(part, Table):
        return table(part.header, [list(map(breakable, row)) for row in part.rows])
    if isinstance(part, _Figure):
        return figure(part.chart, part.caption)
    element = tag(part.element, breakable(part.text))
    return tag("p", element) if part.element == "strong" else element


def _as_markdown(part: _Part) -> str:
    if isinstance(part, Table):
        return markdown.table(*part)
    if isinstance(part, _Figure):
        return f"![{markdown.escaped(part.caption)}]({part.file})"
    return {"h2": "## {}", "strong": "**{}**", "p": "{}"}[part.element].format(
        markdown.escaped(part.text)
    )


def _csv(results: Results) -> list[str]:
    """The summary, the comparisons and the curves. An empty task stands for all together."""
    overall = [results["overall"] | {"name": ""}] if results["overall"] else []
    summary, comparisons, curves = [], [], []
    for section in (*overall, *results["tasks"]):
        start = FORMAT_VERSION, section["name"]
        for row in section["algorithms"]:
            own, curve = (*start, row["algorithm"]), row.get("curve", {"steps": []})
            extras = row.get("cpu_seconds"), "; ".join(row.get("exceptions", ()))
            runs = row.get("seeds", row.get("runs"))
            summary.append([*own, runs, *map(row["score"].get, _PARTS), *extras])
            for index, steps in enumerate(curve["steps"]):
                curves.append([*own, steps, *(curve[p] and curve[p][index] for p in _PARTS)])
        comparisons += [
            [*start, row["algorithm"], row["other"], *map(row["probability"].get, _PARTS)]
            for row in section["comparisons"]
        ]
    first, iqm = ("version", "task", "algorithm"), ("iqm", "low", "high")
    return [
        csv_text((*first, "runs", *iqm, "cpu_seconds", "exceptions"), summary),
        csv_text((*first, "other", "probability", "low", "high"), comparisons),
        csv_text((*first, "steps", *iqm), curves),
    ]
