"""What both searching agents do: solve the ending, or halve the candidates until one is left."""

import math
from abc import ABC, abstractmethod

import numpy as np

from casino_agents.search._kernels.ending import WIDTH, solve
from casino_env import Move, View
from casino_env._batch.agents import generator
from casino_env._batch.views import Views
from casino_env._kernels.game.state import Array
from casino_env._model.packing import unpack
from casino_env._model.points import margin
from casino_env._support.checks import one_of

__all__: list[str] = []

_SOLVER_BUDGET = 400_000  # moves listed


class Searcher(ABC):
    """Plays for the round's ``margin``, or to ``win`` the match, on a budget of work."""

    deterministic = False

    def __init__(self, budget: int, objective: str, seed: int | None) -> None:
        self._budget = budget
        self._to_win = one_of("objective", objective, ("margin", "win")) == "win"
        self.value_unit = "win chance" if self._to_win else "points"
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Begin a new random stream."""
        self._rng = generator(seed)

    @abstractmethod
    def _search(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        """Packed moves, best first, and their values. Unless ``valued``, only the first counts."""

    @abstractmethod
    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        """Each move's mean value over the same new deals, and how many those were."""

    def choose(self, view: View) -> Move:
        """The move to make, in a view of the seat to move."""
        return unpack(int(self._rank(view, valued=False)[0][0]))

    def move_values(self, view: View) -> dict[Move, float]:
        """The menu's moves, best first, with this round's margin or the chance to win.

        Weaker moves are searched less, so their values are rougher.
        """
        moves, values = self._rank(view, valued=True)
        values = values.clip(0, 1) if self._to_win else values - margin(view.scores, view.side)
        return dict(zip(map(unpack, moves.tolist()), values.tolist(), strict=True))

    def _rank(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        views = Views.of_view(view)
        if view.rules.players == 2 and view.deck_size == 0:
            moves, values = np.empty(WIDTH, np.int64), np.empty(WIDTH)
            if size := solve(
                views.tables, views.states, moves, values, self._to_win, _SOLVER_BUDGET
            ):
                moves, values = best_first(moves[:size], values[:size])
                # Among moves that are as good against best play, take the best against weaker play.
                if (tied := int((values == values[0]).sum())) > 1:
                    moves[:tied] = best_first(moves, self._estimate(view, moves[:tied], 1)[0])[0]
                return moves, values
        return self._search(view, valued=valued)

    def _halve(self, view: View, moves: Array, bonuses: Array) -> Array:
        """Each move's value with its bonus, by spending most of the budget on the best ones."""
        halvings = max(math.ceil(math.log2(len(moves))), 1)
        left, totals, worlds = np.arange(len(moves)), np.zeros(len(moves)), 0
        dropped = []
        for _ in range(halvings):
            means, count = self._estimate(view, moves[left], -(-self._budget // halvings))
            totals[left] += count * means
            worlds += count
            scores = totals / worlds + bonuses
            left = left[np.argsort(-scores[left], kind="stable")]
            left, out = np.split(left, [-(-len(left) // 2)])
            dropped.append((out, scores))
        # A move is compared with the winner on the deals that both were played in.
        values = np.full(len(moves), scores[left[0]])
        for out, scores in dropped:
            values[out] -= scores[left[0]] - scores[out]
        return values


def best_first(moves: Array, values: Array) -> tuple[Array, Array]:
    """Moves and their values, sorted. Equals keep their order."""
    order = np.argsort(-values, kind="stable")
    return moves[order], values[order]
