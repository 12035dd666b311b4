"""The fields of an observation: the one list behind the kernels, the layout and the docs."""

from collections import namedtuple
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from casino_env.rules import MAX_BUILD_VALUE, MAX_HAND, MAX_VALUE

MAX_COUNT = 127
WORTH_UNIT = 5
"""Worth is observed in twentieths of a point."""


class Slot(NamedTuple):
    """A field: ``size`` values from 0 to ``high``, repeated for each of ``per``."""

    name: str
    size: int
    high: int
    meaning: str
    per: str = ""


POSITION = (
    Slot("hand", 52, 1, "The observer's hand."),
    Slot("table", 52, 1, "The loose cards."),
    Slot("unseen", 52, 1, "The cards in other hands and in the deck."),
    Slot("piles", 52, 1, "The cards captured in this round.", "side"),
    Slot("played", 52, 1, "The cards played in this deal.", "other seat"),
    Slot(
        "passed",
        MAX_VALUE,
        1,
        "The hand values that could have captured at a turn of this deal when it trailed.",
        "other seat",
    ),
    Slot("hand_sizes", 1, MAX_HAND, "Cards in hand.", "seat"),
    Slot("to_move", 1, 1, "The seat to move.", "seat"),
    Slot("leader", 1, 1, "The seat that leads this round.", "seat"),
    Slot("last_capturer", 1, 1, "The seat that captured last in this round, if any.", "seat"),
    Slot("sweeps", 1, MAX_COUNT, "Sweeps held.", "side"),
    Slot("totals", 1, MAX_COUNT, "Points from finished rounds.", "side"),
    Slot("needed", 1, MAX_COUNT, "Points short of the target.", "side"),
    Slot("carried", 2, MAX_COUNT, "Points carried over for most cards, and for most spades."),
    Slot("deck_size", 1, 52, "Cards not dealt yet."),
    Slot("final_deal", 1, 1, "This is the final deal."),
    Slot("sweep_counts", 1, 1, "Clearing the table would earn a sweep."),
    Slot("rounds_left", 1, MAX_COUNT, "Rounds that the rules still allow, this one included."),
)

BUILDS = (
    Slot("build_value", 52, MAX_BUILD_VALUE, "For each card in a build, the build's value."),
    Slot("build_owner", 52, 4, "Its owner: 1 for the observer, 2 for the next seat, and so on."),
    Slot("build_number", 52, 26, "Which build it is in, from 1, by the builds' lowest cards."),
    Slot("build_multiple", 52, 1, "Its build is multiple."),
    Slot(
        "promised", MAX_BUILD_VALUE, 1, "The values 1-10 that builds have shown it to hold.", "seat"
    ),
)

DRAFT = (
    Slot("move_card", 52, 1, "The card of the unfinished move."),
    Slot("move_chosen", 52, 1, "The table cards chosen so far."),
    Slot("move_verb", 2, 1, "It captures; it builds."),
    Slot("move_value", 1, MAX_VALUE, "What each group adds up to. 0 until a build announces it."),
    Slot("move_lacking", 1, MAX_VALUE, "What the group being filled still lacks."),
    Slot("move_bounds", 2, 52, "That group goes on, and the next begins, below these indexes."),
)

SUMMARY = (
    Slot("unseen_kinds", MAX_VALUE, 52, "Unseen cards by hand value."),
    Slot("unseen_tally", 3, MAX_COUNT, "Unseen cards, spades and points."),
    Slot("passed", 1, 52, "Unseen cards of the values that the next seat has `passed`."),
    Slot("table_tally", 3, MAX_COUNT, "Cards, spades and points on the table, builds included."),
    Slot("own_tally", 3, MAX_COUNT, "Cards, spades and points in the observer's pile."),
    Slot("rival_tally", 3, MAX_COUNT, "The most of each in another side's pile."),
    Slot("sweeps", 2, MAX_COUNT, "Sweeps held: own, and the most of another side."),
    Slot("totals", 2, MAX_COUNT, "Totals: own, and the highest of another side."),
    Slot("needed", 2, MAX_COUNT, "Points that those two are short of the target."),
    Slot("carried", 2, MAX_COUNT, "Points carried over for most cards, and for most spades."),
    Slot("last_capture", 2, 1, "The observer's side captured last; another side did."),
    Slot("hand_size", 1, MAX_HAND, "Cards in the observer's hand."),
    Slot("deck_size", 1, 52, "Cards not dealt yet."),
    Slot("seats_after", 1, 3, "Seats that play after the observer in each circuit of this round."),
    Slot("final_deal", 1, 1, "This is the final deal."),
    Slot("sweep_counts", 1, 1, "Clearing the table would earn a sweep."),
    Slot("cut", 1, 1, "The legal moves did not fit, so the menu holds the best of them."),
)

MOVE = (
    Slot("verb", 3, 1, "The move captures; builds; trails."),
    Slot("card_kind", MAX_VALUE, 1, "The hand value of the card played."),
    Slot("card_tally", 2, MAX_COUNT, "Whether that card is a spade, and its points."),
    Slot("tally", 3, MAX_COUNT, "Cards, spades and points captured or built, the card included."),
    Slot("sweep", 1, 1, "The move earns a sweep."),
    Slot("build_value", 1, MAX_BUILD_VALUE, "The value announced."),
    Slot("multiple", 1, 1, "The new build is multiple."),
    Slot("stolen", 1, 52, "Cards that it takes from other sides' builds."),
    Slot("table_left", MAX_VALUE, 52, "The loose cards left, by table value."),
    Slot("table_tally", 3, MAX_COUNT, "Cards, spades and points among them."),
    Slot("hand_left", MAX_VALUE, MAX_HAND, "The hand left, by hand value."),
    Slot("hand_tally", 3, MAX_COUNT, "Cards, spades and points in it."),
    Slot("own_builds", 3, MAX_COUNT, "Cards, spades and points left in own side's builds."),
    Slot("rival_builds", 3, MAX_COUNT, "The same in other sides' builds."),
)

LOOKAHEAD = (
    Slot("capturers", 1, 52, "Unseen cards that could then capture."),
    Slot("sweepers", 1, 52, "Unseen cards that could then clear the table."),
    Slot("capture_risk", 1, 100, "Percent chance that the next seat can capture."),
    Slot("sweep_risk", 1, 100, "Percent chance that it can earn a sweep."),
    Slot("expected_loss", 1, MAX_COUNT, "The expected worth of its richest capture."),
    Slot("worst_loss", 1, MAX_COUNT, "The worth of the richest capture by any unseen card."),
    Slot(
        "informed",
        3,
        MAX_COUNT,
        "`capture_risk`, `sweep_risk` and `expected_loss`, if it holds no value that it `passed`.",
    ),
    Slot("own_capturers", 1, MAX_HAND, "Cards left in the hand that could capture on that table."),
    Slot("own_sweep", 1, 1, "One of them could clear it."),
    Slot("own_best", 1, MAX_COUNT, "The worth of their richest capture."),
    Slot("own_kept", 1, MAX_COUNT, "Such a capture's worth, times its `informed` chance to last."),
    Slot("own_points", 1, MAX_COUNT, "The points among the cards that could capture."),
    Slot("own_helpers", 1, MAX_COUNT, "Other points in hand, times unseen trails that free each."),
    Slot("build_risk", 1, 100, "Percent chance that another side can take own riskiest build."),
    Slot("build_loss", 1, MAX_COUNT, "The worth of own side's builds, each times that chance."),
    Slot("raise_risk", 1, 100, "Percent chance that the next seat can raise one of them."),
)

HIDDEN = (
    Slot("hands", 52, 1, "The hands that the mover cannot see.", "other seat"),
    Slot("deck_order", 52, 52, "For each card in the deck its place, from 1 at the top."),
    Slot("seat", 1, 1, "The mover's seat number, which the rest is relative to.", "seat"),
)


def _starts(slots: Sequence[Slot]) -> Any:
    """Where each field starts, as attributes that compile to constants."""
    names = [slot.name for slot in slots]
    starts = accumulate((slot.size for slot in slots), initial=0)
    define: Any = namedtuple  # with names that a type checker cannot know
    return define("Starts", [*names, "end"])(*starts)


IN_SUMMARY = _starts(SUMMARY)
IN_ROW = _starts(MOVE + LOOKAHEAD)
