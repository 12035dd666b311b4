"""The rules of a match in words, made from its switches."""

from collections.abc import Iterator, Sequence

from casino_env import Rules
from casino_env.cards import DECK, RANKS, format_cards
from casino_env.render.scene import counted

__all__: list[str] = []

_RANK_NAMES = {"A": "ace", "T": "10", "J": "jack", "Q": "queen", "K": "king"}
_PIPS = tuple(card // 4 + 1 if card.rank in "23456789T" else -1 for card in DECK)


def rulebook(rules: Rules) -> list[tuple[str, str]]:
    """Headings, each with a paragraph."""
    parts = {
        "A turn": _turn,
        "Values": _values,
        "Capturing": _capturing,
        "Building": _building,
        "Sweeps": _sweeps,
        "Points": _points,
        "The match": _match,
    }
    paragraphs = ((heading, " ".join(write(rules))) for heading, write in parts.items())
    return [(heading, text) for heading, text in paragraphs if text]


def _exceptions(rules: Rules, numbers: Sequence[int], usual: Sequence[int]) -> str:
    """The cards whose number is not the usual one: by rank, where a whole rank agrees."""
    found = []
    for rank in RANKS:
        cards = [card for card in rules.deck if card.rank == rank]
        odd = [card for card in cards if numbers[card] != usual[card]]
        if odd and odd == cards and len({numbers[card] for card in odd}) == 1:
            found.append((_RANK_NAMES.get(rank, f"any {rank}"), numbers[odd[0]]))
        else:
            found += ((str(card).replace("T", "10"), numbers[card]) for card in odd)
    return ", ".join(f"{name} {number or 'none'}" for name, number in found)


def _turn(rules: Rules) -> Iterator[str]:
    deeds = "capture or build" if rules.building else "capture"
    yield f"Play one card: {deeds} with it, or trail it onto the table."
    yield "You never have to capture." if rules.free_trail else f"You must {deeds} if you can."
    yield "Empty hands are dealt again until the deck runs out, which ends the round."
    if rules.deck != DECK:
        yield f"The deck is {format_cards(rules.deck)}."


def _values(rules: Rules) -> Iterator[str]:
    others = _exceptions(rules, rules.table_values, _PIPS)
    yield f"A card counts its pips{f'; {others}' if others else ''}."
    if held := _exceptions(rules, rules.hand_values, rules.table_values):
        yield f"Played from the hand: {held}."


def _capturing(rules: Rules) -> Iterator[str]:
    yield "A card takes any table cards that split into groups, each adding up to its value."
    if not all(rules.hand_values[card] for card in rules.deck):
        many = "one card" if rules.face_capture == "one" else "cards"
        yield f"A card with no value takes {many} of its own rank."
    yield "What is left at the round's end goes to whoever captured last."


def _building(rules: Rules) -> Iterator[str]:
    if not rules.building:
        return
    yield "Join your card to table cards, in groups that each make a value that you still hold."
    yield "Anyone may take the build, whole, with a card of that value, or add a group to it."
    yield "A build of one group may be raised by the card played. The last to build on it owns it."
    if rules.build_duty:
        yield "An owner may not trail, and must keep a card that takes the build."


def _sweeps(rules: Rules) -> Iterator[str]:
    if not rules.sweep_points:
        return
    yield f"A capture that clears the table earns {counted(rules.sweep_points, 'point')}."
    if not rules.final_deal_sweeps:
        yield "None counts in the final deal."
    if rules.sweep_limit is not None:
        yield f"None counts once a total is above {rules.sweep_limit}."
    if rules.sweep_cancel != "never":
        yield f"When every side holds a sweep, each gives back {rules.sweep_cancel}."


def _points(rules: Rules) -> Iterator[str]:
    points = [
        f"Most cards {rules.most_cards_points}",
        f"most spades {rules.most_spades_points}",
        _exceptions(rules, rules.card_points, [0] * len(DECK)),
        f"taking the leftovers {rules.leftover_points}" if rules.leftover_points else "",
    ]
    yield f"{', '.join(filter(None, points))}."
    fate = "carried over to its next winner" if rules.ties == "carry" else "lost"
    yield f"The points for a tied majority are {fate}."


def _match(rules: Rules) -> Iterator[str]:
    yield f"The highest total wins, once a round ends with it at {rules.target} or more."
    if rules.rounds is not None:
        yield f"The match ends after {counted(rules.rounds, 'round')} at the latest."
    if rules.teams:
        yield "Seats 0 and 2 play against 1 and 3. Partners share a pile and a score."
