"""Checking a deck or a position that a user describes, and making its state."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from casino_env.cards import DECK, Card, CardsLike, format_cards, parse_cards, to_bits
from casino_env.engine.entries import game_calls
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import NOBODY, STATE
from casino_env.engine.packing import majority_places
from casino_env.errors import CasinoError
from casino_env.moves import Build
from casino_env.rules import Rules
from casino_env.rules.fields import MAX_TOTAL
from casino_env.rules.mixes import rank_over_limit
from casino_env.support.checks import Array, integer, listed, listed_exactly, shown

_MOST_PAIRS = 26  # in a deck. A build takes two cards at least, and so does a sweep


def check_deck(rules: Rules, deck: CardsLike, number: int) -> tuple[Card, ...]:
    """A stacked deck, which must hold exactly the rules' cards."""
    try:
        cards = parse_cards(deck)
    except CasinoError as error:
        raise CasinoError(f"deck {number}: {error}") from None
    if strangers := sorted(set(cards) - set(rules.deck)):
        raise CasinoError(f"deck {number}: {strangers[0]} is not a card of these rules")
    if missing := sorted(set(rules.deck) - set(cards)):
        raise CasinoError(f"deck {number} lacks {format_cards(missing)}")
    table = cards[_first_table_places(rules)]
    if rank := rank_over_limit(rules.table_limits, table):
        raise CasinoError(
            f"deck {number} needs a redeal: its first table, {format_cards(table)}, shows more"
            f" than {dict(rules.table_limits)[rank]} of the rank {rank}"
        )
    return cards


def _first_table_places(rules: Rules) -> slice:
    """Where the cards of the first table lie in a round's deck."""
    hand_size = min(rules.hand_size, (len(rules.deck) - rules.table_size) // rules.players)
    return slice(hand_size * rules.players, hand_size * rules.players + rules.table_size)


def position_state(
    rules: Rules,
    *,
    hands: Sequence[CardsLike],
    table: CardsLike,
    builds: Iterable[Mapping[str, Any] | Build],
    to_move: int,
    deck: CardsLike,
    piles: Sequence[CardsLike] | None,
    counts: Mapping[str, Sequence[int] | None],
    last_capturer: int | None,
    seed: int,
) -> Array:
    """The state of a position, once everything about it is checked."""
    held = [parse_cards(hand) for hand in listed_exactly("hands", hands, rules.players)]
    taken = []
    if piles is not None:
        taken = [parse_cards(pile) for pile in listed_exactly("piles", piles, rules.sides)]
    piled = [_read_build(rules, build) for build in listed("builds", builds, _MOST_PAIRS)]
    loose = parse_cards(table)
    takes_rest = isinstance(deck, str) and deck.strip().lower() == "rest"
    stock = () if takes_rest else parse_cards(deck)
    groups = [*held, *taken, *(cards for cards, _, _ in piled), loose, stock]
    named = set(parse_cards(card for group in groups for card in group))
    if strangers := named - set(rules.deck):
        raise CasinoError(f"{min(strangers)} is not a card of these rules")
    if takes_rest:
        shuffled = np.empty(len(rules.deck), np.int8)
        game_calls.shuffled_deck(rule_table(rules), seed, 0, shuffled)
        stock = tuple(DECK[card] for card in shuffled if card not in named)
    never_dealt = (len(rules.deck) - rules.table_size) % rules.players
    if len(stock) % rules.players not in (0, never_dealt):
        advice = ": put another card on the table or in a pile" if takes_rest else ""
        raise CasinoError(
            f"a deck of {len(stock)} cannot be shared among {rules.players} players{advice}"
        )

    states = np.zeros(1, STATE)
    state = states[0]
    state.seed = seed
    last_seat = rules.players - 1
    state.to_move = integer("to_move", to_move, 0, last_seat)
    state.leader = _leader(rules, [len(hand) for hand in held], int(state.to_move))
    state.hands[: len(held)] = [to_bits(hand) for hand in held]
    state.piles[: len(taken)] = [to_bits(pile) for pile in taken]
    state.loose = to_bits(loose)
    state.stock = to_bits(stock)
    state.deck[: len(stock)] = stock
    state.last_capturer = (
        NOBODY if last_capturer is None else integer("last_capturer", last_capturer, 0, last_seat)
    )
    sides = list(range(rules.sides))
    for name, field, places, high in (
        ("sweeps", "sweeps", sides, _MOST_PAIRS),
        ("scores", "totals", sides, MAX_TOTAL),
        ("carried", "carried", majority_places(rules), MAX_TOTAL),
    ):
        if counts[name] is not None:
            numbers = listed_exactly(name, counts[name], len(places))
            state[field][places] = [integer(name, number, 0, high) for number in numbers]
    sweeps = state.sweeps[: rules.sides]
    if rules.sweep_cancel != "never" and sweeps.all():  # in play they would have cancelled
        sweeps -= sweeps.min() if rules.sweep_cancel == "one" else sweeps
    for cards, value, owner in piled:
        written = format_cards(cards)
        if not game_calls.place_build(states, rule_table(rules), to_bits(cards), value, owner):
            raise CasinoError(f"the build {written} does not split into groups of {value}")
        if not game_calls.holds_promised(states, rule_table(rules), owner):
            spare = " that backs no other value" if rules.has_second_values else ""
            raise CasinoError(f"seat {owner} owns the build {written} but holds no {value}{spare}")
    return states


def _read_build(rules: Rules, build: object) -> tuple[tuple[Card, ...], int, int]:
    if not rules.building:
        raise CasinoError("these rules have no building, so the table cannot hold a build")
    if isinstance(build, Build):
        build = {"cards": build.cards, "value": build.value, "owner": build.owner}
    if not isinstance(build, Mapping) or set(build) != {"cards", "value", "owner"}:
        raise CasinoError(f"a build has cards, a value and an owner, unlike {shown(build)}")
    cards = parse_cards(build["cards"])
    if len(cards) < 2:
        raise CasinoError(f"a build has at least two cards, unlike {shown(format_cards(cards))}")
    return (
        cards,
        integer("a build's value", build["value"], 1, rules.top_value),
        integer("a build's owner", build["owner"], 0, rules.players - 1),
    )


def _leader(rules: Rules, sizes: list[int], to_move: int) -> int:
    """The leader: from it up to the mover, seats have played one card more than the rest."""
    most = sizes[to_move]
    if max(sizes) > rules.hand_size:
        raise CasinoError(f"a hand holds at most {rules.hand_size} cards, not {max(sizes)}")
    in_turn = sizes[to_move:] + sizes[:to_move]
    waiting = in_turn.count(most)
    have_played = rules.players - waiting
    if most == 0 or in_turn != [most] * waiting + [most - 1] * have_played:
        raise CasinoError(f"no leader could produce hand sizes {sizes} with seat {to_move} to move")
    return (to_move + waiting) % rules.players
