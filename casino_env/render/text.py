"""A game or a view as plain ASCII text."""

import textwrap
from collections.abc import Mapping, Sequence

from casino_env._position import Position
from casino_env.cards import Card, format_cards

__all__: list[str] = []

_WIDTH = 72


def describe(position: Position, hands: Mapping[int, Sequence[Card]]) -> str:
    """The table, the seats and the standing. Only the given ``hands`` are shown face up."""
    rules = position.rules
    lines = [_heading(position), _line("Table", format_cards(position.table) or "-")]
    for build in position.builds:
        form = "multiple " if build.is_multiple else ""
        owner = f"({form}{build.value}, seat {build.owner})"
        lines.append(_line("Build", f"{format_cards(build.cards)} {owner}"))
    for seat, size in enumerate(position.hand_sizes):
        cards = format_cards(hands[seat]) if seat in hands else " ".join(["??"] * size)
        marker = "  <- to move" if seat == position.to_move and not position.is_over else ""
        lines.append(_line(f"Seat {seat}", (cards or "-") + marker))
    for side, pile in enumerate(position.piles):
        spades = sum(card.suit == "S" for card in pile)
        points = sum(rules.card_points[card] for card in pile)
        lines.append(
            _line(
                f"Side {side}",
                f"total {position.scores[side]}; cards {len(pile)}, spades {spades},"
                f" card points {points}, sweeps {position.sweeps[side]}",
            )
        )
    if any(position.carried):
        cards_points, spades_points = position.carried
        lines.append(_line("Carried", f"most cards {cards_points}, most spades {spades_points}"))
    if position.history:
        lines.append(_line("Last", f"seat {position.movers[-1]}: {position.history[-1]}"))
    return "\n".join(lines)


def _heading(position: Position) -> str:
    if not position.is_over:
        number = position._number("finished") + 1
        return f"Round {number}, {position.deck_size} cards in the deck, to {position.rules.target}"
    return "Game over: " + (
        "no winner" if position.winner is None else f"side {position.winner} wins"
    )


def _line(label: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"{label:<9}", subsequent_indent=" " * 9)
