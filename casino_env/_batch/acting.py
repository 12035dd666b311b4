"""From an agent's actions in an encoding to whole moves, and to their probabilities."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from casino_env._batch.views import Views
from casino_env._kernels.entries import agent_calls
from casino_env._kernels.game.state import NO_MOVE
from casino_env._model.packing import select
from casino_env._support.arrays import Array
from casino_env.encoding.encoding import ActionRefused, Encoding
from casino_env.errors import CasinoError

_MAX_PATHS = 200_000


class Odds(NamedTuple):
    """The packed moves that an agent may make in some views, view by view, and their chances."""

    games: Array
    moves: Array
    chances: Array

    @classmethod
    def certain(cls, moves: Array) -> "Odds":
        """One move for each view."""
        return cls(np.arange(len(moves)), moves, np.ones(len(moves)))

    @classmethod
    def joined(cls, parts: Sequence[tuple[int, "Odds"]]) -> "Odds":
        """From parts, each with the index of its first view."""
        shifted = [(odds.games + first, *odds[1:]) for first, odds in parts]
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))


Act: TypeAlias = Callable[[Array, Array, Array], Any]
"""Gives actions, from observations, masks, and the index of the view that each belongs to."""


def moves_by_actions(encoding: Encoding, views: Views, act: Act) -> Array:
    """The packed move that ``act`` makes in each view, action by action."""
    rule_tables, states = views.rule_tables, views.states
    if encoding.actions == "steps" and views.drafts is not None:
        turns = views.drafts()
    else:
        turns = encoding._open(rule_tables, states)
    logs = views.logs() if encoding.history else None
    moves, games = np.empty(len(views), np.int64), np.arange(len(views))
    while True:
        chosen = act(*encoding._observe(rule_tables, turns, states, logs), games)
        try:
            actions = encoding._check_actions(chosen, turns, True)
        except ActionRefused as refused:
            refused.game = games[refused.game]
            raise
        made = np.empty_like(games)
        unfinished = agent_calls.take_actions(rule_tables, turns, states, actions, made)
        moves[games] = made
        if not unfinished:
            return moves
        going = np.flatnonzero(made == NO_MOVE)
        turns, states, games = select(turns, going), select(states, going), games[going]
        logs = None if logs is None else logs[going]


def move_odds(encoding: Encoding, views: Views, odds: Callable[[Array, Array], Array]) -> Odds:
    """The chance of each move, given those of the actions: ``odds(observations, masks)``."""
    rule_tables, states = views.rule_tables, views.states
    turns, logs = encoding._open(rule_tables, states), views.logs() if encoding.history else None
    games, reach, found = np.arange(len(views)), np.ones(len(views)), []
    while len(games):
        observations, masks = encoding._observe(
            rule_tables, turns, states, None if logs is None else logs[games]
        )
        chances = odds(observations, masks) * masks
        parents, actions = (index.copy() for index in np.nonzero(chances))
        if len(parents) > _MAX_PATHS:
            if len(views) == 1:
                raise CasinoError("this table has too many moves to give each one's probability")
            halves = views.split((len(views) + 1) // 2)
            return Odds.joined([(at, move_odds(encoding, half, odds)) for at, half in halves])
        turns, states, made = select(turns, parents), select(states, parents), actions.copy()
        games, reach = games[parents], reach[parents] * chances[parents, actions]
        agent_calls.take_actions(rule_tables, turns, states, actions, made)
        found.append(Odds(*(column[made != NO_MOVE] for column in (games, made, reach))))
        going = np.flatnonzero(made == NO_MOVE)
        turns, states = select(turns, going), select(states, going)
        games, reach = games[going], reach[going]
    return found[0] if len(found) == 1 else _merged(Odds.joined([(0, part) for part in found]))


def _merged(odds: Odds) -> Odds:
    """Sorted by game, with each move once, though several paths of actions may lead to it."""
    order = np.lexsort((odds.moves, odds.games))
    games, moves, chances = (column[order] for column in odds)
    firsts = np.flatnonzero(np.diff(games, prepend=-1) | np.diff(moves, prepend=NO_MOVE))
    return Odds(games[firsts], moves[firsts], np.add.reduceat(chances, firsts))
