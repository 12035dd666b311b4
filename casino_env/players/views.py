"""Many movers' views at once, and the moves that an agent's actions make in them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from casino_env.encoding.encoding import ActionRefused, Encoding
from casino_env.engine.entries import batch_calls
from casino_env.engine.game.state import NO_MOVE
from casino_env.engine.packing import select
from casino_env.errors import CasinoError
from casino_env.game import View, movers_view
from casino_env.position import Past, logs_of
from casino_env.rules import Rules
from casino_env.support.checks import Array

_MAX_PATHS = 200_000  # sequences of actions that are followed at once


@dataclass(slots=True)
class Views:
    """What the mover knows in each of some games. Like a ``View``, it holds no hidden card."""

    rules: Rules
    rule_tables: Array
    states: Array
    past: Callable[[int], Past]
    """Gives a view's past, from its index. Most agents never need it."""
    logs: Callable[[], Array]
    """Gives the logs of the round's moves, for an encoding with ``history``."""
    drafts: Callable[[], Array] | None = None
    """Gives the moves already begun, which an agent that acts in ``steps`` goes on with."""

    @classmethod
    def of_view(cls, view: Any) -> "Views":
        """One view, whose seat must be to move."""
        view = movers_view(view)
        return cls(
            view.rules,
            view._rule_tables,
            view._states,
            lambda _: view._past,
            lambda: logs_of([view]),
        )

    def __len__(self) -> int:
        return len(self.states)

    def __iter__(self) -> Iterator[View]:
        for index, seat in enumerate(self.states["to_move"].tolist()):
            state = self.states[index : index + 1]
            yield View(self.rules, state, self.past(index), self.rule_tables, seat)

    def split(self, size: int) -> Iterator[tuple[int, "Views"]]:
        """Parts of at most so many views, each with the index of its first. They have no drafts."""
        logs = functools.cache(self.logs)

        def part(first: int) -> "Views":
            among = slice(first, first + size)
            return Views(
                self.rules,
                self.rule_tables,
                self.states[among],
                lambda index: self.past(first + index),
                lambda: logs()[among],
            )

        return ((first, part(first)) for first in range(0, len(self), size))


class Odds(NamedTuple):
    """The packed moves that an agent may make in some views, view by view, and their chances."""

    games: Array
    """The index of each move's view. All three arrays have an entry for each move."""
    moves: Array
    chances: Array

    @classmethod
    def certain(cls, moves: Array) -> "Odds":
        """One move for each view."""
        return cls(np.arange(len(moves)), moves, np.ones(len(moves)))

    @classmethod
    def joined(cls, parts: Sequence[tuple[int, "Odds"]]) -> "Odds":
        """From parts, each with the index of its first view."""
        return cls(
            np.concatenate([odds.games + first for first, odds in parts]),
            np.concatenate([odds.moves for _, odds in parts]),
            np.concatenate([odds.chances for _, odds in parts]),
        )


Act: TypeAlias = Callable[[Array, Array, Array], Any]
"""Gives actions, from observations, masks, and the index of the view that each belongs to."""


def moves_by_actions(encoding: Encoding, views: Views, act: Act) -> Array:
    """The packed move that ``act`` makes in each view, action by action."""
    rule_tables = views.rule_tables
    states = views.states
    if encoding.actions == "steps" and views.drafts is not None:
        turns = views.drafts()
    else:
        turns = encoding._open(rule_tables, states)
    logs = views.logs() if encoding.history else None
    moves = np.empty(len(views), np.int64)
    games = np.arange(len(views))
    while True:
        chosen = act(*encoding._observe(rule_tables, turns, states, logs), games)
        try:
            actions = encoding._check_actions(chosen, turns, True)
        except ActionRefused as refused:
            refused.game = games[refused.game]
            raise
        made = np.empty_like(games)
        unfinished = batch_calls.take_actions(rule_tables, turns, states, actions, made)
        moves[games] = made
        if not unfinished:
            return moves
        going = np.flatnonzero(made == NO_MOVE)
        turns = select(turns, going)
        states = select(states, going)
        games = games[going]
        logs = None if logs is None else logs[going]


def move_odds(encoding: Encoding, views: Views, odds: Callable[[Array, Array], Array]) -> Odds:
    """The chance of each move, given those of the actions: ``odds(observations, masks)``."""
    rule_tables = views.rule_tables
    states = views.states
    turns = encoding._open(rule_tables, states)
    logs = views.logs() if encoding.history else None
    games = np.arange(len(views))
    reach = np.ones(len(views))
    found = []
    while len(games):
        observations, masks = encoding._observe(
            rule_tables, turns, states, None if logs is None else logs[games]
        )
        chances = odds(observations, masks) * masks
        parents, actions = np.divmod(np.flatnonzero(chances != 0), chances.shape[1])
        if len(parents) > _MAX_PATHS:
            if len(views) == 1:
                raise CasinoError("this table has too many moves to give each one's probability")
            halves = views.split((len(views) + 1) // 2)
            return Odds.joined([(first, move_odds(encoding, half, odds)) for first, half in halves])
        turns = select(turns, parents)
        states = select(states, parents)
        made = actions.copy()
        games = games[parents]
        reach = reach[parents] * chances[parents, actions]
        unfinished = batch_calls.take_actions(rule_tables, turns, states, actions, made)
        is_made = made != NO_MOVE
        found.append(Odds(games[is_made], made[is_made], reach[is_made]))
        if not unfinished:
            break
        going = np.flatnonzero(~is_made)
        turns = select(turns, going)
        states = select(states, going)
        games = games[going]
        reach = reach[going]
    return found[0] if len(found) == 1 else _merged(Odds.joined([(0, part) for part in found]))


def _merged(odds: Odds) -> Odds:
    """Sorted by game, with each move once, though several paths of actions may lead to it."""
    order = np.lexsort((odds.moves, odds.games))
    games = odds.games[order]
    moves = odds.moves[order]
    chances = odds.chances[order]
    firsts = np.flatnonzero(np.diff(games, prepend=-1) | np.diff(moves, prepend=NO_MOVE))
    return Odds(games[firsts], moves[firsts], np.add.reduceat(chances, firsts))
