"""From every run's scores to the figures that a benchmark reports."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from casino_agents.benchmarking.scores import Curve, Scores
from casino_agents.benchmarking.statistics import FEWEST_SEEDS, chance_to_beat, interquartile_mean
from casino_agents.benchmarking.suite import EXPLOITABILITY, Suite, Task
from casino_agents.evaluation import PROTOCOL
from casino_agents.reports.benchmark import FORMAT, FORMAT_VERSION
from casino_agents.training.settings import NONE
from casino_env import __version__
from casino_env.support.checks import Array

_BUDGET_SLACK = 0.02

References = Mapping[tuple[str, str], float]
"""The baselines' scores, by task and name."""


def summarise(
    suite: Suite, scores: Scores, references: References, failures: list[dict[str, Any]]
) -> dict[str, Any]:
    """What ``results.json`` holds."""
    runs: dict[str, dict[str, list[Curve]]] = {task.name: {} for task in suite.tasks}
    for (task, algorithm, _), curve in scores.items():
        runs[task].setdefault(algorithm, []).append(curve)
    tasks = [_task_figures(task, runs[task.name], references, suite) for task in suite.tasks]
    results = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "suite": suite.name,
        "suite_version": suite.version,
        "package_version": __version__,
        "protocol": PROTOCOL,
        "evaluation_rounds": suite.evaluation_rounds,
        "evaluation_seed": suite.evaluation_seed,
        "overall": _overall(suite.tasks, runs, references),
        "tasks": tasks,
        "failures": failures,
    }
    uncorrected = [
        f"Luck cannot be measured under the rules of {task.name}, so its margins keep their luck."
        for task in suite.tasks
        if task.correct_luck and task.judge != EXPLOITABILITY and not task.is_corrected
    ]
    return results | {"warnings": _warnings(tasks, failures) + uncorrected}


def _finals(task: Task, curves: list[Curve]) -> Array:
    return np.array([curve.at(task.config.steps).score for curve in curves])


def _sign(task: Task) -> int:
    """What makes a higher score the better one."""
    return -1 if task.judge == EXPLOITABILITY else 1


def _comparisons(strata: Mapping[str, list[Array]]) -> list[dict[str, Any]]:
    """Each pair once, in the order of the algorithms."""
    return [
        {"algorithm": a, "other": b, "probability": chance_to_beat(strata[a], strata[b])}
        for a, b in itertools.combinations(strata, 2)
    ]


def _task_figures(
    task: Task, runs: dict[str, list[Curve]], references: References, suite: Suite
) -> dict[str, Any]:
    rows = [_row(task, name, curves, suite.evaluations) for name, curves in runs.items()]
    rows.sort(key=lambda row: -_sign(task) * row["score"]["mean"])
    names = [row["algorithm"] for row in rows]
    config = task.config
    return {
        "name": task.name,
        "rules": task.rules.to_dict(),
        **({} if isinstance(config.rules, str) else {"trained_on": list(config.rules)}),
        **{name: getattr(config, name) for name in ("opponent", "episode", "reward", "steps")},
        **({} if config.partner == NONE else {"partner": config.partner}),
        "judge": task.judge,
        **({"correct_luck": True} if task.is_corrected else {}),
        "references": {name: score for (of, name), score in references.items() if of == task.name},
        "algorithms": rows,
        "comparisons": _comparisons({n: [_sign(task) * _finals(task, runs[n])] for n in names}),
    }


def _row(task: Task, name: str, curves: list[Curve], evaluations: int) -> dict[str, Any]:
    budget = task.config.steps
    finals = [curve.at(budget) for curve in curves]
    exceptions = [*dict.fromkeys(text for curve in curves for text in curve.exceptions)]
    furthest = max((point.steps for point in finals), key=lambda steps: abs(steps - budget))
    if abs(furthest - budget) > _BUDGET_SLACK * budget:
        exceptions.append(f"scored at {furthest:,} moves, not {budget:,}")
    seconds = [point.cpu_seconds for point in finals if point.cpu_seconds is not None]
    bounds = [curve.bound for curve in curves if curve.bound is not None]
    return {
        "algorithm": name,
        "seeds": len(curves),
        "score": interquartile_mean([_finals(task, curves)]),
        **({"bound": interquartile_mean([np.array(bounds)])} if bounds else {}),
        "cpu_seconds": round(float(np.mean(seconds)), 3) if seconds else None,
        "exceptions": exceptions,
        "curve": _curve(curves, budget, evaluations),
    }


def _curve(curves: list[Curve], budget: int, evaluations: int) -> dict[str, Any]:
    """The figures at even steps and wherever else all runs were measured, as far as they were."""

    def is_measured(steps: int) -> bool:
        return all(np.abs(own - steps).min() <= _BUDGET_SLACK * budget for own in measured)

    measured = [np.array([float(point.steps) for point in curve.points]) for curve in curves]
    first = max(curve.points[0].steps for curve in curves)
    last = min(budget, *(curve.points[-1].steps for curve in curves))
    grid = {first, last, *(budget * stage // evaluations for stage in range(evaluations + 1))}
    for point in curves[0].points:
        is_apart = all(abs(point.steps - each) > _BUDGET_SLACK * budget for each in grid)
        if is_apart and is_measured(point.steps):
            grid.add(point.steps)
    steps = sorted(each for each in grid if first <= each <= last)
    if not steps:
        return {"steps": [], "mean": [], "low": None, "high": None}
    lines = [
        np.interp(steps, own, [point.score for point in curve.points])
        for own, curve in zip(measured, curves, strict=True)
    ]
    figures = interquartile_mean([np.stack(lines, axis=-1)])
    return {"steps": steps, "measured": list(map(is_measured, steps)), **figures}


def _overall(
    tasks: list[Task], runs: dict[str, dict[str, list[Curve]]], references: References
) -> dict[str, Any] | None:
    """All tasks together, on a scale from ``random`` at 0 to ``counter`` at 1."""
    scales = []
    for task in tasks:
        zero, one = (references.get((task.name, name)) for name in ("random", "counter"))
        if not runs[task.name] or zero is None or one is None:
            continue
        if _sign(task) * (one - zero) > 0:
            scales.append((task, zero, one - zero))
    if len(scales) < 2:
        return None
    strata = {
        name: [(_finals(task, runs[task.name][name]) - zero) / unit for task, zero, unit in scales]
        for name in runs[scales[0][0].name]
        if all(name in runs[task.name] for task, _, _ in scales)
    }
    rows: list[dict[str, Any]] = [
        {"algorithm": name, "runs": sum(map(len, own)), "score": interquartile_mean(own)}
        for name, own in strata.items()
    ]
    rows.sort(key=lambda row: -row["score"]["mean"])
    ranked = {row["algorithm"]: strata[row["algorithm"]] for row in rows}
    names = [task.name for task, _, _ in scales]
    return (
        {"tasks": names, "algorithms": rows, "comparisons": _comparisons(ranked)} if rows else None
    )


def _warnings(tasks: list[dict[str, Any]], failures: list[dict[str, Any]]) -> list[str]:
    found = []
    seeds = (row["seeds"] for task in tasks for row in task["algorithms"])
    if (fewest := min(seeds, default=FEWEST_SEEDS)) < FEWEST_SEEDS:
        found.append(
            f"Some figures rest on only {fewest} {'seed' if fewest == 1 else 'seeds'}."
            f" Below {FEWEST_SEEDS}, an IQM has no interval."
        )
    if failures:
        found.append(
            f"Failed runs: {len(failures)}. An algorithm gets no figure on a task where one of its"
            " runs failed. The same command tries them again."
        )
    return found
