"""The mixes of fields that make no game."""

import math
from typing import Any

from casino_env._definition.first_table import ways_to_fill
from casino_env._definition.limits import MAX_BUILD_VALUE, MAX_VALUE
from casino_env.cards import DECK, Card
from casino_env.errors import CasinoError

_MOST_REDEALS = 1_000_000  # on average, for one round


def check_mix(rules: Any) -> None:
    """Refuse ``Rules`` whose fields, each good by itself, do not go together."""
    if rules.teams and rules.players != 4:
        raise CasinoError(f"teams need 4 players, not {rules.players}")
    if len(rules.deck) < rules.table_size + rules.players:
        raise CasinoError(
            f"a deck of {len(rules.deck)} cards is too short for"
            f" {rules.table_size} table cards and {rules.players} players"
        )
    if rules.building and rules.capture != "any":
        raise CasinoError(f'building needs capture="any", not "{rules.capture}"')
    if rules.building and rules.sweepers:
        raise CasinoError("building does not go with sweepers")
    for card in DECK:
        _check_card(rules, card)
    values = {*rules.hand_values, *rules.table_values, *rules.second_values} - {0}
    if len(values) + len(valueless_kinds(rules)) > MAX_VALUE:
        raise CasinoError(f"values and valueless ranks must number at most {MAX_VALUE} in all")
    if rules.table_limits:
        _check_table_limits(rules)


def valueless_kinds(rules: Any) -> list[tuple[int, bool]]:
    """The valueless cards that play alike: each rank's index, and whether they are sweepers."""
    valueless = (card for card in DECK if not rules.hand_values[card])
    return sorted({(card // 4, card in rules.sweepers) for card in valueless})


def _check_card(rules: Any, card: Card) -> None:
    held, laid = rules.hand_values[card], rules.table_values[card]
    second = rules.second_values[card]
    if (held == 0) != (laid == 0):
        raise CasinoError(f"{card} must have a value both in hand and on the table, or none")
    if second and not held:
        raise CasinoError(f"a second value needs a first, but {card} has none")
    if held and card in rules.sweepers:
        raise CasinoError(f"a sweeper must be valueless, but {card} is {held} in the hand")
    if rules.building and (held != laid or max(held, second) > MAX_BUILD_VALUE):
        raise CasinoError(
            f"building needs classic values, the same in the hand and on the table and"
            f" at most {MAX_BUILD_VALUE}, but {card} is {held}{f' or {second}' * bool(second)}"
            f" in the hand and {laid} on the table"
        )


def _check_table_limits(rules: Any) -> None:
    standing = ways_to_fill(rules.table_limits, (), rules.deck, rules.table_size)
    if not standing:
        raise CasinoError(f"no table of {rules.table_size} cards can meet these table_limits")
    if math.comb(len(rules.deck), rules.table_size) > _MOST_REDEALS * standing:
        raise CasinoError(
            f"fewer than one table in {_MOST_REDEALS:,} meets these table_limits, so redealing"
            " would take too long"
        )
