"""The rules and a position, as text that holds all that a player needs and no hidden card."""

from collections.abc import Iterator

from casino_env.cards import Card, format_cards
from casino_env.envs.text.typed import moves_on_offer
from casino_env.game import View, movers_view
from casino_env.moves import Move
from casino_env.render.scene import Scene, scene_of
from casino_env.rules import Rules
from casino_env.rules.rules import capture_total, check_rules
from casino_env.rules.words import counted, rulebook
from casino_env.support.checks import flag

_MOST_LISTED = 40
_NOTATION = (
    "A card is written as its rank (A, 2 to 9, T for 10, J, Q, K) and its suit (S for spades, H for"
    " hearts, D for diamonds, C for clubs)."
)


def describe_rules(rules: Rules | str) -> str:
    """The rules of a preset or of any ``Rules``, as a paragraph for each topic."""
    return "\n\n".join(f"{heading}: {text}" for heading, text in rulebook(check_rules(rules)))


def introduction(rules: Rules | str) -> str:
    """What a model is told before its first position: the game's name and its rules."""
    return f"You are playing the card game Casino.\n\n{describe_rules(rules)}"


def listed_moves(view: View) -> list[Move]:
    """The moves that ``prompt`` numbers in a view, from 1."""
    return moves_on_offer(movers_view(view), _MOST_LISTED)[0]


def prompt(view: View, list_moves: bool = True) -> str:
    """The position in a view of the mover, this deal's moves, and how to answer.

    With ``list_moves`` it numbers the legal moves. A long list is cut, and says so.
    """
    flag("list_moves", list_moves)
    labels = [f"seat {seat}" for seat in range(movers_view(view).rules.players)]
    labels[view.seat] += " (you)"
    scene = scene_of(view, labels)
    paragraphs = [_position(view, scene), _standing(view, scene), _this_deal(view, labels)]
    if list_moves:
        paragraphs.append(_legal_moves(view))
    paragraphs.append(_how_to_answer(view.rules, list_moves))
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def _valued(cards: tuple[Card, ...], values: tuple[int, ...]) -> str:
    """Cards, each with its value unless that is the number on it, or it has none."""
    return ", ".join(
        f"{card} (counts {values[card]})"
        if values[card] and (values[card] != card // 4 + 1 or card.rank in "AJQK")
        else str(card)
        for card in cards
    )


def _position(view: View, scene: Scene) -> Iterator[str]:
    rules = view.rules
    yield f"You are seat {view.seat} of {rules.players}, and it is your turn. {_NOTATION}"
    yield f"{scene.heading}." + "".join(f" {note}." for note in scene.notes)
    in_hand = rules.table_values if capture_total(rules) else rules.hand_values
    yield f"Your hand: {_valued(view.hand, in_hand)}"
    yield f"On the table: {_valued(view.table, rules.table_values) or 'no loose cards'}"
    for build in view.builds:
        kind = "multiple build" if build.is_multiple else "build"
        owner = scene.seats[build.owner].label
        yield f"A {kind} of {build.value}, owned by {owner}: {format_cards(build.cards)}"
    for seat, size in enumerate(view.hand_sizes):
        if seat != view.seat:
            partner = ", your partner," if rules.side_of(seat) == view.side else ""
            yield f"Seat {seat}{partner} holds {counted(size, 'card')}."


def _standing(view: View, scene: Scene) -> Iterator[str]:
    for side, pile in zip(scene.sides, view.piles, strict=True):
        counts = [counted(side.cards, "card"), counted(side.of_suit, scene.suit)]
        counts += counted(side.card_points, "card point"), counted(side.sweeps, "sweep")
        yield (
            f"Score of {side.label}: {counted(side.total, 'point')} from earlier rounds. In this"
            f" round: {', '.join(counts)}. Captured: {format_cards(pile) or 'nothing'}"
        )


def _this_deal(view: View, labels: list[str]) -> Iterator[str]:
    if made := min(sum(map(len, view.played)), len(view.movers)):
        yield "The moves of this deal:"
        for seat, move in zip(view.movers[-made:], view.history[-made:], strict=True):
            yield f"- {labels[seat]}: {move}"


def _legal_moves(view: View) -> Iterator[str]:
    moves, are_all = moves_on_offer(view, _MOST_LISTED)
    yield "Your legal moves:"
    for number, move in enumerate(moves, 1):
        yield f"{number}. {move}"
    if not are_all:
        yield "This list is cut: there are more legal moves, and you may write out any of them."


def _how_to_answer(rules: Rules, list_moves: bool) -> Iterator[str]:
    yield "Choose one move. End your reply with a line in one of these forms:"
    yield "Answer: CARD trails"
    yield "Answer: CARD takes TABLE_CARDS"
    if rules.building:
        yield "Answer: CARD builds VALUE on TABLE_CARDS"
    if list_moves:
        yield "Answer: NUMBER_IN_THE_LIST"
