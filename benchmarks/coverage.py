"""How often each 95% interval holds the truth: ``python -m benchmarks.coverage``.

Each cell is the worst of several cases. A case has a known truth, and is sampled many times.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from casino_agents import evaluate
from casino_agents.benchmarking.statistics import chance_to_beat, interquartile_mean
from casino_agents.evaluation import Evaluation, Interval, fit_ratings
from casino_agents.evaluation.arena import Outcomes
from casino_agents.evaluation.intervals import ERROR_RATE, looks
from casino_env.support.checks import Array

DEALS = (2, 10, 30, 100, 2000)
SEEDS = (3, 5, 10)

Draw = Callable[[np.random.Generator, Any], Array]
"""Gives runs' scores, in an array of some shape."""


def failing(share: float) -> Draw:
    """Normal scores, of which some lie far below the rest."""
    return lambda rng, shape: rng.normal(size=shape) - 10 * (rng.random(shape) < share)


SCORES: dict[str, Draw] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(size=shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(2, size=shape),
    "a fifth fail": failing(0.2),
    "half fail": failing(0.5),
}
# For each task, where its scores lie and how far they spread.
TASKS = {
    "one": [(0, 1)],
    "alike": [(0, 1)] * 4,
    "apart": [(0, 1), (5, 0.2), (10, 3)],
    "two": [(0, 0.1), (1, 2)],
}
FIELDS = ([1500, 1500], [1100, 1900], [1400, 1500, 1600], [800, 1450, 1550, 1600, 2100])


def covers(interval: Interval, truth: float) -> bool:
    return interval.low - 1e-9 <= truth <= interval.high + 1e-9


def iqm_coverage(draw: Draw, tasks: Sequence[tuple[float, float]], seeds: int) -> float:
    """NaN where no interval is given. A point of a learning curve is such an IQM too."""
    rng = np.random.default_rng(seeds)
    everything = [centre + spread * draw(rng, 200_000) for centre, spread in tasks]
    truth = stats.trim_mean(np.concatenate(everything), 0.25)
    found = interquartile_mean([at + spread * draw(rng, (4000, seeds)) for at, spread in tasks])
    if found["low"] is None:
        return math.nan
    return float(np.mean((np.array(found["low"]) <= truth) & (truth <= np.array(found["high"]))))


def chance_coverage(lead: float, spread: float, tasks: int, seeds: int, trials: int) -> float:
    """Their scores are standard normal. Ours have a mean of ``lead``, and their own ``spread``."""
    rng = np.random.default_rng(seeds)
    truth = float(stats.norm.cdf(lead / math.hypot(1, spread)))
    hits = 0
    for _ in range(trials):
        ours, theirs = rng.normal(size=(2, tasks, seeds))
        found = chance_to_beat(list(lead + spread * ours), list(theirs))
        hits += covers(Interval(**found), truth)
    return hits / trials


def rating_coverage(elo: Sequence[float], deals: int, trials: int, **options: int) -> list[float]:
    """Of the ratings, and of the leads between neighbours. All pairings share a deal's luck."""
    rng = np.random.default_rng(deals)
    ratings = []
    leads = []
    for trial in range(trials):
        shared = rng.normal(size=(deals, 1))
        wins = {}
        for a, b in itertools.combinations(range(len(elo)), 2):
            chance = 1 / (1 + 10 ** ((elo[b] - elo[a]) / 400))
            luck = (shared + rng.normal(size=(deals, 2))) / math.sqrt(2)
            wins[a, b] = (luck < stats.norm.ppf(chance)).mean(axis=1)
        fitted = fit_ratings(wins, seed=trial, **options)
        ratings += [covers(fitted.interval(a), truth) for a, truth in enumerate(elo)]
        leads += [covers(fitted.lead(a + 1, a), gap) for a, gap in enumerate(np.diff(elo))]
    return [float(np.mean(ratings)), float(np.mean(leads))]


def of_deals(result: Evaluation, deals: Any) -> Evaluation:
    """As if just these of its deals had been played."""
    columns = vars(result._outcomes)
    by_deal = columns.keys() - {"seconds", "replies"}
    chosen: dict[str, Any] = {name: columns[name][deals] for name in by_deal}
    return replace(result, _outcomes=replace(result._outcomes, **chosen))


def nearly_identical(differing: Evaluation, alike: Evaluation, share: float) -> Evaluation:
    """For an agent that plays as its opponent does, but for a ``share`` of the deals."""
    some = of_deals(differing, slice(round(share * alike.deals)))
    rest = of_deals(alike, slice(some.deals, None))
    return replace(differing, _outcomes=Outcomes.joined([some._outcomes, rest._outcomes]))


def _figures(result: Evaluation) -> dict[str, list[Interval]]:
    seats = result.by_seat
    return {
        "Margin": [result.margin],
        "Margin, corrected for luck": list(filter(None, [result.corrected_margin])),
        "Margin by seat": [seat["margin"] for seat in seats],
        "Margin by category": list(result.by_category.values()),
        "Win rate": [result.win_rate],
        "Win rate by seat": [seat["win_rate"] for seat in seats],
    }


def duel_coverage(population: Evaluation, deals: int, trials: int) -> dict[str, float]:
    """For each kind of figure, on deals that are drawn from those of a long evaluation."""
    rng = np.random.default_rng(deals)
    truths = _figures(population)
    hits = defaultdict(list)
    for _ in range(trials):
        sample = of_deals(population, rng.integers(population.deals, size=deals))
        for kind, intervals in _figures(sample).items():
            for interval, truth in zip(intervals, truths[kind], strict=True):
                hits[kind].append(covers(interval, truth.mean))
    return {kind: float(np.mean(each)) for kind, each in hits.items()}


def sequential_coverage(population: Evaluation, deals: int, trials: int) -> float:
    """How often the margin is covered at every look, and so wherever the test stops."""
    rng = np.random.default_rng(deals)
    truth = population.margin.mean
    stops = looks(deals)
    population = replace(population, error_rate=ERROR_RATE / len(stops))
    hits = 0
    for drawn in rng.integers(population.deals, size=(trials, deals)):
        hits += all(covers(of_deals(population, drawn[:stop]).margin, truth) for stop in stops)
    return hits / trials


def _print_table(unit: str, sizes: Iterable[int], rows: Mapping[str, Mapping[int, Any]]) -> None:
    """Each row has, for each size, the coverage of every case."""
    header = ["Interval", *(f"{size:,} {unit}" for size in sizes)]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for name, row in rows.items():
        worst = (np.min(cases) for cases in row.values())
        cells = ("none given" if np.isnan(share) else f"{share:.1%}" for share in worst)
        print("|", " | ".join([name, *cells]), "|")
    print(flush=True)


def _over_seeds() -> None:
    rows: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seeds in SEEDS:
        for (name, tasks), draw in itertools.product(TASKS.items(), SCORES.values()):
            kind = "IQM of a task, or on a curve" if name == "one" else "IQM of all tasks"
            rows[kind][seeds].append(iqm_coverage(draw, tasks, seeds))
        for case in itertools.product([0, 1, 3], [1, 10], [1, 4]):
            rows["Chance to beat"][seeds].append(chance_coverage(*case, seeds, trials=1000))
        third = iqm_coverage(failing(1 / 3), TASKS["one"], seeds)
        rows["IQM of a task, if a third of runs fail"][seeds].append(third)
    _print_table("seeds", SEEDS, rows)


def _over_deals() -> None:
    options: dict[str, Any] = {"rounds": 5000, "correct_luck": True, "workers": 1}
    differing = evaluate("counter", "greedy", **options)
    alike = evaluate("greedy", "greedy", **options)
    populations = [
        differing,
        nearly_identical(differing, alike, 0.1),
        nearly_identical(differing, alike, 0.01),
        evaluate("counter", "random", "classic", matches=2000, workers=1),
    ]
    rows: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for deals in DEALS:
        for population in populations:
            for kind, share in duel_coverage(population, deals, trials=2000).items():
                rows[kind][deals].append(share)
            sequential = sequential_coverage(population, deals, trials=1000)
            rows["Margin, at every sequential look"][deals].append(sequential)
        for elo in FIELDS:
            ratings, leads = rating_coverage(elo, deals, trials=300)
            rows["Rating"][deals].append(ratings)
            rows["Lead in rating"][deals].append(leads)
    _print_table("deals", DEALS, rows)


if __name__ == "__main__":
    _over_seeds()
    _over_deals()
