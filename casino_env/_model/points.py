"""Sums about points, for code outside the kernels."""

from collections.abc import Sequence

from casino_env.rules import Rules


def margin(points: Sequence[int], side: int) -> float:
    """A side's points, less the other sides' mean."""
    return points[side] - (sum(points) - points[side]) / (len(points) - 1)


def round_points(rules: Rules) -> int:
    """All that a round gives, but for sweeps and for points carried over."""
    majorities = rules.most_cards_points + rules.most_spades_points
    return sum(rules.card_points[card] for card in rules.deck) + majorities + rules.leftover_points
