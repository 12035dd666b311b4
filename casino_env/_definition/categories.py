"""The lines of a score sheet. The kernels, sheets, rulebook and reports all follow these."""

from typing import NamedTuple

from casino_env.cards import SUITS

CATEGORIES = ("most_cards", "most_spades", "card_points", "sweeps", "leftovers", "primiera")
SUIT_NAMES = dict(zip(SUITS, ("spade", "heart", "diamond", "club"), strict=True))
PRIMIERA_VALUES = {"7": 21, "6": 18, "A": 16, "5": 15, "4": 14, "3": 13, "2": 12}
OTHER_PRIMIERA_VALUE = 10


class Majority(NamedTuple):
    """A category that goes to the one side whose pile is best by some measure.

    ``standing``, in the kernels' ``scoring``, says what each measures.
    """

    category: str
    carried_as: str
    """Its name in ``Game.from_position(carried=...)``."""
    title: str
    """``{suit}`` stands for the rules' ``majority_suit``."""
    is_always_listed: bool
    """Otherwise only rules that give points for it have its line."""

    @property
    def points_field(self) -> str:
        """The field of ``Rules`` that has its points."""
        return f"{self.category}_points"


MAJORITIES = (
    Majority("most_cards", "cards", "most cards", True),
    Majority("most_spades", "spades", "most {suit}s", True),
    Majority("primiera", "primiera", "primiera", False),
)
