"""The rules of a match in words, made from its switches."""

from collections.abc import Iterator, Sequence

from casino_env.cards import DECK, RANKS, SUITS, format_cards
from casino_env.rules import Rules
from casino_env.rules.fields import NO_NUMBERS, TAKING_SEVERAL_GROUPS
from casino_env.rules.rules import capture_total
from casino_env.rules.scoring import OTHER_PRIMIERA_VALUE, PRIMIERA_VALUES

_RANK_NAMES = {"A": "ace", "T": "10", "J": "jack", "Q": "queen", "K": "king"}
# -1 is no card's value, so the values of aces and face cards are always spelled out.
_PIPS = tuple(card // 4 + 1 if card.rank in "23456789T" else -1 for card in DECK)


def rulebook(rules: Rules) -> list[tuple[str, str]]:
    """Headings, each with a paragraph."""
    parts = {
        "The deal": _deal,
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


def counted(number: int, thing: str) -> str:
    """So many of a thing, as in ``1 card`` and ``2 cards``."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def goal_of(rules: Rules) -> str:
    """How long a match is, as in ``to 16`` or ``one round``."""
    if rules.rounds == 1:
        return "one round"
    limit = "" if rules.rounds is None else f" or {rules.rounds:,} rounds"
    return f"to {rules.target}{limit}"


def _exceptions(
    rules: Rules, numbers: Sequence[int], usual: Sequence[int]
) -> Iterator[tuple[str, int]]:
    """The cards whose number is not the usual one: by rank, where a whole rank agrees."""
    for rank in RANKS:
        cards = [card for card in rules.deck if card.rank == rank]
        odd = [card for card in cards if numbers[card] != usual[card]]
        if len(odd) > 1 and odd == cards and len({numbers[card] for card in odd}) == 1:
            article = "an" if rank in "A8" else "a"
            yield f"{article} {_RANK_NAMES.get(rank, rank)}", numbers[odd[0]]
        else:
            yield from ((str(card), numbers[card]) for card in odd)


def _other_values(rules: Rules, values: Sequence[int], usual: Sequence[int]) -> str:
    return ", ".join(
        f"{name} counts {value}" if value else f"{name} has no value"
        for name, value in _exceptions(rules, values, usual)
    )


def _turn(rules: Rules) -> Iterator[str]:
    verbs = "capture or build" if rules.building else "capture"
    yield f"Play one card: {verbs} with it, or trail it, which lays it on the table."
    yield "A capture puts your card and those that it takes into your pile, where they score."
    if not rules.free_trail:
        yield f"You must {verbs} if you can."
    elif rules.must_capture:
        yield "A card that can capture may not trail, but you may play another card."
    else:
        yield "You never have to capture."


def _deal(rules: Rules) -> Iterator[str]:
    table = f"{counted(rules.table_size, 'card')} face up" if rules.table_size else "none"
    yield (
        f"Each of the {rules.players} players gets {counted(rules.hand_size, 'card')}, and the"
        f" table gets {table}. The seats play in turn."
    )
    yield "Empty hands are dealt again until the deck runs out, which ends the round."
    lacking = [rank for rank in RANKS if all(card.rank != rank for card in rules.deck)]
    lacks_only_whole_ranks = len(rules.deck) + len(lacking) * len(SUITS) == len(DECK)
    if lacking and lacks_only_whole_ranks:
        yield f"The deck has no {', no '.join(_RANK_NAMES.get(rank, rank) for rank in lacking)}."
    elif rules.deck != DECK:
        yield f"The deck is {format_cards(rules.deck)}."
    if rules.table_limits:
        too_many = (
            counted(most + 1, _RANK_NAMES.get(rank, rank)) for rank, most in rules.table_limits
        )
        yield f"A first table with {' or '.join(too_many)} is dealt again."


def _values(rules: Rules) -> Iterator[str]:
    others = _other_values(rules, rules.table_values, _PIPS)
    yield f"A card counts its number{f'; {others}' if others else ''}."
    held = _other_values(rules, rules.hand_values, rules.table_values)
    if held and not capture_total(rules):
        yield f"Played from the hand, {held}."
    if seconds := _other_values(rules, rules.second_values, NO_NUMBERS):
        yield f"To capture or to back a build, you may instead say that {seconds}."


def _capturing(rules: Rules) -> Iterator[str]:
    total = capture_total(rules)
    adding_up = f"making {total} together with it" if total else "adding up to its value"
    if rules.capture in TAKING_SEVERAL_GROUPS:
        yield f"A card takes any table cards that split into groups, each {adding_up}."
    else:
        yield f"A card takes one table card, or one set of them, {adding_up}."
    if rules.capture == "full":
        yield "It may leave no such group on the table."
    if rules.capture == "match_first":
        yield "If a single card fits, it may not take a set."
    if rules.capture == "fewest":
        yield "It must take as few cards as it can."
    if rules.sweepers:
        yield (
            f"Any of {format_cards(rules.sweepers)} takes all cards with a value, and the others"
            " of these. That is no sweep."
        )
    if any(not rules.hand_values[card] and card not in rules.sweepers for card in rules.deck):
        many = "one card" if rules.face_capture == "one" else "cards"
        which = "Any other" if rules.sweepers else "A"
        yield f"{which} card with no value takes {many} of its own rank."
    if rules.dealer_sweep:
        yield (
            f"The dealer takes a first table that totals {rules.dealer_sweep} or a multiple of it,"
            f" with a sweep for each {rules.dealer_sweep}."
        )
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
    earned = counted(rules.sweep_points, "point")
    yield f"A sweep is a capture that clears the table. It earns {earned}."
    if not rules.final_deal_sweeps:
        yield "None counts in the final deal."
    elif not rules.last_play_sweeps:
        yield "None counts with the round's last card."
    if rules.sweep_limit is not None:
        yield f"None counts once a total is above {rules.sweep_limit}."
    if rules.sweep_cancel != "never":
        yield f"When every side holds a sweep, each gives back {rules.sweep_cancel}."


def _points(rules: Rules) -> Iterator[str]:
    points = []
    for majority in rules.majorities:
        stake = getattr(rules, majority.points_field)
        if stake:
            points.append((rules.title_of(majority), stake))
    points += _exceptions(rules, rules.card_points, NO_NUMBERS)
    if rules.leftover_points:
        points.append(("taking the leftovers", rules.leftover_points))
    listed = ", ".join(f"{stake} for {reason}" for reason, stake in points)
    yield f"At a round's end a side scores {listed or 'nothing for its cards'}."
    if rules.primiera_points:
        values = ", ".join(
            f"{_RANK_NAMES.get(rank, rank)} counts {value}"
            for rank, value in PRIMIERA_VALUES.items()
        )
        yield (
            f"A primiera adds up your best card in each suit, and needs all four: {values},"
            f" and any other {OTHER_PRIMIERA_VALUE}."
        )
    fate = "carried over to its next winner" if rules.ties == "carry" else "lost"
    yield f"The points for a tied majority are {fate}."


def _match(rules: Rules) -> Iterator[str]:
    best = "lowest" if rules.lowest_wins else "highest"
    if rules.rounds == 1:
        yield f"The match is one round, and the {best} score wins."
    else:
        whose = "any total" if rules.lowest_wins else "it"
        yield f"The {best} total wins, once a round ends with {whose} at {rules.target} or more."
        yield "If that total is shared, another round is played."
        if rules.rounds is not None:
            yield f"The match ends after {counted(rules.rounds, 'round')} at the latest."
    if rules.teams:
        yield "Seats 0 and 2 play against 1 and 3. Partners share a pile and a score."
