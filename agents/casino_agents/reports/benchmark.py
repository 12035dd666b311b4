"""A benchmark's files, all made from the dict that its JSON holds."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from casino_agents.reports.charts import Chart, curve_chart, interval_chart
from casino_agents.reports.rendering import render
from casino_agents.reports.results import ESTIMATE_PARTS, Estimate, Results, spread
from casino_agents.reports.text import csv_text, markdown_table, markdown_text, slug
from casino_env import Rules
from casino_env.support.files import sole_writer, write_file

FORMAT = "casino-benchmark"
FORMAT_VERSION = 1
REPORT_FILES = (
    "results.json",
    "scores.csv",
    "summary.csv",
    "comparisons.csv",
    "curves.csv",
    "report.md",
    "report.html",
)
EXCEPTIONS = "Exceptions"
IMPORTED = "read from a CSV file"
"""The exception of scores from a user's file. Unlike the others, it does not cost them a star."""
_BOUND = "A response wins"
_FIGURE = re.compile(r"(overall|\d+-[a-z0-9-]+)\.svg")
_MARKDOWN_FORMS = {"heading": "## {}", "warning": "**{}**", "paragraph": "{}"}


class Table(NamedTuple):
    """A table whose cells are plain text, which each kind of report escapes for itself."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class _Text(NamedTuple):
    role: Literal["heading", "warning", "paragraph"]
    text: str


class _Figure(NamedTuple):
    file: str
    chart: Chart
    caption: str


_Part = _Text | Table | _Figure


def write_reports(results: Results, scores: str, folder: Path) -> None:
    """Write the JSON, the CSV files with ``scores`` among them, both reports and their figures."""
    title = f"Casino benchmark: {results['suite']}"
    parts = list(_parts(results))
    page = render(
        "benchmark.html",
        title=title,
        parts=parts,
        format=f"{FORMAT}-report",
        version=FORMAT_VERSION,
    )
    files: dict[str, str | bytes] = {
        "results.json": json.dumps(results, indent=2, allow_nan=False) + "\n",
        "scores.csv": scores,
        **_csv_files(results),
        "report.md": _markdown(title, parts),
        "report.html": page,
    }
    files |= {part.file: part.chart.wide for part in parts if isinstance(part, _Figure)}
    with sole_writer(folder):
        for name, content in files.items():
            write_file(folder / name, content)
        for old in folder.glob("figures/*"):
            if _FIGURE.fullmatch(old.name) and f"figures/{old.name}" not in files:
                old.unlink()


def describe(task: Results) -> str:
    """What was learned and what is scored, in two sentences."""
    opponent = task["opponent"]
    if not isinstance(opponent, str):
        opponent = ", ".join(f"{spec} ({weight:g})" for spec, weight in opponent.items())
    rival = "by self-play" if opponent == "self" else f"against {opponent}"
    if "partner" in task:
        rival += f", beside {task['partner']}"
    better = "lower" if _is_exact(task) else "higher"
    games = str(Rules.from_dict(task["rules"]))
    where = ""
    if "trained_on" in task:
        is_unseen = task["rules"]["preset"] not in task["trained_on"]
        where = f" in {'the unseen game ' if is_unseen else ''}{games}"
        games = ", ".join(task["trained_on"])
    return (
        f"Trained for {task['steps']:,} moves of {games}, {rival}."
        f" {_measure(task)}{where}, in points a round: {better} is better."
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
    kept_rows = [[row[column] for column in kept] for row in rows]
    return Table([header[column] for column in kept], kept_rows)


def overall_table(results: Results) -> Table:
    """The algorithms that ran on all tasks, from the best down."""
    labels = _labels(*_tasks_together(results))
    rows = [
        [labels[row["algorithm"]], str(row["runs"]), _shown(row["score"], ".3f")]
        for row in results["overall"]["algorithms"]
    ]
    return Table(["Algorithm", "Runs", "IQM (95% interval)"], rows)


def _labels(*tasks: Results) -> dict[str, str]:
    """Each algorithm's name, marked if it has an exception in any of some tasks."""
    exceptions: dict[str, list[str]] = {}
    for task in tasks:
        for row in task["algorithms"]:
            exceptions.setdefault(row["algorithm"], []).extend(row["exceptions"])
    return {name: name + _mark(own) for name, own in exceptions.items()}


def _is_unequal(exceptions: Sequence[str]) -> bool:
    return any(exception != IMPORTED for exception in exceptions)


def _mark(exceptions: Sequence[str]) -> str:
    if _is_unequal(exceptions):
        return " (with exceptions)"
    return " (from CSV)" if exceptions else ""


def _tasks_together(results: Results) -> list[Results]:
    """The tasks that the overall figures cover."""
    return [task for task in results["tasks"] if task["name"] in results["overall"]["tasks"]]


def _algorithms(results: Results) -> list[str]:
    """The names of all that ran, in the order in which they first appear."""
    names = (row["algorithm"] for task in results["tasks"] for row in task["algorithms"])
    return list(dict.fromkeys(names))


def _overview(results: Results) -> Iterator[_Part]:
    """Tasks by algorithms."""
    names = _algorithms(results)
    rows = []
    for task in results["tasks"]:
        ran = task["algorithms"]
        cells = {row["algorithm"]: f"{row['score']['mean']:{_form(task)}}" for row in ran}
        rivals = [row["algorithm"] for row in ran if not _is_unequal(row["exceptions"])]
        if len(rivals) > 1 and cells[rivals[0]] != cells[rivals[1]]:
            cells[rivals[0]] = f"{'★' if _leads_clearly(task, rivals) else '☆'} {cells[rivals[0]]}"
        for row in ran:
            cells[row["algorithm"]] += _mark(row["exceptions"])
        title = f"{task['name']} (lower is better)" if _is_exact(task) else task["name"]
        rows.append([title, *(cells.get(name, "") for name in names)])
    if names:
        yield Table(["Task", *names], rows)
        yield _Text(
            "paragraph",
            "Interquartile means, in points a round. ★ is the best, and ☆ the best by a lead that"
            " is not significant: its runs are not shown to beat those of every other algorithm"
            " more than half of the time. That takes six seeds. A tie wins no star. Nor"
            " does a score with exceptions, such as another budget, which its task's table lists.",
        )


def _leads_clearly(task: Results, rivals: list[str]) -> bool:
    """Whether the first of some algorithms is significantly ahead of each of the others."""
    return all(
        (row["probability"]["low"] or 0) > 0.5
        for row in task["comparisons"]
        if row["algorithm"] == rivals[0] and row["other"] in rivals
    )


def _is_exact(task: Results) -> bool:
    return bool(task["judge"] == "exploitability")


def _measure(task: Results) -> str:
    corrected = " without luck" if "correct_luck" in task else ""
    return "Exploitability" if _is_exact(task) else f"Margin{corrected} against {task['judge']}"


def _form(task: Results) -> str:
    return ".3f" if _is_exact(task) else "+.2f"


def _shown(interval: Estimate, form: str) -> str:
    ends = "" if interval["low"] is None else f" ({spread(interval, form)})"
    return f"{interval['mean']:{form}}{ends}"


def _comparisons(section: Results, labels: dict[str, str]) -> Iterator[_Part]:
    rows = []
    for row in section["comparisons"]:
        chance = row["probability"]
        written = "One seed cannot tell" if chance["low"] is None else _shown(chance, ".0%")
        rows.append([labels[row["algorithm"]], labels[row["other"]], written])
    if rows:
        yield Table(["A run of", "beats a run of", "with probability (95% interval)"], rows)


def _parts(results: Results) -> Iterator[_Part]:
    yield from _overview(results)
    yield from (_Text("warning", warning) for warning in results["warnings"])
    if overall := results["overall"]:
        yield _Text("heading", "All tasks together")
        yield _Text(
            "paragraph",
            f"The algorithms that ran on all of {', '.join(overall['tasks'])}."
            " On each task, random scores 0 and counter scores 1. Every task weighs the same.",
        )
        yield overall_table(results)
        labels = _labels(*_tasks_together(results))
        names = [labels[row["algorithm"]] for row in overall["algorithms"]]
        bars = [_as_bar(row["score"]) for row in overall["algorithms"]]
        yield _Figure(
            "figures/overall.svg",
            interval_chart(names, bars, "Normalised score, IQM", 1.0),
            "Interquartile means with their intervals. The dashed line is counter.",
        )
        yield from _comparisons(overall, labels)
    everyone = sorted(_algorithms(results))
    for number, task in enumerate(results["tasks"], 1):
        yield from _task_parts(task, f"figures/{number}-{slug(task['name'])}.svg", everyone)
    if failures := results["failures"]:
        yield _Text("heading", "Failed runs")
        keys = ("task", "algorithm", "seed", "error")
        rows = [["" if row[key] is None else str(row[key]) for key in keys] for row in failures]
        yield Table([key.capitalize() for key in keys], rows)
    yield _Text("heading", "Method")
    if "suite_version" in results:
        yield _Text(
            "paragraph",
            f"This is version {results['suite_version']} of the suite {results['suite']}, reported"
            f" by casino-env {results['package_version']}.",
        )
    yield _Text(
        "paragraph",
        "A run's score is that of its policy at the end of the budget. A margin is the mean over"
        f" the same {results['evaluation_rounds']:,} duplicate rounds for all runs (protocol"
        f" {results['protocol']}, seed {results['evaluation_seed']}), and exploitability is exact."
        " The IQM is the mean of the middle half of the runs. Its interval is Yuen's t interval"
        " over the seeds, widened for runs that so few could have missed. With too few seeds it"
        " is left out, and a note at the top says how many it needs."
        " A probability's is Clopper and Pearson's, with a trial for each seed. Both are for these"
        " deals, and none is adjusted for the number of comparisons. CPU seconds are a run's mean,"
        " for playing and learning alone. What a response wins is the IQM of a searched response's"
        " margin against each run, and so a lower bound on its exploitability.",
    )


def _task_parts(task: Results, file: str, everyone: list[str]) -> Iterator[_Part]:
    yield _Text("heading", f"Task {task['name']}")
    references = task["references"]
    scored = ", ".join(f"{name} {score:{_form(task)}}" for name, score in references.items())
    baselines = f" The baselines score: {scored}." if scored else ""
    yield _Text("paragraph", describe(task) + baselines)
    if not task["algorithms"]:
        yield _Text("paragraph", "It has no finished runs.")
        return
    yield task_table(task)
    labels = _labels(task)
    curves = {labels[row["algorithm"]]: row["curve"] for row in task["algorithms"]}
    everyone = [labels.get(name, name) for name in everyone]
    levels = {name: score for name, score in references.items() if name != "random"}
    if _is_exact(task):
        levels["equilibrium"] = 0.0
    yield _Figure(
        file,
        curve_chart(curves, levels, "The learner's moves", _measure(task), everyone),
        f"Learning on {task['name']}: interquartile means with their intervals."
        " A marker stands where all runs were measured. The untrained start may lie off the chart.",
    )
    yield from _comparisons(task, labels)


def _as_bar(score: Estimate) -> Estimate:
    """A score for a chart, in which one without an interval is a mere dot."""
    return dict.fromkeys(ESTIMATE_PARTS, score["mean"]) if score["low"] is None else score


def _markdown(title: str, parts: Sequence[_Part]) -> str:
    blocks = [f"# {markdown_text(title)}"]
    for part in parts:
        if isinstance(part, Table):
            blocks.append(markdown_table(part.header, part.rows))
        elif isinstance(part, _Figure):
            blocks.append(f"![{markdown_text(part.caption)}]({part.file})")
        else:
            blocks.append(_MARKDOWN_FORMS[part.role].format(markdown_text(part.text)))
    blocks.append(f"<!-- {FORMAT}-report, version {FORMAT_VERSION} -->\n")
    return "\n\n".join(blocks)


def _overall_exceptions(results: Results, algorithm: str) -> list[str]:
    """An algorithm's exceptions in the tasks that the overall figures cover."""
    return [
        f"{task['name']}: {exception}"
        for task in _tasks_together(results)
        for row in task["algorithms"]
        if row["algorithm"] == algorithm
        for exception in row["exceptions"]
    ]


def _csv_files(results: Results) -> dict[str, str]:
    """The summary, the comparisons and the curves. An empty task stands for all together."""
    overall = [results["overall"] | {"name": ""}] if results["overall"] else []
    summary = []
    comparisons = []
    curves = []
    for section in (*overall, *results["tasks"]):
        for row in section["algorithms"]:
            key = [FORMAT_VERSION, section["name"], row["algorithm"]]
            runs = row.get("seeds", row.get("runs"))
            score = [row["score"][part] for part in ESTIMATE_PARTS]
            if "exceptions" in row:
                exceptions = "; ".join(row["exceptions"])
            else:
                exceptions = "; ".join(_overall_exceptions(results, row["algorithm"]))
            summary.append([*key, runs, *score, row.get("cpu_seconds"), exceptions])
            curve = row.get("curve", {"steps": []})
            for index, steps in enumerate(curve["steps"]):
                point = [curve[part][index] if curve[part] else None for part in ESTIMATE_PARTS]
                curves.append([*key, steps, *point])
        for row in section["comparisons"]:
            key = [FORMAT_VERSION, section["name"], row["algorithm"]]
            chance = [row["probability"][part] for part in ESTIMATE_PARTS]
            comparisons.append([*key, row["other"], *chance])
    keys = ("version", "task", "algorithm")
    iqm = ("iqm", "low", "high")
    return {
        "summary.csv": csv_text((*keys, "runs", *iqm, "cpu_seconds", "exceptions"), summary),
        "comparisons.csv": csv_text((*keys, "other", "probability", "low", "high"), comparisons),
        "curves.csv": csv_text((*keys, "steps", *iqm), curves),
    }
