"""Why a move is illegal, in the game's own words."""

from enum import IntEnum, auto
from typing import NamedTuple

from casino_env.cards import Card, format_cards
from casino_env.moves import Build, Move, Verb
from casino_env.rules import Rules
from casino_env.rules.fields import TAKING_SEVERAL_GROUPS
from casino_env.rules.rules import capture_total


class Verdict(IntEnum):
    """The rule that a move breaks, as the kernels report it.

    Of a card's two values, the one with the later verdict came nearer to being legal.
    """

    LEGAL = 0
    GAME_OVER = auto()
    NOT_IN_HAND = auto()
    OWNER_TRAILS = auto()
    MUST_PLAY = auto()
    MUST_CAPTURE = auto()
    NOT_ON_TABLE = auto()
    PART_OF_BUILD = auto()
    OTHER_RANK = auto()
    SEVERAL_FACES = auto()
    SWEEPER_STOPS = auto()
    FACE_IN_SUM = auto()
    OTHER_BUILD_VALUE = auto()
    NO_SPLIT = auto()
    SEVERAL_GROUPS = auto()
    SKIPS_MATCH = auto()
    TOO_MANY_CARDS = auto()
    LEAVES_GROUP = auto()
    NO_BUILDING = auto()
    VALUE_OUT_OF_RANGE = auto()  # found before a move is packed
    VALUE_NOT_HELD = auto()
    BAD_RAISE = auto()
    ABANDONS_BUILD = auto()


class Turn(NamedTuple):
    """All that a refusal may speak of."""

    rules: Rules
    seat: int
    table: tuple[Card, ...]
    builds: tuple[Build, ...]


def refusal(turn: Turn, move: Move, verdict: Verdict) -> str:
    """The message of an ``IllegalMove``."""
    cards = format_cards(move.table_cards)
    attempt = {
        Verb.TRAIL: "trail",
        Verb.CAPTURE: f"take {cards}",
        Verb.BUILD: f"build {move.value} on {cards}",
    }[move.verb]
    return f"{move.card} cannot {attempt}: {_reason(turn, move, verdict)}"


def _reason(turn: Turn, move: Move, verdict: Verdict) -> str:
    rules = turn.rules
    seat = turn.seat
    named = set(move.table_cards)
    held = rules.hand_values[move.card]
    value = move.value or held
    touched = [build for build in turn.builds if named & set(build.cards)]
    others = [build for build in touched if build.value != value]
    match verdict:
        case Verdict.GAME_OVER:
            return "the game is over"
        case Verdict.NOT_IN_HAND:
            return f"it is not in the hand of seat {seat}, who is to move"
        case Verdict.OWNER_TRAILS:
            owned = next(build for build in turn.builds if build.owner == seat)
            return f"you own a build of {owned.value}"
        case Verdict.MUST_PLAY:
            options = "capture or build" if rules.building else "capture"
            return f"you can {options}, and these rules have no free trail"
        case Verdict.MUST_CAPTURE:
            return "it can capture, so it must; or else play another card"
        case Verdict.NO_BUILDING:
            return "these rules have no building"
        case Verdict.VALUE_OUT_OF_RANGE:
            return f"a build's value is from 1 to {rules.top_value}"
        case Verdict.NOT_ON_TABLE:
            absent = named.difference(turn.table, *(build.cards for build in touched))
            return f"{min(absent)} is not on the table"
        case Verdict.PART_OF_BUILD:
            broken = next(build for build in touched if not named >= set(build.cards))
            return f"a build is only used whole, and this one is {format_cards(broken.cards)}"
        case Verdict.OTHER_RANK | Verdict.SWEEPER_STOPS if move.card in rules.sweepers:
            swept = (
                card for card in turn.table if rules.table_values[card] or card in rules.sweepers
            )
            return (
                "it takes every card with a value and every card of its own kind, and no other:"
                f" here {format_cards(swept) or 'none'}"
            )
        case Verdict.OTHER_RANK:
            return "a face card takes only cards of its own rank"
        case Verdict.SEVERAL_FACES:
            return "a face card takes exactly one card under these rules"
        case Verdict.FACE_IN_SUM:
            return "a face card has no value, and is never part of a sum or a build"
        case Verdict.OTHER_BUILD_VALUE:
            return (
                f"a build of {others[0].value} falls only to a card of that value,"
                " and is never added to anything"
            )
        case Verdict.SEVERAL_GROUPS:
            return f"a card takes just one card or set, which {_group_rule(rules, move.card)}"
        case Verdict.SKIPS_MATCH:
            total = sum(rules.table_values[card] for card in named)
            match = next(card for card in turn.table if rules.table_values[card] == total)
            return f"{match} matches it alone, and a match comes before any sum"
        case Verdict.TOO_MANY_CARDS:
            rule = _group_rule(rules, move.card)
            return f"it must take as few cards as it can, and a smaller set {rule}"
        case Verdict.LEAVES_GROUP:
            return f"it may leave no card or set that {_group_rule(rules, move.card)}"
        case Verdict.VALUE_NOT_HELD:
            return f"you must still hold a card of value {value} after building"
        case Verdict.BAD_RAISE if len(others) > 1:
            return "a move raises only one build"
        case Verdict.BAD_RAISE if others[0].is_multiple:
            return f"the build of {others[0].value} is multiple, so its value cannot change"
        case Verdict.BAD_RAISE:
            raised = others[0].value
            return f"a raise adds only the card played, and {held} on {raised} is {held + raised}"
        case Verdict.ABANDONS_BUILD if rules.has_second_values:
            return "each value that you would own needs a card of its own in your hand"
        case Verdict.ABANDONS_BUILD:
            return f"you would own a build of {held} without holding a card of that value"
    return _why_no_split(turn, move, value)


def _group_rule(rules: Rules, card: Card) -> str:
    """What a group that a card takes must do, as a verb and its object."""
    if total := capture_total(rules):
        return f"makes {total} together with the card played"
    values = filter(None, (rules.hand_values[card], rules.second_values[card]))
    return f"adds up to {' or to '.join(map(str, values))}"


def _why_no_split(turn: Turn, move: Move, value: int) -> str:
    rules = turn.rules
    is_capture = move.verb is Verb.CAPTURE
    takes_one_group = rules.capture not in TAKING_SEVERAL_GROUPS
    total = capture_total(rules)
    if is_capture and total and takes_one_group:
        made = sum(rules.table_values[card] for card in (move.card, *move.table_cards))
        return f"together they make {made}, not {total}"
    if is_capture and (takes_one_group or rules.second_values[move.card]):
        what = "one card or set" if takes_one_group else "each group"
        return f"it takes {what} only if that {_group_rule(rules, move.card)}"
    if is_capture and [card.rank for card in move.table_cards] == [move.card.rank]:
        name = "an ace" if move.card.rank == "A" else str(move.card)
        laid = rules.table_values[move.table_cards[0]]
        return f"{name} is {value} in the hand but {laid} on the table"
    if move.verb is Verb.BUILD:
        return f"the card played and the loose cards do not split into groups of {value}"
    return f"the loose cards do not split into groups of {value}"
