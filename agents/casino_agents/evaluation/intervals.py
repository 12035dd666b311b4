"""Intervals over deals, and the plan of a test that may stop early."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from casino_env.support.checks import Array

ERROR_RATE = 0.05
FIRST_LOOK = 128


class Interval(NamedTuple):
    """An estimate with its 95% interval. An end that the data do not bound is infinite."""

    mean: float
    low: float
    high: float

    def negated(self) -> "Interval":
        """The same for the estimate's negative."""
        return Interval(0 - self.mean, 0 - self.high, 0 - self.low)

    def to_dict(self) -> dict[str, float | None]:
        """Ready for JSON, which has no infinity: an end without a bound is ``None``."""
        return {name: None if math.isinf(end) else end for name, end in self._asdict().items()}


def ratio_interval(
    amounts: Any, counts: Any, error_rate: float = ERROR_RATE, stake: float = 0.0
) -> Interval:
    """The interval for the sum of ``amounts`` over the sum of ``counts``, one of each a deal.

    It begins as Student's, by the delta method, since matches differ in their rounds. That goes by
    the spread of the sample, which may lack the rare deals that matter: agents that nearly always
    play alike tie most deals. So it is widened for as many deals as could have been missed, each
    off by ``stake``. This part shrinks with the number of deals, and Student's only with its root.
    """
    deals = len(amounts)
    mean = float(np.sum(amounts) / np.sum(counts))
    error = np.std(amounts - mean * counts, ddof=1) / np.mean(counts) / math.sqrt(deals)
    students = special.stdtrit(deals - 1, 1 - error_rate / 2) * error
    # Clopper and Pearson's bound on how common an outcome may be that no deal gave.
    share_unseen = 1 - (error_rate / 2) ** (1 / deals)
    reach = math.hypot(students, stake * share_unseen)
    return Interval(mean, mean - reach, mean + reach)


def rate_interval(shares: Any, error_rate: float = ERROR_RATE) -> Interval:
    """The interval for a mean of shares from 0 to 1. It is never empty.

    This is Gaffke's bound. Where every share is 0 or 1 it equals Clopper and Pearson's, and over
    many deals it comes close to Student's.
    """
    shares = np.asarray(shares, np.float64)
    low = 1 - _upper_bound(1 - shares, error_rate / 2)
    high = _upper_bound(shares, error_rate / 2)
    return Interval(float(shares.mean()), low, high)


def _upper_bound(shares: Array, error_rate: float) -> float:
    """Add one deal that is won, weigh all deals at random, and take a high quantile of the mean.

    The weights are uniform among those that add up to 1. The mean's distribution is taken to be
    the beta distribution with the same range, mean and variance.
    """
    least = float(shares.min())
    if least == 1:
        return 1.0
    scaled = (np.append(shares, 1.0) - least) / (1 - least)
    mean = scaled.mean()
    variance = scaled.var() / (len(scaled) + 1)
    size = mean * (1 - mean) / variance - 1
    quantile = special.betaincinv(mean * size, (1 - mean) * size, 1 - error_rate)
    return least + (1 - least) * float(quantile)


def looks(most_deals: int) -> list[int]:
    """The counts of deals at which a sequential test looks: doubling, up to the most.

    Each look gets an equal share of the error rate, so the shares add up to no more than it.
    """
    doubling = (FIRST_LOOK << step for step in range(most_deals.bit_length()))
    return [*(deals for deals in doubling if deals < most_deals), most_deals]
