"""What a seat sees now, and what it remembers, as OpenSpiel's strings and tensors."""

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from casino_env.cards import format_cards
from casino_env.encoding import Encoding
from casino_env.engine.packing import unpack
from casino_env.envs.open_spiel.nodes import TABLE, Dealt, Moved, Node, read_step, step_text
from casino_env.game import Game
from casino_env.moves import Verb
from casino_env.rules import Rules


def most_moves(rules: Rules) -> int:
    """No game has more."""
    return (rules.rounds or 1) * (len(rules.deck) - rules.table_size)


def _listed(card_sets: Iterable[Iterable[int]]) -> str:
    return " ".join(f"[{format_cards(cards)}]" for cards in card_sets)


def _position_text(game: Game, seat: int) -> str:
    return f"hand [{format_cards(game.hands[seat])}], {_public_text(game)}"


def _public_text(game: Game) -> str:
    builds = "".join(f" + {build}" for build in game.builds)
    return (
        f"table [{format_cards(game.table)}]{builds},"
        f" piles {_listed(game.piles)}, played {_listed(game.played)},"
        f" hands of {game.hand_sizes}, deck of {game.deck_size}, promised {game.promised},"
        f" sweeps {game.sweeps}, scores {game.scores}, carried {game.carried},"
        f" last capturer {game.last_capturer}, leader {game.leader}, to move {game.to_move}"
    )


def _steps_text(steps: tuple[int, ...]) -> str:
    return ", ".join(map(step_text, steps))


def _unfinished(node: Node, seat: int) -> list[str]:
    return [f"so far: {_steps_text(node.steps)}"] if node.steps and node.seat == seat else []


@functools.lru_cache(maxsize=4096)
def _event_text(event: Dealt | Moved, seat: int | None) -> str:
    if isinstance(event, Moved):
        knows_steps = event.seat == seat and len(event.steps) > 1
        steps = f" ({_steps_text(event.steps)})" if knows_steps else ""
        return f"{event.seat}: {unpack(event.move)}{steps}"
    seen = event.seat in (seat, TABLE)
    cards = format_cards(event.cards) if seen else " ".join("?" * len(event.cards))
    return f"{'table' if event.seat == TABLE else event.seat} gets {cards}"


class PresentObserver:
    """The position as a seat sees it. The tensor is the ``steps`` environments' observation."""

    def __init__(self, rules: Rules) -> None:
        self._encoding = Encoding(rules)
        self.tensor = np.zeros(self._encoding.layout.size, np.float32)
        self.dict = {name: self.tensor[part] for name, part in self._encoding.layout.items()}

    def set_from(self, state: Any, player: int) -> None:
        node: Node = state._node_for(player)
        game = node.game
        seen, _ = self._encoding._observe(
            game._rule_tables, node.drafts(), game._states, None, [player]
        )
        self.tensor[:] = seen[0]

    def string_from(self, state: Any, player: int) -> str:
        node: Node = state._node_for(player)
        position = f"seat {player}: {_position_text(node.game, player)}"
        return "\n".join([position, *_unfinished(node, player)])


class InformationStateObserver:
    """All that a seat has seen and done. A plane has an entry for each card of the rules' deck."""

    def __init__(self, rules: Rules) -> None:
        self._places = {int(card): place for place, card in enumerate(rules.deck)}
        cards = len(rules.deck)
        moves = most_moves(rules)
        shapes = {
            "seat": (rules.players,),
            "hand": (cards,),
            "table": (cards,),
            "piles": (rules.sides, cards),
            "dealt_to_table": (rules.rounds or 1, cards),
            # A row for each move. Earlier hands follow from the cards that the seat played.
            "card": (moves, cards),
            "verb": (moves, len(Verb)),
            "table_cards": (moves, cards),
            "own_order": (moves, cards),
        }
        if rules.building or rules.has_second_values:
            shapes["value"] = (moves, rules.top_value)
        sizes = list(map(math.prod, shapes.values()))
        self.tensor = np.zeros(sum(sizes), np.float32)
        parts = np.split(self.tensor, np.cumsum(sizes)[:-1])
        self.dict = {
            name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)
        }

    def _mark(self, plane: Any, cards: Iterable[int]) -> None:
        for card in cards:
            plane[self._places[card]] = 1

    def _mark_move(self, row: int, card: int, verb: str, value: int | None) -> None:
        self.dict["card"][row, self._places[card]] = 1
        self.dict["verb"][row, list(Verb).index(Verb(verb))] = 1
        if value:
            self.dict["value"][row, value - 1] = 1

    def _mark_steps(self, row: int, steps: tuple[int, ...]) -> None:
        """The order in which the seat picked table cards: the n-th gets 1 / n."""
        for word, value in map(read_step, steps):
            if word == "announce":  # that of a capture is no part of its move
                self.dict["value"][row, value - 1] = 1
        added = [card for word, card in map(read_step, steps) if word == "add"]
        for number, card in enumerate(added, 1):
            self.dict["own_order"][row, self._places[card]] = 1 / number

    def set_from(self, state: Any, player: int) -> None:
        node: Node = state._node_for(player)
        if player in node.tensors:
            self.tensor[:] = node.tensors[player]
            return
        self._write(node, player)
        if node.children is not None:
            node.tensors[player] = self.tensor.copy()

    def _write(self, node: Node, player: int) -> None:
        game = node.game
        fields = self.dict
        row = 0
        self.tensor.fill(0)
        fields["seat"][player] = 1
        self._mark(fields["hand"], game.hands[player])
        self._mark(fields["table"], game.table)
        for plane, pile in zip(fields["piles"], game.piles, strict=True):
            self._mark(plane, pile)
        tables = iter(fields["dealt_to_table"])
        for event in node.events:
            if isinstance(event, Moved):
                move = unpack(event.move)
                self._mark_move(row, move.card, move.verb, move.value)
                self._mark(fields["table_cards"][row], move.table_cards)
                self._mark_steps(row, event.steps if event.seat == player else ())
                row += 1
            elif event.seat == TABLE:
                self._mark(next(tables), event.cards)
        if node.steps and node.seat == player:
            verb, card = read_step(node.steps[0])
            self._mark_move(row, card, verb, int(node.drafts()["value"][0]))
            self._mark_steps(row, node.steps)

    def string_from(self, state: Any, player: int) -> str:
        node: Node = state._node_for(player)
        if player not in node.information_states:
            origin = f" from {_position_text(node.origin, player)}" if node.origin else ""
            events = (_event_text(event, player) for event in node.events)
            lines = [f"seat {player}{origin}", *events, *_unfinished(node, player)]
            node.information_states[player] = "\n".join(lines)
        return node.information_states[player]


class PartObserver:
    """The public facts alone, or hands alone, or all of them together. It has no tensor."""

    tensor = None

    def __init__(self, public: bool, hands: str, perfect_recall: bool) -> None:
        self._public = public
        self._hands = hands
        self._perfect_recall = perfect_recall
        self.dict: dict[str, Any] = {}

    def set_from(self, state: Any, player: int) -> None:
        """There is no tensor to fill."""

    def string_from(self, state: Any, player: int) -> str:
        node: Node = state._node_for(player)
        everyone = range(node.game.rules.players)
        seats = {"none": [], "own": [player], "all": list(everyone)}[self._hands]
        lines = []
        if self._public:
            lines += self._public_lines(node)
        for seat in seats:
            lines += self._private_lines(node, seat)
        return "\n".join(lines)

    def _public_lines(self, node: Node) -> list[str]:
        if not self._perfect_recall:
            return [_public_text(node.game)]
        origin = [f"from {_public_text(node.origin)}"] if node.origin else []
        return origin + [_event_text(event, None) for event in node.events]

    def _private_lines(self, node: Node, seat: int) -> list[str]:
        if not self._perfect_recall:
            return [
                f"{seat} holds [{format_cards(node.game.hands[seat])}]",
                *_unfinished(node, seat),
            ]
        origin = [f"{seat} held [{format_cards(node.origin.hands[seat])}]"] if node.origin else []
        own = [_event_text(event, seat) for event in node.events if event.seat == seat]
        return origin + own + _unfinished(node, seat)
