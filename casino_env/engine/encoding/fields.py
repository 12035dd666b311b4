"""The fields of an observation: the one list behind the kernels, the layout and the docs."""

from collections import namedtuple
from collections.abc import Mapping
from itertools import accumulate
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from casino_env.engine.compiler.structs import Int64, struct_type
from casino_env.rules.fields import CAPTURES, MAX_HAND, MAX_VALUE
from casino_env.rules.scoring import PRIMIERA_VALUES
from casino_env.support.checks import Array

REWARDS = ("win", "points", "margin")
WIN, POINTS, MARGIN = range(len(REWARDS))
CAPTURE_FLAG, BUILD_FLAG, TRAIL_FLAG = range(3)  # places in a field of verbs

MAX_COUNT = 127
WORTH_UNIT = 5
"""Worth is observed in twentieths of a point."""
TOP_VALUE = -1
"""In a slot, it stands for the highest value that the rules let a move announce: 10, or more."""
RULES_SIZE = 416
"""Of the family layout's field ``rules``. It ends in zeros, which are room for later rules."""
FIRST_CAPTURE_CODE = 2
_CAPTURE_CODES = ", ".join(
    f"{code} for `{name}`" for code, name in enumerate(CAPTURES, FIRST_CAPTURE_CODE)
)
_BEST_PRIMIERA = max(PRIMIERA_VALUES.values())


class Slot(NamedTuple):
    """A field: ``size`` values from 0 to ``high``, repeated for each of ``per``."""

    name: str
    size: int
    high: int
    meaning: str
    per: str = ""


GAME = (
    Slot(
        "capture",
        1,
        5,
        f"{_CAPTURE_CODES}. An observation that begins with 0 or 1 has no field `game`.",
    ),
    Slot("must_capture", 1, 1, "As in the rules."),
    Slot("lowest_wins", 1, 1, "As in the rules."),
    Slot("hand_size", 1, MAX_HAND, "As in the rules."),
    Slot("majority_suit", 1, 3, "Its index in `S H D C`."),
    Slot("most_cards_points", 1, MAX_COUNT, "As in the rules."),
    Slot("most_spades_points", 1, MAX_COUNT, "As in the rules."),
    Slot("primiera_points", 1, MAX_COUNT, "As in the rules."),
    Slot("sweep_points", 1, MAX_COUNT, "As in the rules."),
)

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
        "A flag for each value with which it could have captured, at a turn in this deal when it "
        "trailed instead. It probably holds none of those.",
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

PRIMIERA = (
    Slot("primiera", 4, _BEST_PRIMIERA, "The best primiera value captured in each suit.", "side"),
    Slot("primiera_carried", 1, MAX_COUNT, "Points carried over for primiera."),
)

SEVENS = (Slot("sevens_carried", 1, MAX_COUNT, "Points carried over for most sevens."),)

BUILDS = (
    Slot("build_value", 52, TOP_VALUE, "For each card in a build, the build's value."),
    Slot(
        "build_owner",
        52,
        4,
        "For each card in a build, the build's owner: 1 for the observer, 2 for the next seat, "
        "and so on.",
    ),
    Slot(
        "build_number",
        52,
        26,
        "For each card in a build, which build that is. They are numbered from 1, in the order of"
        " their lowest cards.",
    ),
    Slot("build_multiple", 52, 1, "The cards that lie in multiple builds."),
    Slot(
        "promised",
        TOP_VALUE,
        1,
        "A flag for each value from 1 up that it must hold, because it has built that value.",
        "seat",
    ),
)

RULES = (
    Slot(
        "rules",
        RULES_SIZE,
        MAX_COUNT,
        "Every field of `Rules` in order, then zeros. A set of cards is 52 flags, a word is its"
        " place among the choices, and a number is digits in base 128, the lowest first.",
    ),
)

DRAFT = (
    Slot("move_card", 52, 1, "The card of the unfinished move."),
    Slot("move_chosen", 52, 1, "The table cards chosen so far."),
    Slot("move_verb", 2, 1, "Two flags: the unfinished move is a capture, or it is a build."),
    Slot("move_value", 1, MAX_VALUE, "What each group adds up to. 0 until a build announces it."),
    Slot(
        "move_lacking",
        1,
        MAX_VALUE,
        "How much more the group being filled needs to reach that value.",
    ),
    Slot(
        "move_bounds",
        2,
        52,
        "Cards are picked in falling order of index. The next card of this group must be below "
        "the first number, and the first card of the next group below the second.",
    ),
)

SUMMARY = (
    Slot("unseen_kinds", MAX_VALUE, 52, "Unseen cards by hand value."),
    Slot("unseen_tally", 3, MAX_COUNT, "Unseen cards, spades and points."),
    Slot("passed", 1, 52, "How many unseen cards have a value that the next seat has `passed`."),
    Slot("table_tally", 3, MAX_COUNT, "Cards, spades and points on the table, builds included."),
    Slot("own_tally", 3, MAX_COUNT, "Cards, spades and points in the observer's pile."),
    Slot(
        "rival_tally",
        3,
        MAX_COUNT,
        "The most cards, the most spades and the most points in any other side's pile.",
    ),
    Slot("sweeps", 2, MAX_COUNT, "Sweeps held: own, and the most of another side."),
    Slot("totals", 2, MAX_COUNT, "Totals: own, and the highest of another side."),
    Slot(
        "needed", 2, MAX_COUNT, "Points short of the target: own, and those of the best other side."
    ),
    Slot("carried", 2, MAX_COUNT, "Points carried over for most cards, and for most spades."),
    Slot(
        "last_capture", 2, 1, "Two flags: the observer's side captured last, or another side did."
    ),
    Slot("hand_size", 1, MAX_HAND, "Cards in the observer's hand."),
    Slot("deck_size", 1, 52, "Cards not dealt yet."),
    Slot(
        "seats_after",
        1,
        3,
        "How many seats play after the observer, before the leader plays again.",
    ),
    Slot("final_deal", 1, 1, "This is the final deal."),
    Slot("sweep_counts", 1, 1, "Clearing the table would earn a sweep."),
    Slot("cut", 1, 1, "The legal moves did not fit, so the menu holds the best of them."),
)

MOVE = (
    Slot("verb", 3, 1, "Three flags: the move is a capture, a build, or a trail."),
    Slot("card_kind", MAX_VALUE, 1, "The hand value of the card played."),
    Slot("card_tally", 2, MAX_COUNT, "Whether that card is a spade, and its points."),
    Slot("tally", 3, MAX_COUNT, "Cards, spades and points captured or built, the card included."),
    Slot("sweep", 1, 1, "The move earns a sweep."),
    Slot("build_value", 1, TOP_VALUE, "The value announced."),
    Slot("multiple", 1, 1, "The new build is multiple."),
    Slot("stolen", 1, 52, "Cards that it takes from other sides' builds."),
    Slot("table_left", MAX_VALUE, 52, "The loose cards left, by table value."),
    Slot("table_tally", 3, MAX_COUNT, "Cards, spades and points among the loose cards left."),
    Slot("hand_left", MAX_VALUE, MAX_HAND, "The hand left, by hand value."),
    Slot("hand_tally", 3, MAX_COUNT, "Cards, spades and points in the hand left."),
    Slot("own_builds", 3, MAX_COUNT, "Cards, spades and points left in own side's builds."),
    Slot("rival_builds", 3, MAX_COUNT, "Cards, spades and points left in other sides' builds."),
)

LOOKAHEAD = (
    Slot("capturers", 1, 52, "How many unseen cards could capture after this move."),
    Slot("sweepers", 1, 52, "How many unseen cards could clear the table after this move."),
    Slot("capture_risk", 1, 100, "Percent chance that the next seat can capture."),
    Slot("sweep_risk", 1, 100, "Percent chance that the next seat can earn a sweep."),
    Slot("expected_loss", 1, MAX_COUNT, "The expected worth of the next seat's richest capture."),
    Slot("worst_loss", 1, MAX_COUNT, "The worth of the richest capture by any unseen card."),
    Slot(
        "informed",
        3,
        MAX_COUNT,
        "`capture_risk`, `sweep_risk` and `expected_loss` again, supposing that the next seat "
        "holds no value that it has `passed`.",
    ),
    Slot(
        "own_capturers",
        1,
        MAX_HAND,
        "How many cards left in the hand could capture, if the table stayed as this move leaves "
        "it.",
    ),
    Slot("own_sweep", 1, 1, "A card left in the hand could clear that table."),
    Slot("own_best", 1, MAX_COUNT, "The worth of the richest capture by a card left in the hand."),
    Slot(
        "own_kept",
        1,
        MAX_COUNT,
        "`own_best`, times the chance that the next seat takes none of that capture's cards "
        "first. It supposes the same as `informed`.",
    ),
    Slot(
        "own_points", 1, MAX_COUNT, "The points on the cards left in the hand that could capture."
    ),
    Slot(
        "own_helpers",
        1,
        MAX_COUNT,
        "Hope for the point cards in hand that cannot capture yet. For each, its points times the"
        " number of unseen cards that, once trailed, would let it capture; added up.",
    ),
    Slot(
        "build_risk",
        1,
        100,
        "Percent chance that another side can take one of own side's builds: the highest among "
        "them.",
    ),
    Slot(
        "build_loss",
        1,
        MAX_COUNT,
        "The worth of each of own side's builds, times the chance that another side can take it; "
        "added up.",
    ),
    Slot(
        "raise_risk",
        1,
        100,
        "Percent chance that the next seat can raise one of own side's builds.",
    ),
)

PRIMIERA_SUMMARY = (
    Slot("own_primiera", 4, _BEST_PRIMIERA, "By suit, the best value in the observer's pile."),
    Slot("rival_primiera", 4, _BEST_PRIMIERA, "The same for the other side with the most in all."),
    Slot("open_primiera", 4, _BEST_PRIMIERA, "The same for the cards that nobody has captured."),
    Slot("primiera_carried", 1, MAX_COUNT, "Points carried over for primiera."),
)

PRIMIERA_MOVE = (
    Slot("primiera_gain", 4, _BEST_PRIMIERA, "By suit, what the move adds to `own_primiera`."),
    Slot("primiera_in_hand", 4, _BEST_PRIMIERA, "What the hand left would then add to it."),
    Slot("primiera_on_table", 4, _BEST_PRIMIERA, "What the table left would add to the rival's."),
)

PAST_MOVE = (
    Slot("verb", 3, 1, "Three flags: the move was a capture, a build, or a trail."),
    Slot("card", 52, 1, "The card played."),
    Slot("value", 1, TOP_VALUE, "The value announced, or 0."),
    Slot("table_cards", 52, 1, "The table cards that it took or built on."),
    Slot("seat", 1, 1, "The seat that made it.", "seat"),
)

HIDDEN = (
    Slot("hands", 52, 1, "The hands that the mover cannot see.", "other seat"),
    Slot("deck_order", 52, 52, "For each card in the deck its place, from 1 at the top."),
    Slot(
        "seat",
        1,
        1,
        "Which seat the mover has. All other fields count seats on from there.",
        "seat",
    ),
)


def starts_of(sizes: Mapping[str, int]) -> Any:
    """Where each of some runs of values starts, as attributes that compile to constants."""
    define: Any = namedtuple  # with names that a type checker cannot know
    return define("Starts", [*sizes, "end"])(*accumulate(sizes.values(), initial=0))


IN_GAME = starts_of({slot.name: slot.size for slot in GAME})
IN_SUMMARY = starts_of({slot.name: slot.size for slot in SUMMARY + PRIMIERA_SUMMARY})
IN_PRIMIERA_MOVE = starts_of({slot.name: slot.size for slot in PRIMIERA_MOVE})
IN_ROW = starts_of({slot.name: slot.size for slot in MOVE + LOOKAHEAD})
IN_PAST_MOVE = starts_of({slot.name: slot.size for slot in PAST_MOVE})

_SLOTS = POSITION + PRIMIERA + SEVENS + BUILDS + RULES + DRAFT + HIDDEN
PLACED = (*(slot.name for slot in _SLOTS), "history", "summary", "rows")


class Spec(Protocol):
    """An environment's arguments, and its observation's layout, as a struct that kernels read."""

    row_size: Int64
    past_move_size: Int64
    top_value: Int64  # the highest that the layout has room for
    is_family: Int64  # whether the layout is the one that all rules share
    lookahead: Int64
    history_is_deal: Int64  # whether `history` holds this deal's moves, rather than the round's
    reward: Int64  # WIN, POINTS or MARGIN
    max_rounds: Int64
    random_leader: Int64
    learner: Int64  # the single agent's seat, or NOBODY to draw it
    round_bound: Int64  # no side scores more in a round, carried points aside
    game: Annotated[Array, np.int8, IN_GAME.end]  # that field, where the observation has it
    rules_shown: Annotated[Array, np.int8, RULES_SIZE]  # the field `rules`

    def __getattr__(self, field: str) -> int:
        """Where a field of the observation starts. Each name in ``PLACED`` is an attribute."""


SPEC = struct_type(Spec, [(name, np.uint32) for name in PLACED])
