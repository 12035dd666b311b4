"""Measuring the luck in games that have been played, deal by deal."""

from collections.abc import Iterable

import numpy as np

from casino_agents.neural import ShippedAgent
from casino_agents.search._kernels.on_states import deal_lucks, outlook_weights
from casino_agents.search.luck.model import LuckModel, Turns, require_model
from casino_env import Moves, Record, States
from casino_env._support.arrays import Array

_PLAYOUTS = 12  # of the real hands
_PAIRS = 12  # of other hands, each played out both ways round
_TRUST = 0.9  # a point of sketched luck brings about so much in real play
_SLIP = 1e-3  # no style is held to rule a move out
_HEAD_START = 2.0  # the log-likelihood by which another style must beat the first


def measure_luck(
    model: LuckModel, states: States, plies: Iterable[Moves], players: Array, *, first_deals: bool
) -> Array:
    """Side 0's luck in points: games × the rounds played. It plays the ``plies`` in the ``states``.

    Each ply has a move for every game that goes on, so the games are dealt in step. ``players``
    numbers the player in each game and seat. A player is sketched in the style that best fits its
    moves of earlier deals, which say nothing of the coming hands.

    Without ``first_deals``, each round's first deal is left out: in duplicate play it cancels.
    """
    outlook = outlook_weights(ShippedAgent().network_for(model.rules))
    fits = np.zeros((players.max() + 1, len(model.styles)))
    fits[:, 0] = _HEAD_START
    rules = states.rules
    lucks = []
    round_length = len(rules.deck) - rules.table_size
    deal_length = 2 * rules.hand_size
    for ply, moves in enumerate(plies):
        going = np.flatnonzero(moves.made)
        played = ply % round_length
        if played == 0:
            lucks.append(np.zeros(len(states)))
        current = states if len(going) == len(states) else states[going]
        if played % deal_length == 0 and (played or first_deals):
            styles = model.styles[fits.argmax(axis=1)[players[going]]]
            lucks[-1][going] += deal_lucks(current, model.first, styles, outlook, _PLAYOUTS, _PAIRS)
        if played % deal_length < deal_length - 2:  # a last card leaves little choice
            np.add.at(fits, players[going, current.seat], _fit(model, current, moves[going]))
        states.make(moves)
    return _TRUST * np.column_stack(lucks)


def _fit(model: LuckModel, states: States, moves: Moves) -> Array:
    """The log-likelihood of each game's move in each style. It is 0 if the sketch lacks it."""
    turns = Turns.of(states)
    places = turns.places(moves)
    chances = np.exp(model.log_chances(turns)[np.arange(len(places)), places])
    return np.where(places[:, None] >= 0, np.log(chances + _SLIP), 0.0)


def luck_of(record: Record) -> list[float]:
    """The points by which seat 0's cards were better than seat 1's, in each finished round."""
    model = require_model(record.rules)
    game = record.game
    if not game.rounds:
        return []
    states = States.from_games(record.start(), max_rounds=len(game.rounds) + 1)
    plies = (Moves.of([move]) for move in game.history)
    lucks = measure_luck(model, states, plies, np.array([[0, 1]]), first_deals=True)
    return lucks[0, : len(game.rounds)].tolist()  # type: ignore[no-any-return]
