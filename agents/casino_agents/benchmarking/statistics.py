"""Estimates over seeds, with 95% intervals. Each takes one array of scores for each task."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special, stats

from casino_agents.evaluation.intervals import ERROR_RATE
from casino_env.support.checks import Array

FEWEST_SEEDS = 10
"""Fewer too often include no failed run, though a quarter of all fail and so move the IQM."""
_DIGITS = 6


def interquartile_mean(strata: Sequence[Array]) -> dict[str, Any]:
    """The mean of the middle half of all runs. In each task's array, the last axis is the seeds.

    Every task weighs the same: it is as if its runs were repeated until all tasks had as many.
    """
    strata = [np.sort(sample, axis=-1) for sample in strata]
    counts = [sample.shape[-1] for sample in strata]
    repeated = len(counts) * math.lcm(*counts)
    cut = (repeated // 4) / repeated  # whole runs go from each end, as in scipy's trim_mean
    mean, winsorised = _trimmed(strata, cut)
    if min(counts) < FEWEST_SEEDS:
        return _figures(mean)

    # Among few seeds, the runs that are cut may be the only sign of how far scores spread.
    reach = np.maximum(_yuens_reach(winsorised, cut), _yuens_reach(strata, 0))
    # Whole runs may be less than a quarter, which biases the mean where scores are skewed.
    reach += np.abs(mean - _trimmed(strata, 1 / 4)[0])
    # Where runs either learn or fail, t intervals fall short. So allow too for the error in the
    # share of good runs: the normal bound at its widest, corrected for continuity.
    runs = _effective_runs(counts)
    shift = special.ndtri(1 - ERROR_RATE / 2) / 2 / math.sqrt(runs) + 1 / 2 / runs
    low = np.minimum(mean - reach, _trimmed(strata, 1 / 4, -shift)[0])
    high = np.maximum(mean + reach, _trimmed(strata, 1 / 4, shift)[0])
    return _figures(mean, low, high)


def _effective_runs(counts: Sequence[int]) -> float:
    """How many runs of one task say as much as these, of tasks that weigh the same."""
    return len(counts) ** 2 / sum(1 / count for count in counts)


def _trimmed(strata: Sequence[Array], cut: float, shift: float = 0) -> tuple[Array, list[Array]]:
    """The mean without a share ``cut`` at each end, and the scores clipped to those it keeps.

    Each task's scores are sorted. A share ``shift`` of its weight goes from its worst runs to its
    best one, or the other way if negative.
    """
    shares = []
    for sample in strata:
        seeds = sample.shape[-1]
        below = (np.arange(1, seeds) / seeds - shift).clip(0, 1)
        shares.append(np.diff(below, prepend=0, append=1))
    weights = np.concatenate(shares) / len(strata)
    scores = np.concatenate(strata, axis=-1).astype(np.float64)
    order = scores.argsort(axis=-1)
    scores = np.take_along_axis(scores, order, axis=-1)
    reached = weights[order].cumsum(axis=-1).clip(cut, 1 - cut)
    kept = np.diff(reached, axis=-1, prepend=cut).round(12)
    least = scores.min(axis=-1, where=kept > 0, initial=np.inf, keepdims=True)
    most = scores.max(axis=-1, where=kept > 0, initial=-np.inf, keepdims=True)
    mean = np.average(scores, axis=-1, weights=kept)
    return mean, [sample.clip(least, most) for sample in strata]


def _yuens_reach(winsorised: Sequence[Array], cut: float) -> Any:
    """Half of a trimmed mean's t interval (Yuen, 1974). With no ``cut`` it is Student's.

    The tasks' variances add up, with Welch and Satterthwaite's degrees of freedom.
    """
    variance: Any = 0.0
    variance_of_variance: Any = 0.0
    for sample in winsorised:
        seeds = sample.shape[-1]
        kept = seeds * (1 - 2 * cut)
        own = seeds * sample.var(axis=-1) / (kept * (kept - 1))
        variance += own
        variance_of_variance += own**2 / (kept - 1)
    with np.errstate(invalid="ignore"):  # runs that all score the same give 0 / 0
        freedom = np.fmax(variance**2 / variance_of_variance, 1)
    return special.stdtrit(freedom, 1 - ERROR_RATE / 2) * np.sqrt(variance) / len(winsorised)


def chance_to_beat(ours: Sequence[Array], theirs: Sequence[Array]) -> dict[str, Any]:
    """How often one of our runs scores above one of theirs on the same task. A tie counts half.

    However scores are distributed, the share of all pairs varies no more than if each run met just
    one other. So the interval is Clopper and Pearson's, for that many trials.
    """
    tasks = list(zip(ours, theirs, strict=True))
    chance = np.mean([_share_of_pairs_won(*task) for task in tasks])
    seeds = [min(map(len, task)) for task in tasks]
    if min(seeds) == 1:
        return _figures(chance)
    trials = _effective_runs(seeds)
    won = chance * trials
    lost = trials - won
    low = special.betaincinv(won, lost + 1, ERROR_RATE / 2) if won else 0.0
    high = special.betaincinv(won + 1, lost, 1 - ERROR_RATE / 2) if lost else 1.0
    return _figures(chance, low, high)


def _share_of_pairs_won(ours: Array, theirs: Array) -> float:
    """By ranks, as in Mann and Whitney's test, since listing the pairs would take gigabytes."""
    count = len(ours)
    ranks = stats.rankdata(np.concatenate([ours, theirs]))
    won = ranks[:count].sum() - count * (count + 1) / 2
    return float(won / (count * len(theirs)))


def _figures(mean: Any, low: Any = None, high: Any = None) -> dict[str, Any]:
    """Ready for JSON."""
    return {
        name: None if figure is None else np.round(figure, _DIGITS).tolist()
        for name, figure in {"mean": mean, "low": low, "high": high}.items()
    }
