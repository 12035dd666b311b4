"""Intervals over deals, and the plan of a test that may stop early."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from casino_env._support.arrays import Array

__all__: list[str] = []

ERROR_RATE = 0.05
FIRST_LOOK = 128
_ROUNDING = 1e-9
_TOO_MANY_TO_TIE = 10  # deals, which give the same result only if the agents play alike


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    mean: float
    low: float
    high: float

    def negated(self) -> "Interval":
        """The same for the estimate's negative."""
        return Interval(0 - self.mean, 0 - self.high, 0 - self.low)


def ratio_interval(
    amounts: Any, counts: Any, error_rate: float = ERROR_RATE, stake: float = 0.0
) -> Interval:
    """Student's interval for the sum of ``amounts`` over the sum of ``counts``, one of each a deal.

    Matches differ in their rounds, so this is the delta method; with equal counts it is exact.
    A few deals may all give the same by chance, which leaves no spread to go by. The interval then
    allows for as many other deals as could have been missed, each off by ``stake``.
    """
    deals = len(amounts)
    mean = float(np.sum(amounts) / np.sum(counts))
    error = np.std(amounts - mean * counts, ddof=1) / np.mean(counts) / math.sqrt(deals)
    reach = float(special.stdtrit(deals - 1, 1 - error_rate / 2) * error)
    if reach < _ROUNDING and deals < _TOO_MANY_TO_TIE:
        reach = stake * share_unseen(deals, error_rate)
    return Interval(mean, mean - reach, mean + reach)


def share_unseen(trials: int, error_rate: float = ERROR_RATE) -> float:
    """How common an outcome may be that so many trials never gave: Clopper and Pearson's bound."""
    return float(1 - (error_rate / 2) ** (1 / trials))


def rate_interval(shares: Any, error_rate: float = ERROR_RATE) -> Interval:
    """The interval for a mean of shares from 0 to 1. It is never empty.

    This is Gaffke's bound. Where every share is 0 or 1 it equals Clopper and Pearson's, and over
    many deals it comes close to Student's.
    """
    shares = np.asarray(shares, np.float64)
    low, high = 1 - _upper_bound(1 - shares, error_rate / 2), _upper_bound(shares, error_rate / 2)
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
    mean, variance = scaled.mean(), scaled.var() / (len(scaled) + 1)
    size = mean * (1 - mean) / variance - 1
    quantile = special.betaincinv(mean * size, (1 - mean) * size, 1 - error_rate)
    return least + (1 - least) * float(quantile)


def looks(most_deals: int) -> list[int]:
    """The counts of deals at which a sequential test looks: doubling, up to the most.

    Each look gets an equal share of the error rate, so the shares add up to no more than it.
    """
    doubling = (FIRST_LOOK << step for step in range(most_deals.bit_length()))
    return [*(deals for deals in doubling if deals < most_deals), most_deals]
