"""Beliefs: the ways in which the hidden cards may lie, weighed by the moves that were made."""

import math
from typing import Any

import numpy as np

from casino_agents.search.kernels.labels import Labels
from casino_agents.search.rival import Lookalike, Rival
from casino_env import CasinoError, Moves, States, View
from casino_env.envs.games import MAX_GAMES
from casino_env.players.asking import as_opponent
from casino_env.support.checks import Array, flag, integer, shown

_HANDS_A_CARD = 16  # given_away draws enough hands for each card to be in about so many


def beliefs(
    view: View,
    model: Any = "net",
    count: int = 1000,
    seed: int | None = 0,
    *,
    blur: bool = False,
    **arguments: Any,
) -> tuple[States, Array]:
    """Worlds that fit a view, and their weights, which add up to 1.

    A world weighs as much as the chance that ``model``, an agent or a spec, would have made the
    other seats' moves of this deal with its hands. With ``blur`` the model only resembles those
    players, so its chances are flattened. Without a model all worlds weigh the same, as they do
    in a game that began from a described position.

    If the mover's view leaves at most ``count`` ways to deal the hands, each is there once.
    Otherwise so many are drawn, from ``seed``. Any ``arguments`` are those of ``States``.
    """
    if not isinstance(view, View):
        raise CasinoError(f"beliefs takes a View, as from game.view(seat), not {shown(view)}")
    kind = Lookalike if flag("blur", blur) else Rival
    if blur and model is None:
        raise CasinoError("blur flattens a model's chances, so it needs a model")
    rival = None if model is None else kind(as_opponent(model))
    return Belief(view, rival).worlds(integer("count", count, 1, MAX_GAMES), seed, **arguments)


class Belief:
    """Draws worlds that fit one view, and weighs them by a model of the other seats.

    The model is asked only once about each hand, however often worlds are drawn.
    """

    def __init__(self, view: View, rival: Rival | None) -> None:
        self._view = view
        self._rival = rival
        self._hands = Labels()
        self._likelihoods = np.empty(0)  # by the label of a past move and its mover's hand

    def worlds(
        self, most: float = math.inf, seed: int | None = 0, **arguments: Any
    ) -> tuple[States, Array]:
        """Worlds and their weights. A recurrent model is left remembering the round in each."""
        view = self._view
        if view.seat == view.to_move and _ways_to_deal(view) <= most:
            worlds, _ = States.from_views(view, seed=seed, **arguments).every_deal(keep_mover=True)
        else:
            worlds = States.from_views(view, copies=int(most), seed=seed, **arguments)
        replayed = None if self._rival is None else self._replayed(worlds, self._rival)
        if replayed is None:
            return worlds, np.ones(len(worlds)) / len(worlds)
        states, odds = replayed
        return states, odds / odds.sum()

    def _replayed(self, worlds: States, rival: Rival) -> tuple[States, Array] | None:
        """The worlds that allow the past moves, and their odds. None if the past tells nothing."""
        view = self._view
        plies = sum(map(len, view.played))
        if rival.is_recurrent:
            plies = len(worlds.game(0).history)
        elif len(worlds) == 1:
            return None
        if not plies:
            return None
        try:
            states = worlds.rewound("round" if rival.is_recurrent else "deal")
        except CasinoError:  # the game began from a described position
            return None
        odds = np.ones(len(worlds))
        for code in view._past.moves[-plies:]:
            allowed = states.allows(Moves(np.full(len(states), code)))
            if not allowed.any():
                return None
            if not allowed.all():
                states = states[allowed]
                odds = odds[allowed]
            if states.seat[0] != view.seat:
                odds = odds * self._likelihoods_of(code, states, rival)
                odds /= odds.max()
            shown_to = rival.agent if rival.is_recurrent else None
            states.make(Moves(np.full(len(states), code)), shown_to=shown_to)
        return states, odds

    def _likelihoods_of(self, code: int, states: States, rival: Rival) -> Array:
        """In each world, the chance of a past move. That depends only on its mover's hand."""
        codes = np.full(len(states), code)
        labels, new = self._hands.add(np.column_stack([codes, rival.hand_keys(states)]))
        if len(new):
            found = rival.likelihoods(states[new], codes[new])
            self._likelihoods = np.append(self._likelihoods, found)
        return np.asarray(self._likelihoods[labels])


def given_away(view: View, moves: Array, reader: Rival, seed: int) -> Array:
    """What each of the mover's packed moves would tell the next seat about its hand, in nats.

    That is the log of how much likelier the move is with this hand than with any that allows it,
    in the eyes of a ``reader``. It is 0 once either seat holds fewer than two cards.
    """
    watcher = (view.seat + 1) % view.rules.players
    if min(len(view.hand), view.hand_sizes[watcher]) < 2:
        return np.zeros(len(moves))
    real = States.from_views(view, seed=seed)
    unseen = view.deck_size + sum(view.hand_sizes) - view.hand_sizes[watcher]
    count = _HANDS_A_CARD * unseen // len(view.hand)
    guesses = States.from_views(real.game(0).view(watcher), copies=count, seed=seed + 1)
    # The real hand comes first. It counts as a guess too, so that each move has one.
    states = States.concatenate([real, guesses])
    allowed = [states.allows(Moves(np.full(len(states), move))) for move in moves]
    which_move, which_hand = np.nonzero(allowed)
    chances = reader.likelihoods(states[which_hand], moves[which_move])
    usual = np.bincount(which_move, chances) / np.bincount(which_move)
    return np.asarray(np.log(chances[which_hand == 0] / usual))


def drawn_worlds(odds: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Systematic resampling: the worlds that ``count`` draws hit, shuffled, and how often."""
    order = rng.permutation(len(odds))
    reached = np.cumsum(odds[order]) * (count / odds.sum()) + rng.random()
    draws = np.diff(np.floor(reached), prepend=0)
    return order[draws > 0], draws[draws > 0]


def _ways_to_deal(view: View) -> int:
    """In how many ways the other seats' hands can be dealt from the unseen cards."""
    sizes = [size for seat, size in enumerate(view.hand_sizes) if seat != view.seat]
    unseen = view.deck_size + sum(sizes)
    ways = 1
    for size in sizes:
        ways *= math.comb(unseen, size)
        unseen -= size
    return ways
