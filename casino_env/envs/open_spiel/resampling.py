"""Another history that one seat could not tell from the real one."""

import random

from casino_env.cards import from_bits, to_bits
from casino_env.encoding import Encoding
from casino_env.engine.entries import game_calls
from casino_env.engine.packing import unpack
from casino_env.envs.open_spiel.nodes import TABLE, Dealt, Moved, Node, stack_stock
from casino_env.game import Game


def resample(node: Node, seat: int, rng: random.Random) -> tuple[Node, list[int]]:
    """A first node, and actions from it to a node that ``seat`` cannot tell from this one."""
    view = node.game.view(seat)
    while True:  # a hand that is half dealt, lowest card first, may not be one that can go on
        hands = zip(node.game.hands, view.sample_game(rng.getrandbits(63)).hands, strict=True)
        swaps: list[dict[int, int]] = [dict(zip(old, new, strict=True)) for old, new in hands]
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
