"""From an agent's actions in an encoding to whole moves, and to their probabilities."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from casino_env._batch.views import Views
from casino_env._kernels.entries import agent_calls
from casino_env._kernels.game.state import NO_MOVE
from casino_env._model.packing import select, unpack
from casino_env._support.arrays import Array
from casino_env.encoding.encoding import ActionRefused, Encoding
from casino_env.errors import CasinoError
from casino_env.game import View
from casino_env.moves import Move

_MAX_PATHS = 200_000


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


def move_odds(
    encoding: Encoding, view: View, odds: Callable[[Array, Array], Array]
) -> dict[Move, float]:
    """The chance of each move, given those of the actions: ``odds(observations, masks)``."""
    views = Views.of_view(view)
    turns, reach = encoding._open(views.rule_tables, views.states), np.ones(1)
    found: dict[Move, float] = {}
    while len(turns):
        copies = np.zeros(len(turns), np.int64)
        states = select(views.states, copies)
        logs = views.logs()[copies] if encoding.history else None
        observations, masks = encoding._observe(views.rule_tables, turns, states, logs)
        chances = odds(observations, masks) * masks
        parents, actions = (index.copy() for index in np.nonzero(chances))
        if len(parents) > _MAX_PATHS:
            raise CasinoError("this table has too many moves to give each one's probability")
        turns, reach = select(turns, parents), reach[parents] * chances[parents, actions]
        made = np.empty_like(actions)
        agent_calls.take_actions(views.rule_tables, turns, select(states, parents), actions, made)
        ended = made != NO_MOVE
        for code, chance in zip(made[ended].tolist(), reach[ended].tolist(), strict=True):
            found[unpack(code)] = found.get(unpack(code), 0.0) + chance
        turns, reach = select(turns, np.flatnonzero(~ended)), reach[~ended]
    return found
