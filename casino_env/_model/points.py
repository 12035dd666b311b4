"""Sums about points, for code outside the kernels."""

from collections.abc import Sequence

from casino_env._definition.categories import MAJORITIES
from casino_env.rules import Rules


def margin(points: Sequence[int], side: int) -> float:
    """A side's points, less the other sides' mean."""
    return points[side] - (sum(points) - points[side]) / (len(points) - 1)


def round_points(rules: Rules) -> int:
    """All that a round gives, but for sweeps and for points carried over."""
    majorities = sum(getattr(rules, each.points_field) for each in MAJORITIES)
    cards = sum(rules.card_points[card] for card in rules.deck)
    return int(cards + majorities + rules.leftover_points)


def most_dealer_sweeps(rules: Rules) -> int:
    """No first table gives the dealer more."""
    highest = sorted((rules.table_values[card] for card in rules.deck), reverse=True)
    return sum(highest[: rules.table_size]) // rules.dealer_sweep if rules.dealer_sweep else 0


def capture_total(rules: Rules) -> int | None:
    """What a card and a group make together, in a game that is told that way, as Escoba's 15."""
    valued = [card for card in rules.deck if rules.table_values[card]]
    totals = {rules.hand_values[card] + rules.table_values[card] for card in valued}
    is_told_so = len(totals) == 1 and len({rules.table_values[card] for card in valued}) > 1
    return totals.pop() if is_told_so and not rules._is_two_valued else None
