"""The game tree: the engine's game, with its shuffles opened up into one chance node a card.

A hand is dealt in rising order, so that it comes about in one way and not in every order.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from casino_env.cards import DECK, from_bits
from casino_env.engine.encoding.draft import ADD, ANNOUNCE, BUILD, CAPTURE, DRAFT, FINISH, TRAIL
from casino_env.engine.entries import env_calls, game_calls
from casino_env.engine.game.state import NO_MOVE, NOBODY
from casino_env.engine.packing import structs_from
from casino_env.errors import IllegalMove
from casino_env.game import Game
from casino_env.moves import Verb
from casino_env.rules import Rules
from casino_env.rules.mixes import ways_to_fill
from casino_env.rules.scoring import margin
from casino_env.support.checks import Array

TABLE = -1
"""Stands for a seat where a card is dealt to the table."""

_NO_DRAFT = bytes(DRAFT.itemsize)
_KEPT_DECK = 6  # a round of so few cards has a tree small enough to keep


class Dealt(NamedTuple):
    """The cards that one seat, or the table, has got in one deal."""

    seat: int
    cards: tuple[int, ...]


class Moved(NamedTuple):
    """A packed move, and the actions that made it. Only the mover knows those."""

    seat: int
    move: int
    steps: tuple[int, ...]


@dataclass(slots=True, eq=False)
class Node:
    """A point in the tree. It never changes, so copies share it."""

    game: Game
    origin: Game | None = None
    """The position that play began from, unless that was the first deal."""
    events: tuple[Dealt | Moved, ...] = ()
    due: tuple[int, ...] = ()
    """Who gets each card still to be dealt before play goes on."""
    draft: bytes = _NO_DRAFT
    steps: tuple[int, ...] = ()
    """The actions of the unfinished move."""
    seat: int | None = None
    """The mover: nobody in a deal, or at the end."""
    children: dict[int, "Node"] | None = None
    """Those met so far, in a small game: solvers walk its tree many times."""
    information_states: dict[int, str] = field(default_factory=dict)
    """The information states asked for so far, by seat."""
    tensors: dict[int, Array] = field(default_factory=dict)
    """Likewise as tensors, in a small game."""
    _actions: list[int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.game, self.origin, self.events, self.due, self.draft, self.steps, self.seat
        return Node, fields

    def __deepcopy__(self, memo: dict[int, Any]) -> "Node":
        return self

    @classmethod
    def first(cls, rules: Rules) -> "Node":
        """Before any card is dealt."""
        game = Game(rules, seed=0)
        small = len(rules.deck) <= _KEPT_DECK and rules.rounds == 1
        return cls(game, due=_take_deal_back(game, new_round=True), children={} if small else None)

    @classmethod
    def at(cls, game: Game) -> "Node":
        """At the start of a turn of ``game``, which becomes the node's own."""
        return cls(game, game)._next(game, ())

    def drafts(self) -> Array:
        """A new array of the unfinished move's struct."""
        return structs_from(self.draft, DRAFT)

    def _in_hand(self) -> tuple[int, ...]:
        """The cards so far of the hand, or the table, that is being dealt."""
        last = self.events[-1] if self.events else None
        return last.cards if isinstance(last, Dealt) and last.seat == self.due[0] else ()

    def chances(self) -> list[tuple[int, float]]:
        """Each card that may come next in a deal, and its chance to be the lowest of those due."""
        if not self.due:
            return []
        lacking = self.due.count(self.due[0])
        bound = max(self._in_hand(), default=-1)
        cards = [int(card) for card in from_bits(self.game._number("stock")) if card > bound]
        if self.due[0] == TABLE and self.game.rules.table_limits:
            return self._limited_chances(cards, lacking)
        hands = math.comb(len(cards), lacking)
        return [
            (cards[-1 - above], math.comb(above, lacking - 1) / hands)
            for above in reversed(range(lacking - 1, len(cards)))
        ]

    def _limited_chances(self, cards: list[int], lacking: int) -> list[tuple[int, float]]:
        """The same for a first table, among those that need no redeal."""
        limits = self.game.rules.table_limits
        table = self.game.table
        pool = [DECK[card] for card in cards]
        ways = [
            ways_to_fill(limits, (*table, card), pool[place + 1 :], lacking - 1)
            for place, card in enumerate(pool)
        ]
        return [(card, own / sum(ways)) for card, own in zip(cards, ways, strict=True) if own]

    def actions(self) -> list[int]:
        """The legal actions in rising order; in a deal, the cards that may come."""
        if self._actions is None:
            self._actions = [card for card, _ in self.chances()] or _offered(self.draft)
        return self._actions

    def margins(self, ended: Game) -> list[float]:
        """By seat, what its side's margin from the origin to ``ended`` is worth to it."""
        points = list(ended.scores)
        sides = ended.rules.sides
        for side, before in enumerate(self.origin.scores if self.origin else ()):
            points[side] -= before
        return [  # adding 0.0 turns a negative zero into a plain one
            ended.rules.aim * margin(points, seat % sides) + 0.0
            for seat in range(ended.rules.players)
        ]

    def child(self, action: int) -> "Node":
        """The node after an action, or ``IllegalMove``."""
        if self.children is None:
            return self._new_child(action)
        if action not in self.children:
            self.children[action] = self._new_child(action)
            self.children[action].children = {}
        return self.children[action]

    def _new_child(self, action: int) -> "Node":
        if action not in self.actions():
            cause = "the game is over" if self.game.is_over else f"choose from {self.actions()}"
            raise IllegalMove(f"action {action} is not legal here: {cause}")
        if self.seat is None:
            return self._after_card(action)
        drafts = self.drafts()
        steps = (*self.steps, action)
        move = env_calls.act(drafts, self.game._states, self.game._rule_tables, action)
        if move != NO_MOVE:
            return self._after_move(Moved(self.seat, move, steps))
        return Node(self.game, self.origin, self.events, (), drafts.tobytes(), steps, self.seat)

    def _after_card(self, card: int) -> "Node":
        game = self.game.copy()
        seat = self.due[0]
        events = self.events
        game._states["stock"][0] ^= 1 << card
        if seat == TABLE:
            game._states["loose"][0] |= 1 << card
        else:
            game._states["hands"][0, seat] |= 1 << card
        held = self._in_hand()
        events = (*(events[:-1] if held else events), Dealt(seat, (*held, card)))
        if len(self.due) == 1:
            stack_stock(game, from_bits(game._number("stock")))
            if seat == TABLE or self._is_table_dealt_first(events):
                game_calls.finish_first_deal(game._states, game._rule_tables)
        return self._next(game, events, self.due[1:])

    def _is_table_dealt_first(self, events: tuple[Dealt | Moved, ...]) -> bool:
        """Whether the hands just dealt came after a first table."""
        this_deal = events[-1 - self.game.rules.players :]
        return this_deal[0].seat == TABLE

    def _after_move(self, moved: Moved) -> "Node":
        game = self.game.copy()
        round_ended = game_calls.play_move(game._states, game._rule_tables, moved.move)
        game._note(moved.move, moved.seat, round_ended)
        dealt = not game.is_over if round_ended else game.deck_size != self.game.deck_size
        due = _take_deal_back(game, new_round=round_ended) if dealt else ()
        return self._next(game, (*self.events, moved), due)

    def _next(
        self, game: Game, events: tuple[Dealt | Moved, ...], due: tuple[int, ...] = ()
    ) -> "Node":
        if due or game.is_over:
            return Node(game, self.origin, events, due)
        drafts = structs_from(_NO_DRAFT, DRAFT)
        env_calls.begin_turn(drafts, game._states, game._rule_tables)
        return Node(game, self.origin, events, (), drafts.tobytes(), (), game.to_move)


def _offered(draft: bytes) -> list[int]:
    """The legal actions of an unfinished move, in rising order."""
    trails, captures, adds, builds, values, finish, *_ = np.frombuffer(draft, DRAFT).item()
    bits = trails << TRAIL | captures << CAPTURE | adds << ADD | finish << FINISH
    bits |= builds << BUILD | values << (ANNOUNCE - 1)
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def stack_stock(game: Game, order: Any) -> None:
    """Lay the cards not dealt yet in an order, top card first."""
    game._states["deck"][0, : len(order)] = order
    game._states["dealt"] = 0


def _take_deal_back(game: Game, *, new_round: bool) -> tuple[int, ...]:
    """Return to the stock the cards that the engine has just dealt. Give who gets each."""
    states = game._states
    players = game.rules.players
    sizes = game.hand_sizes
    seats = ((game.leader + place) % players for place in range(players))
    due = [seat for seat in seats for _ in range(sizes[seat])]
    states["stock"] |= states["hands"].sum()
    states["hands"] = 0
    if new_round:
        # With limits the table comes first, since any hands are then as likely as any others.
        table = [TABLE] * game.rules.table_size
        due = table + due if game.rules.table_limits else due + table
        states["stock"] |= states["loose"] | states["piles"].sum()
        for name in ("loose", "piles", "sweeps"):
            states[name] = 0
        states["last_capturer"] = NOBODY
    return tuple(due)


def read_step(action: int) -> tuple[str, int]:
    """An action's word in the notation, and the card or the value that it names."""
    if action >= ANNOUNCE:
        return "announce", action - ANNOUNCE + 1
    if action >= BUILD:
        return Verb.BUILD, action - BUILD
    if action == FINISH:
        return "finish", 0
    if action >= ADD:
        return "add", action - ADD
    if action >= CAPTURE:
        return Verb.CAPTURE, action - CAPTURE
    return Verb.TRAIL, action - TRAIL


def step_text(action: int) -> str:
    """An action in words: ``8S takes``, ``add 5D``, ``finish``."""
    word, named = read_step(action)
    if isinstance(word, Verb):
        return f"{DECK[named]} {word}"
    return {"announce": f"announce {named}", "add": f"add {DECK[named]}"}.get(word, word)
