"""``solve``: the value of a small game of two, and an agent that plays its equilibrium."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from casino_agents.networks.storage import DAMAGE, not_whole, read_file, with_header
from casino_agents.registry import EQUILIBRIUM_FORMAT
from casino_agents.search.deal_solver import ENDING, MAX_LEAVES, DealSolver, DealStrategy
from casino_agents.search.exact_response import (
    MAX_LINES,
    Solver,
    first_tables,
    is_solvable,
    largest_deal,
    lines_of_play,
)
from casino_agents.search.kernels.deal_trees import describe_turns
from casino_agents.search.kernels.ending import best_in_endings
from casino_agents.search.kernels.labels import label
from casino_agents.search.rival import Rival
from casino_env import CasinoError, Rules
from casino_env.engine.entries import state_calls
from casino_env.engine.game.state import NO_MOVE
from casino_env.engine.packing import select
from casino_env.errors import NeedsUpgrade
from casino_env.players.agents import GreedyAgent, MixingAgent, generator
from casino_env.players.views import Odds, Views
from casino_env.rules.rules import check_rules
from casino_env.support.checks import Array, shown
from casino_env.support.files import PathLike, write_file

FORMAT_VERSION = 1
DEFAULT_TOLERANCE = 0.002
_LEAST_TOLERANCE = 1e-6
_KEPT_DEALS = 2048  # whose strategies an agent keeps
_PROGRESS_STEPS = 100


class EquilibriumAgent(MixingAgent):
    """Draws its moves from the equilibrium of the deal, which it solves when it first meets it.

    That is quick, since it knows the values of the positions that a deal can leave.
    """

    name = "equilibrium"
    remembers = "deal"
    sha256: str | None = None

    def __init__(
        self, rules: Rules, tolerance: float, keys: Array, values: Array, seed: int | None = None
    ) -> None:
        self.trained_rules = rules
        self.tolerance = tolerance
        self.solver = DealSolver(rules, tolerance, keys, values)
        self._strategies: dict[int, DealStrategy] = {}
        self.reseed(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.trained_rules, self.tolerance, *self.solver.known_values()
        return type(self), arguments, {"_rng": self._rng, "sha256": self.sha256}

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def _choose_all(self, views: Views) -> Array:
        games, moves, chances = self._odds_all(views)
        order = np.lexsort((self._rng.standard_exponential(len(games)) / chances, games))
        return np.asarray(moves[order[np.flatnonzero(np.diff(games, prepend=-1))]])

    def _odds_all(self, views: Views) -> Odds:
        if _one_round(views.rules) != _one_round(self.trained_rules):
            raise CasinoError(f"this is an equilibrium of {self.trained_rules}, not {views.rules}")
        moves = GreedyAgent()._choose_all(views)  # for the turns that leave no choice
        is_open = views.states["stock"] == 0
        endings = select(views.states, np.flatnonzero(is_open))
        moves[is_open] = best_in_endings(views.rule_tables, endings, ENDING)["best_move"]
        parts = self._mixed(views, np.flatnonzero(~is_open)) if not is_open.all() else []
        is_certain = np.ones(len(views), bool)
        for part in parts:
            is_certain[part.games] = False
        parts.append(Odds(np.flatnonzero(is_certain), moves[is_certain], np.ones(is_certain.sum())))
        odds = Odds.joined([(0, part) for part in parts])
        order = np.argsort(odds.games, kind="stable")
        return Odds(*(column[order] for column in odds))

    def _mixed(self, views: Views, games: Array) -> list[Odds]:
        """The chances in those of some views that have a choice, deal by deal."""
        states = select(views.states, games)
        logs = views.logs()[games]
        lengths = (logs == NO_MOVE).argmax(axis=1)
        keys = np.empty(len(games), np.int64)
        describe_turns(states, logs, lengths, keys)
        begun = np.flatnonzero(states["played"].any(axis=1))
        starts = select(states, begun)
        if state_calls.rewind(views.rule_tables, starts, logs[begun], lengths[begun], True) >= 0:
            raise CasinoError(
                "an equilibrium depends on the deal's moves, which a described position lacks"
            )
        states[begun] = starts
        positions, firsts = label(self.solver.keys_and_leads(states)[0])
        groups = np.split(np.argsort(positions, kind="stable"), np.bincount(positions).cumsum())
        parts = []
        for first, among in zip(firsts.tolist(), groups, strict=False):
            strategy = self.strategy(states[first : first + 1])
            begins = strategy.keys.searchsorted(keys[among])
            counts = strategy.keys.searchsorted(keys[among], side="right") - begins
            places = np.arange(counts.sum()) + (begins - counts.cumsum() + counts).repeat(counts)
            own = games[among].repeat(counts)
            parts.append(Odds(own, strategy.moves[places], strategy.chances[places]))
        return parts

    def strategy(self, position: Array) -> DealStrategy:
        """That of the deal after the position in an array of one struct."""
        key = int(self.solver.keys_and_leads(position)[0][0])
        strategy = self._strategies.pop(key, None) or self.solver.strategy(position)
        self._strategies[key] = strategy  # as the one used last
        if len(self._strategies) > _KEPT_DEALS:
            del self._strategies[next(iter(self._strategies))]
        return strategy


@functools.lru_cache(maxsize=16)
def _one_round(rules: Rules) -> Rules:
    return rules.replace(rounds=1)


@dataclass(frozen=True)
class Solution:
    """A round of a small game, solved. Figures are points of margin."""

    rules: Rules
    value: float
    """The leader's, if both seats play best. It is off by no more than twice the tolerance."""
    exploitability: float
    """What the exact best response wins from the ``agent``, in the mean over the seats."""
    agent: EquilibriumAgent

    def to_dict(self) -> dict[str, Any]:
        """What ``casino solve --json`` prints, and the header of its file."""
        return {
            "format": EQUILIBRIUM_FORMAT,
            "version": FORMAT_VERSION,
            "rules": self.rules.to_dict(),
            "tolerance": self.agent.tolerance,
            "value": self.value,
            "exploitability": self.exploitability,
        }

    def save(self, path: PathLike) -> None:
        """Write a file that is an agent's spec."""
        keys, values = self.agent.solver.known_values()
        write_file(path, with_header({"keys": keys, "values": values}, self.to_dict()))

    def __str__(self) -> str:
        return (
            f"{self.rules} is worth {self.value:+.4f} points a round to the leader.\nThe exact best"
            f" response wins {self.exploitability:.4f} from the equilibrium that was found."
        )


def solve(
    rules: Rules | str,
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    seed: int | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Solution:
    """Find an equilibrium of one round, which is exploitable by at most ``tolerance`` points.

    The rules must be for two players, and small enough: larger ones are refused at once. ``seed``
    begins the agent's random stream. ``progress`` is told how many deals have been solved, and
    then how far the best response has come.
    """
    rules = check_rules(rules)
    tolerance = _checked_tolerance(tolerance)
    check_size(rules)
    agent = EquilibriumAgent(rules, tolerance, np.zeros(0, np.int64), np.zeros(0), seed)
    positions = first_tables(rules)._games.states
    if progress:
        solved = itertools.count(1)
        agent.solver.on_solved = lambda: progress(next(solved), None)
    _, leads = agent.solver.keys_and_leads(positions)
    values = leads + [agent.strategy(position).value for position in positions[:, None]]
    agent.solver.on_solved = None
    margins: list[float] = []

    def report(share: float) -> None:
        if progress:
            progress(int(_PROGRESS_STEPS * (len(margins) + share) / 2), _PROGRESS_STEPS)

    for seat in range(2):
        margins.append(Solver(Rival(agent), seat).round_value(rules, report))
    return Solution(rules, float(values.mean()), max(sum(margins) / 2, 0.0), agent)


def _checked_tolerance(tolerance: Any) -> float:
    is_number = isinstance(tolerance, Real) and not isinstance(tolerance, bool)
    if not (is_number and _LEAST_TOLERANCE <= tolerance <= 1):
        raise CasinoError(
            f"tolerance must be a number from {_LEAST_TOLERANCE:g} to 1, not {shown(tolerance)}"
        )
    return float(tolerance)


def check_size(rules: Rules) -> None:
    """Refuse rules that cannot be solved, with the estimate of their size."""
    if rules.players != 2:
        raise CasinoError(f"equilibria are solved for two players, unlike {rules}")
    if not is_solvable(rules):
        size = f"{lines_of_play(rules, merged=True):.0e} lines of play"
        limit = MAX_LINES
    elif largest_deal(rules) > MAX_LEAVES:
        size = f"{largest_deal(rules):.0e} lines of play in one deal"
        limit = MAX_LEAVES
    else:
        return
    raise CasinoError(
        f"{rules} is too large to solve: its {len(rules.deck)} cards give about {size}, and the"
        f" limit is {limit:.0e}. Name smaller rules, such as mini, small or medium"
    )


def load_equilibrium(path: PathLike, seed: int | None = None) -> EquilibriumAgent:
    """The agent in a file of ``Solution.save``."""
    file = read_file(path)
    try:
        if (version := file.header["version"]) > FORMAT_VERSION:
            reason = f"it has format version {version}, but this release reads up to"
            raise NeedsUpgrade(f"{reason} {FORMAT_VERSION}").in_file(path)
        rules = Rules.from_dict(file.header["rules"])
        check_size(rules)
        tolerance = _checked_tolerance(file.header["tolerance"])
        keys = file.arrays["keys"].astype(np.int64).ravel()
        values = file.arrays["values"].astype(np.float64).reshape(keys.shape)
        if not np.isfinite(values).all():
            raise ValueError("a value is not finite")
    except CasinoError:
        raise
    except DAMAGE as error:
        raise not_whole(path, error) from error
    agent = EquilibriumAgent(rules, tolerance, keys, values, seed)
    agent.sha256 = file.sha256
    return agent
