"""An approximate best response to a known agent, in a game of two too large to solve."""

import warnings
from typing import Any

import numpy as np

from casino_agents.networks import ShippedAgent
from casino_agents.search.exact_response import Solver
from casino_agents.search.kernels.labels import label
from casino_agents.search.kernels.playouts import ROOMY
from casino_agents.search.kernels.value_network import deal_values, value_network_weights
from casino_agents.search.rival import Rival, drawn_worlds, possible_worlds
from casino_env import CasinoError, Move, Moves, States, View
from casino_env.game import movers_view
from casino_env.players.agents import generator
from casino_env.players.asking import has_policy
from casino_env.support.checks import Array

QUESTIONS_A_ROUND = 35_000
"""About how many moves it asks of the agent in a round of ``finnish``. Small decks take fewer."""

_IMAGINED = 1000  # hands. That is all of them, once the agent holds two cards
_STAGES = ((8, 48), (4, 96), (2, 192))  # so many moves are played out, each in so many more worlds
_SOLVED_WORLDS = 256
_SOLVED_CARDS = 2  # the rest of the deal is solved once the agent holds no more than this
_SOLVED_ENDING = 4  # or this, in the final deal
_LEAST_ODDS = 1e-6  # no move counts as less likely than this, against the network's favourite
_PRIOR = 0.005  # the bonus, in points, for each unit of a move's log-probability
# The chance given to a move that the model would not make, if its play is known and if it is not.
_SURE_SLIP = 1e-6
_UNSURE_SLIP = 0.05


def played_out(worlds: States, moves: Moves, own: Any, rival: Any) -> States:
    """For each move, every world after it and the rest of the deal. They must look alike now.

    ``own`` plays on for the mover, and must not draw its moves: it is asked once for all the worlds
    that it cannot tell apart.
    """
    which_move, which_world = np.divmod(np.arange(len(moves) * len(worlds)), len(worlds))
    seat = worlds.seat[0]
    states = worlds[which_world]
    states.make(moves[which_move])
    information_sets = which_move
    while not states.between_deals[0]:
        if states.seat[0] == seat:
            information_sets, firsts = label(information_sets)
            states.make(states[firsts].options(own).moves[information_sets])
        else:
            states.play(rival)
            information_sets, _ = label(information_sets, states.last_moves.codes)
    return states


class SearchedResponse:
    """Weighs the hands of an agent by its own chances, and plays the rest of the deal against it.

    At first it plays the moves that ``net`` likes best out, with ``net`` in its own seat. Later in
    the deal it solves. The value network judges what a deal leaves, and the final deal is solved
    whole. If the ``model`` only ``stands_in`` for the real agent, it is trusted less.
    """

    name = "response"
    deterministic = False

    def __init__(self, model: Any, *, stands_in: bool = False, seed: int | None = None) -> None:
        self._rival = Rival(model)
        self._net = ShippedAgent()
        self.remembers = "deal" if self._rival.forgets_deals else "round"
        is_sure = has_policy(model) or getattr(model, "deterministic", None) is not False
        self._slip = _SURE_SLIP if is_sure and not stands_in else _UNSURE_SLIP
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream, and give the model one."""
        self._rng = generator(seed)
        if hasattr(self._rival.agent, "reseed"):
            self._rival.agent.reseed(self._seed())

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        if movers_view(view).rules.players != 2:
            raise CasinoError(f"a best response by search is for two players, unlike {view.rules}")
        with warnings.catch_warnings():  # the networks only guide the search, under any rules
            warnings.filterwarnings("ignore", "this network was trained on")
            return self._search(view)

    def _search(self, view: View) -> Move:
        menu, odds = self._net._agent_for(view.rules)._menu_odds(view)
        if len(menu) == 1:
            return menu[0]
        worlds, weights = possible_worlds(view, self._rival, self._slip, _IMAGINED, self._seed())
        solved = _SOLVED_CARDS if view.deck_size else _SOLVED_ENDING
        if view.hand_sizes[1 - view.seat] <= solved and len(view.table) <= ROOMY:
            solver = Solver(self._rival, view.seat, lambda states: self._deal_values(states, view))
            drawn, draws = drawn_worlds(weights, _SOLVED_WORLDS, self._rng)
            moves, values = solver.move_values(worlds[drawn], draws)
            return list(moves)[values.argmax()]  # type: ignore[no-any-return]
        left = np.argsort(-odds, kind="stable")
        totals = np.zeros(len(menu))
        played = 0
        for width, count in _STAGES:
            left = left[:width]
            drawn, draws = drawn_worlds(weights, count, self._rng)
            states = played_out(worlds[drawn], Moves.of(menu)[left], self._net, self._rival.agent)
            totals[left] += self._deal_values(states, view).reshape(len(left), -1) @ draws
            played += count
            scores = totals[left] / played + _PRIOR * np.log(np.maximum(odds[left], _LEAST_ODDS))
            left = left[np.argsort(-scores, kind="stable")]
        return menu[int(left[0])]

    def _deal_values(self, states: States, view: View) -> Array:
        weights = value_network_weights(self._net.network_for(view.rules))
        return deal_values(states, view, weights, to_win=False)
