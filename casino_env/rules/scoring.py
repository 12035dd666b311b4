"""The lines of a score sheet, which the kernels, the reports and the rules in words all follow."""

from collections.abc import Sequence
from typing import NamedTuple

from casino_env.cards import DECK, SUITS, Card

CATEGORIES = (
    "most_cards",
    "most_spades",
    "card_points",
    "sweeps",
    "leftovers",
    "primiera",
    "most_sevens",
)
"""Pickled games hold their sheets in this order, so a new line goes last."""
SUIT_NAMES = dict(zip(SUITS, ("spade", "heart", "diamond", "club"), strict=True))
PRIMIERA_VALUES = {"7": 21, "6": 18, "A": 16, "5": 15, "4": 14, "3": 13, "2": 12}
OTHER_PRIMIERA_VALUE = 10


class Majority(NamedTuple):
    """A category for the one side that captures the most of some cards, or the best primiera."""

    category: str
    carried_as: str
    """Its name in ``Game.from_position(carried=...)``."""
    title: str
    """``{suit}`` stands for the name of the rules' ``majority_suit``."""
    counts: str = ""
    """The rank or suit that it counts, if not all cards. ``{suit}`` is the ``majority_suit``."""
    is_always_listed: bool = False
    """Otherwise only rules that give points for it have its line."""

    @property
    def points_field(self) -> str:
        """The field of ``Rules`` that has its points."""
        return f"{self.category}_points"

    def counted_cards(self, majority_suit: str) -> list[Card]:
        """The cards that count towards it."""
        counts = self.counts.format(suit=majority_suit)
        return [card for card in DECK if counts in ("", card.rank, card.suit)]


MAJORITIES = (
    Majority("most_cards", "cards", "most cards", is_always_listed=True),
    Majority("most_spades", "spades", "most {suit}s", counts="{suit}", is_always_listed=True),
    Majority("primiera", "primiera", "primiera"),
    Majority("most_sevens", "sevens", "most sevens", counts="7"),
)
MAJORITY_COUNT = len(MAJORITIES)


def margin(points: Sequence[int], side: int) -> float:
    """A side's points, less the other sides' mean."""
    return points[side] - (sum(points) - points[side]) / (len(points) - 1)
