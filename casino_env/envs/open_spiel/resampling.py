"""Another history that one seat could not tell from the real one."""

import functools
import random
from collections.abc import Iterator
from typing import NamedTuple

from casino_env.cards import from_bits, to_bits
from casino_env.encoding import Encoding
from casino_env.engine.encoding.draft import DRAFT
from casino_env.engine.entries import env_calls, game_calls
from casino_env.engine.packing import structs_from, unpack
from casino_env.envs.open_spiel.nodes import TABLE, Dealt, Moved, Node, is_trail, stack_stock
from casino_env.game import Game


class _Need(NamedTuple):
    """What a hidden hand still lacks, as it is filled."""

    size: int
    promised: int
    """A bit for each value that it must hold."""
    barred: int
    """The cards that it cannot hold."""


class _Deals:
    """All ways to fill some hands from the unseen cards, counted so that one can be drawn.

    Drawing until a deal fits would not do: a few trails can bar all but one deal in millions.
    """

    def __init__(self, unseen: int, values: tuple[int, ...], needs: tuple[_Need, ...]) -> None:
        self._cards = from_bits(unseen)
        self._values = values
        self._needs = needs
        self._places = functools.cache(self._count_places)

    def _count_places(
        self, index: int, needs: tuple[_Need, ...]
    ) -> list[tuple[int | None, tuple[_Need, ...], int]]:
        """Where a card may go (a seat, or the deck), what is then lacking, and in how many ways."""
        card = self._cards[index]
        places: list[tuple[int | None, tuple[_Need, ...]]] = [(None, needs)]
        for seat, (size, promised, barred) in enumerate(needs):
            if size and not (barred >> card) & 1:
                less = _Need(size - 1, promised & ~(1 << self._values[card]), barred)
                places.append((seat, (*needs[:seat], less, *needs[seat + 1 :])))
        return [(seat, left, self._count(index + 1, left)) for seat, left in places]

    def _count(self, index: int, needs: tuple[_Need, ...]) -> int:
        if index == len(self._cards):
            return not any(need.size or need.promised for need in needs)
        return sum(deals for _, _, deals in self._places(index, needs))

    def draw(self, rng: random.Random) -> list[int]:
        """Each seat's cards as a set. Every deal is as likely."""
        needs = self._needs
        hands = [0] * len(self._needs)
        ticket = rng.randrange(self._count(0, needs))
        for index, card in enumerate(self._cards):
            for seat, left, deals in self._places(index, needs):
                if ticket < deals:
                    needs = left
                    if seat is not None:
                        hands[seat] |= 1 << card
                    break
                ticket -= deals
        return hands


_deals = functools.lru_cache(maxsize=16)(_Deals)


def resample(node: Node, seat: int, rng: random.Random) -> tuple[Node, list[int]]:
    """A first node, and actions from it to a node that ``seat`` cannot tell from this one."""
    game = node.game
    hidden = [0 if other == seat else to_bits(hand) for other, hand in enumerate(game.hands)]
    barred = _barred_cards(node)
    promised = game._numbers("promised", len(hidden))
    # Values that may share cards are left to the replay, which refuses a hand that lacks them.
    paired = int(game._rule_tables["paired_values"][0])
    promised = tuple(values & ~paired for values in promised)
    needs = tuple(
        _Need(0, 0, 0) if other == seat else _Need(hidden[other].bit_count(), *known)
        for other, known in enumerate(zip(promised, barred, strict=True))
    )
    deals = _deals(sum(hidden) | game._number("stock"), game.rules.hand_values, needs)
    # A forced trail also denies pairs of cards that could have built, which only a replay shows.
    while True:
        swaps: list[dict[int, int]] = [
            dict(zip(from_bits(old), from_bits(new), strict=True))
            for old, new in zip(hidden, deals.draw(rng), strict=True)
        ]
        if replayed := _replay(node, seat, swaps):
            return replayed


def _first_node(node: Node) -> Node:
    return Node.first(node.game.rules) if node.origin is None else Node.at(node.origin)


def _last_deal(node: Node) -> int:
    """Where among the events the hands now held began, or -1 if the origin held them."""
    events = node.events
    first = -1
    for index, event in enumerate(events):
        if isinstance(event, Dealt) and (index == 0 or isinstance(events[index - 1], Moved)):
            first = index
    return first


def _barred_cards(node: Node) -> list[int]:
    """By seat, the cards that could have captured when it trailed, where that is forbidden."""
    barred = [0] * node.game.rules.players
    begun = _last_deal(node)
    if node.game.rules.free_trail:
        return barred
    for index, (event, before) in enumerate(_walk(node)):
        if index >= begun and is_trail(event):
            probe = before.game.copy()
            drafts = structs_from(before.draft, DRAFT)
            states = probe._states
            states["hands"][0, event.seat] = states["hands"].sum() | states["stock"][0]
            env_calls.begin_turn(drafts, states, probe._rule_tables)
            barred[event.seat] |= int(drafts["captures"][0])
    return barred


def _walk(node: Node) -> Iterator[tuple[Dealt | Moved, Node]]:
    """Each event, and the node before it."""
    reached = _first_node(node)
    for event in node.events:
        yield event, reached
        for action in event.cards if isinstance(event, Dealt) else event.steps:
            reached = reached.child(action)


def _with_hands(origin: Game, swaps: list[dict[int, int]]) -> Game:
    game = origin.copy()
    states = game._states
    unplayed = int(states["hands"].sum() | states["stock"][0])
    for seat, hand in enumerate(origin.hands):
        states["hands"][0, seat] = to_bits(swaps[seat].get(card, card) for card in hand)
    states["stock"] = unplayed & ~int(states["hands"].sum())
    stack_stock(game, from_bits(game._number("stock")))
    return game


def _replay(node: Node, seat: int, swaps: list[dict[int, int]]) -> tuple[Node, list[int]] | None:
    """Play the events again with hidden cards swapped, unless that makes a move illegal."""
    begun = _last_deal(node)
    steps = Encoding(node.game.rules)
    if node.origin is not None and begun < 0:
        first = Node.at(_with_hands(node.origin, swaps))
    else:
        first = _first_node(node)
    reached = first
    history = []
    for index, event in enumerate(node.events):
        game = reached.game
        if event.seat in (seat, TABLE):
            actions = list(event.cards if isinstance(event, Dealt) else event.steps)
        elif isinstance(event, Dealt):
            swap = swaps[event.seat] if index >= begun else {}
            actions = sorted(int(swap.get(card, card)) for card in event.cards)
        elif game.is_legal(unpack(event.move)):  # which steps are forced depends on the hand
            actions = steps._actions_to(
                game._rule_tables, reached.drafts(), game._states, event.move
            )
        else:
            return None
        for action in actions:
            if action not in reached.actions():  # a hand half dealt needs higher cards to be left
                return None
            reached = reached.child(action)
        history += actions
    states = reached.game._states
    rule_tables = reached.game._rule_tables
    if not all(
        game_calls.holds_promised(states, rule_tables, other) for other in range(len(swaps))
    ):
        return None
    return first, history + list(node.steps if node.seat == seat else ())
