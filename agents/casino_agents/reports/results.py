"""Reading the dict that the JSON of an evaluation, a tournament or a benchmark holds."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from casino_agents.reports.text import printable

Results: TypeAlias = Mapping[str, Any]
Estimate: TypeAlias = Mapping[str, Any]
"""A ``mean``, with its interval's ``low`` and ``high``. An end without a bound is ``None``."""

ESTIMATE_PARTS = ("mean", "low", "high")
_ROUNDING = 1e-12


def spread(estimate: Estimate, form: str) -> str:
    """An interval's two ends, each in a format such as ``+.2f``."""
    low = estimate["low"]
    high = estimate["high"]
    if low is None and high is None:
        return "no bounds"
    if high is None:
        return f"{low:{form}} or more"
    if low is None:
        return f"{high:{form}} or less"
    return f"{low:{form}} to {high:{form}}"


def side_of(estimate: Estimate, even: float) -> int:
    """1 if an interval lies clear above ``even``, -1 if clear below, and otherwise 0."""
    if estimate["low"] is not None and estimate["low"] > even + _ROUNDING:
        return 1
    if estimate["high"] is not None and estimate["high"] < even - _ROUNDING:
        return -1
    return 0


def describe_replies(figures: Results) -> str:
    """How an agent that was asked in words kept to the rules, in a sentence."""
    return (
        f"Of the {figures['replies']:,} replies of {printable(figures['name'])},"
        f" {figures['illegal_rate']:.1%} were illegal, and its fallback made"
        f" {figures['fallback_rate']:.1%} of its {figures['turns']:,} choices."
    )


def cautions(results: Results) -> Iterator[str]:
    """What a reader must know to understand the figures of an evaluation or a tournament."""
    yield from map(describe_replies, results.get("replies", ()))
    if results.get("separated"):
        yield (
            "Some agents took no win from the rest, so the games put no bound on that gap."
            " Its size only reflects how many were played."
        )
    if cut_off := results["games_cut_off"]:
        yield f"{cut_off:,} matches were cut off at {results['max_rounds']} rounds, as ties."
