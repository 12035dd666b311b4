"""What a reader must know before trusting the figures of an evaluation or a tournament."""

from collections.abc import Iterator, Mapping
from typing import Any

__all__: list[str] = []

FEW_DEALS = 30


def cautions(results: Mapping[str, Any]) -> Iterator[str]:
    """Sentences about the dict that either one's JSON holds."""
    if results["deals"] < FEW_DEALS:
        yield (
            f"So few deals ({results['deals']}) say little. Below {FEW_DEALS}, all intervals but"
            " those of win rates are rough, and may be too narrow."
        )
    if results.get("separated"):
        yield (
            "Some agents took no win from the rest. The games put no bound on that gap,"
            " so its size and its interval only reflect how many were played."
        )
    if cut_off := results["games_cut_off"]:
        yield f"{cut_off:,} matches were cut off at {results['max_rounds']} rounds, as ties."
