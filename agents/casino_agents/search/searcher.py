"""``search``, and what all searching agents share: halving the moves, and ranking an ending's."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from casino_agents.search.kernels.ending import solved_ending
from casino_agents.search.kernels.playouts import add_playouts
from casino_env import CasinoError, Encoding, Move, Rules, View
from casino_env.engine.packing import pack, unpack
from casino_env.game import movers_view
from casino_env.players.agents import generator
from casino_env.rules.scoring import margin
from casino_env.support.checks import Array, integer, one_of

_CANDIDATES = Encoding(Rules(), "menu", menu_size=64)


class MoveValues(dict[Move, float]):
    """Moves and their values, best first."""

    exact = False
    """Whether the values come from solving the rest of the round, and so are no estimates."""


def _is_ending(view: View) -> bool:
    """Whether no card is hidden any more."""
    return view.rules.players == 2 and view.deck_size == 0


def _scores_as_casino(rules: Rules) -> bool:
    return not rules.is_beyond_casino and rules.card_points == Rules.card_points


class Searcher(ABC):
    """Plays for the round's ``margin``, or to ``win`` the match, on a budget of work."""

    deterministic = False
    remembers = "deal"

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
        moves, _, _ = self._rank(view, valued=False)
        return unpack(int(moves[0]))

    def move_values(self, view: View) -> MoveValues:
        """The menu's moves, best first, with this round's margin or the chance to win.

        Under ``lowest_wins`` the margin is negated, so that more is better there too.

        Weaker moves are searched less, so their values are rougher. The result's ``exact`` says
        whether the ending was solved. A warning says so if it was too large for that.
        """
        if self._to_win and not _scores_as_casino(movers_view(view).rules):
            raise CasinoError(
                f"objective=win cannot state its chances under {view.rules}, since they are"
                " estimated from the scores of Casino: use objective=margin for values"
            )
        moves, values, is_solved = self._rank(view, valued=True)
        if _is_ending(view) and not is_solved:
            warnings.warn(
                "this ending is too large to solve, so its values are estimates, not exact",
                stacklevel=2,
            )
        so_far = view.rules.aim * margin(view.scores, view.side)
        values = values.clip(0, 1) if self._to_win else values - so_far
        found = MoveValues(zip(map(unpack, moves.tolist()), values.tolist(), strict=True))
        found.exact = is_solved and not self._to_win  # a win chance leans on estimates even then
        return found

    def _rank(self, view: View, *, valued: bool) -> tuple[Array, Array, bool]:
        """Packed moves, best first; their values; and whether the ending was solved."""
        if _is_ending(movers_view(view)):
            moves, values = best_first(*self._solve(view))
            if len(moves):
                # Among moves that are as good against best play, take the best against weaker play.
                tied = np.count_nonzero(values == values[0])
                if tied > 1:
                    estimates, _ = self._estimate(view, moves[:tied], 1)
                    moves[:tied], _ = best_first(moves[:tied], estimates)
                return moves, values, True
        return *self._search(view, valued=valued), False

    def _solve(self, view: View) -> tuple[Array, Array]:
        return solved_ending(view, self._to_win)

    def _halve(self, view: View, moves: Array, bonuses: Array) -> Array:
        """Each move's value with its bonus, by spending most of the budget on the best ones.

        This is sequential halving: Karnin, Koren and Somekh, "Almost optimal exploration in
        multi-armed bandits", 2013.
        """
        halvings = max(math.ceil(math.log2(len(moves))), 1)
        left = np.arange(len(moves))
        totals = np.zeros(len(moves))
        worlds = 0
        dropped = []
        for _ in range(halvings):
            means, count = self._estimate(view, moves[left], math.ceil(self._budget / halvings))
            totals[left] += count * means
            worlds += count
            scores = totals / worlds + bonuses
            left = left[np.argsort(-scores[left], kind="stable")]
            left, out = np.split(left, [math.ceil(len(left) / 2)])
            dropped.append((out, scores))
        return against_winner(left[0], dropped)


def against_winner(winner: int, dropped: list[tuple[Array, Array]]) -> Array:
    """Each move's value, from the moves that each stage dropped and all moves' scores by then.

    A move is compared with the winner on the deals that both were played in. One that was never
    played is worth −inf.
    """
    last = dropped[-1][1]
    values = np.where(np.arange(len(last)) == winner, last, -np.inf)
    for out, scores in dropped:
        values[out] = last[winner] - (scores[winner] - scores[out])
    return values


def packed(moves: Iterable[Move]) -> Array:
    """Moves as kernels take them."""
    return np.fromiter(map(pack, moves), np.int64)


def best_first(moves: Array, values: Array) -> tuple[Array, Array]:
    """Moves and their values, sorted. Equals keep their order."""
    order = np.argsort(-values, kind="stable")
    return moves[order], values[order]


class SearchAgent(Searcher):
    """Plays each move out in sampled deals, halving the candidates until one is left.

    ``worlds`` sets the budget: as many playouts as five moves would take in so many deals. It plays
    for the round's ``margin``, or to ``win`` the match.
    """

    name = "search"

    def __init__(
        self, worlds: int = 2000, objective: str = "margin", seed: int | None = None
    ) -> None:
        super().__init__(5 * integer("worlds", worlds, 1, 10**8), objective, seed)

    def _search(self, view: View, *, valued: bool) -> tuple[Array, Array]:
        moves = packed(_CANDIDATES.with_rules(view.rules).menu(view))
        values = np.zeros(len(moves))
        if valued or len(moves) > 1:
            values = self._halve(view, moves, values)
        return best_first(moves, values)

    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        totals = np.zeros(len(moves))
        seed = int(self._rng.integers(2**63))
        last_stock = self._last_stock(view)
        worlds = add_playouts(
            view._rule_tables, view._states, moves, totals, seed, budget, self._to_win, last_stock
        )
        return totals / worlds, worlds

    def _last_stock(self, view: View) -> int:
        """Beyond the next deal a playout adds mostly noise, unless the round's end is that near."""
        one_deal = view.rules.players * view.rules.hand_size
        return 0 if self._to_win or view.deck_size <= 2 * one_deal else view.deck_size - one_deal
