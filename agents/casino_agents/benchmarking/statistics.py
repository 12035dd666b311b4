"""Estimates over seeds, with intervals from a bootstrap that draws within each task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from casino_env._kernels.game.state import Array

__all__: list[str] = []

RESAMPLES = 5000
_BATCH = 250
_DIGITS = 6


def interquartile_mean(strata: Sequence[Array]) -> dict[str, Any]:
    """The mean of the middle half of all runs. In each task's array, the last axis is the seeds."""

    def estimate(*samples: Array, axis: int) -> Any:
        return stats.trim_mean(np.concatenate(samples, axis=axis), 0.25, axis=axis)

    return _with_interval(estimate, strata)


def chance_to_beat(ours: Sequence[Array], theirs: Sequence[Array]) -> dict[str, Any]:
    """How often one of our runs scores above one of theirs on the same task. A tie counts half."""

    def estimate(*samples: Array, axis: int) -> Any:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        signs = [np.sign(a[..., :, None] - b[..., None, :]).mean(axis=(-2, -1)) for a, b in pairs]
        return (np.mean(signs, axis=0) + 1) / 2

    return _with_interval(estimate, [*ours, *theirs])


def _with_interval(estimate: Callable[..., Any], samples: Sequence[Array]) -> dict[str, Any]:
    """``mean``, and the ``low`` and ``high`` of a 95% interval unless some sample has one run."""
    figures = {"mean": estimate(*samples, axis=-1), "low": None, "high": None}
    if all(sample.shape[-1] > 1 for sample in samples):
        bootstrap: Any = stats.bootstrap
        figures["low"], figures["high"] = bootstrap(
            samples, estimate, n_resamples=RESAMPLES, batch=_BATCH, vectorized=True, axis=-1,
            method="percentile", random_state=np.random.default_rng(0),
        ).confidence_interval  # fmt: skip
    return {
        name: None if figure is None else np.round(figure, _DIGITS).tolist()
        for name, figure in figures.items()
    }
