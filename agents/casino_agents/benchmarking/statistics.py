"""Estimates over seeds, with intervals from a bootstrap that draws within each task."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from casino_agents.evaluation.intervals import share_unseen
from casino_env._support.arrays import Array

__all__: list[str] = []

RESAMPLES = 5000
_MOST_RESAMPLES_AT_ONCE = 250
_MOST_SCORES_AT_ONCE = 1 << 19  # which keeps memory to some tens of megabytes
_DIGITS = 6


def interquartile_mean(strata: Sequence[Array]) -> dict[str, Any]:
    """The mean of the middle half of all runs. In each task's array, the last axis is the seeds.

    Every task weighs the same: it is as if its runs were repeated until all tasks had as many.
    """
    counts = [sample.shape[-1] for sample in strata]
    weights = np.concatenate([np.full(count, 1 / count / len(counts)) for count in counts])
    repeated = len(counts) * math.lcm(*counts)
    cut = (repeated // 4) / repeated  # whole runs go from each end, as in scipy's trim_mean

    def estimate(*samples: Array, axis: int) -> Any:
        scores = np.concatenate(samples, axis=axis)
        order = scores.argsort(axis=axis)
        reached = weights[order].cumsum(axis=axis).clip(cut, 1 - cut)
        kept = np.diff(reached, axis=axis, prepend=cut).round(12)
        return np.average(np.take_along_axis(scores, order, axis), axis, kept)

    return _rounded(_with_interval(estimate, strata))


def chance_to_beat(ours: Sequence[Array], theirs: Sequence[Array]) -> dict[str, Any]:
    """How often one of our runs scores above one of theirs on the same task. A tie counts half."""

    def estimate(*samples: Array, axis: int) -> Any:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        return np.mean([_share_of_pairs_won(*pair) for pair in pairs], axis=0)

    figures = _with_interval(estimate, [*ours, *theirs])
    if figures["low"] is not None:
        # Resampling never shows an outcome that the runs lack, so a clean sweep would look certain.
        unseen = share_unseen(sum(min(len(a), len(b)) for a, b in zip(ours, theirs, strict=True)))
        figures["low"] = min(figures["low"], figures["mean"] * (1 - unseen))
        figures["high"] = max(figures["high"], figures["mean"] * (1 - unseen) + unseen)
    return _rounded(figures)


def _share_of_pairs_won(ours: Array, theirs: Array) -> Any:
    """By ranks, as in Mann and Whitney's test, since listing the pairs would take gigabytes."""
    count = ours.shape[-1]
    ranks = stats.rankdata(np.concatenate([ours, theirs], axis=-1), axis=-1)
    won = ranks[..., :count].sum(axis=-1) - count * (count + 1) / 2
    return won / (count * theirs.shape[-1])


def _with_interval(estimate: Callable[..., Any], samples: Sequence[Array]) -> dict[str, Any]:
    """``mean``, and the ``low`` and ``high`` of a 95% interval unless some sample has one run."""
    figures = {"mean": estimate(*samples, axis=-1), "low": None, "high": None}
    if all(sample.shape[-1] > 1 for sample in samples):
        fitting = _MOST_SCORES_AT_ONCE // sum(sample.size for sample in samples)
        bootstrap: Any = stats.bootstrap
        figures["low"], figures["high"] = bootstrap(
            samples, estimate, n_resamples=RESAMPLES, vectorized=True, axis=-1,
            batch=min(max(fitting, 1), _MOST_RESAMPLES_AT_ONCE),
            method="percentile", random_state=np.random.default_rng(0),
        ).confidence_interval  # fmt: skip
    return figures


def _rounded(figures: dict[str, Any]) -> dict[str, Any]:
    return {
        name: None if figure is None else np.round(figure, _DIGITS).tolist()
        for name, figure in figures.items()
    }
