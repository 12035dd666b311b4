"""Intervals over deals, and the plan of a test that may stop early."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

__all__: list[str] = []

ERROR_RATE = 0.05
FIRST_LOOK = 128


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    mean: float
    low: float
    high: float


def ratio_interval(amounts: Any, counts: Any, error_rate: float = ERROR_RATE) -> Interval:
    """Student's interval for the sum of ``amounts`` over the sum of ``counts``, one of each a deal.

    Matches differ in their rounds, so this is the delta method; with equal counts it is exact.
    """
    deals = len(amounts)
    mean = float(np.sum(amounts) / np.sum(counts))
    error = np.std(amounts - mean * counts, ddof=1) / np.mean(counts) / math.sqrt(deals)
    reach = float(special.stdtrit(deals - 1, 1 - error_rate / 2) * error)
    return Interval(mean, mean - reach, mean + reach)


def rate_interval(shares: Any, error_rate: float = ERROR_RATE) -> Interval:
    """The interval for a mean of shares from 0 to 1."""
    mean, low, high = ratio_interval(shares, np.ones(len(shares)), error_rate)
    if mean in (0.0, 1.0):  # no spread to go by, so Clopper and Pearson's bound
        reach = 1 - (error_rate / 2) ** (1 / len(shares))
        low, high = mean - reach, mean + reach
    return Interval(mean, max(low, 0.0), min(high, 1.0))


def looks(most_deals: int) -> list[int]:
    """The counts of deals at which a sequential test looks: doubling, up to the most.

    Each look gets an equal share of the error rate, so the shares add up to no more than it.
    """
    doubling = (FIRST_LOOK << step for step in range(most_deals.bit_length()))
    return [*(deals for deals in doubling if deals < most_deals), most_deals]
