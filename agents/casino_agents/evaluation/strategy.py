"""An agent as a strategy: the chance of each move in each view, which must never vary."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from casino_agents.evaluation.entrants import Entrant
from casino_env import AgentError, CasinoError, Move, View
from casino_env._batch.agents import BatchAgent
from casino_env._batch.choosing import choose_one, failure_cause, is_recurrent
from casino_env._model.packing import unpack
from casino_env._support.checks import shown

__all__: list[str] = []

_PROBE_SEEDS = (1, 2, 3)
_SPOT_CHECKS = 100
_TOLERANCE = 1e-4  # of probabilities, which may have been single precision


class Strategy:
    """An agent's chance of each move, asked for once a view and checked."""

    def __init__(self, entrant: Entrant) -> None:
        self._entrant, self._agent = entrant, entrant.seeded(0)
        self._known: dict[View, dict[Move, float]] = {}
        # The base class's `policy` only repeats one `choose`, so it says nothing of chances.
        inherited = getattr(type(self._agent), "policy", None) is BatchAgent.policy
        self._has_policy = hasattr(self._agent, "policy") and not inherited
        self._declared = getattr(self._agent, "deterministic", None)
        if is_recurrent(self._agent):
            raise CasinoError(
                f"cannot give the exact exploitability of {entrant.name}: a recurrent agent's move"
                " does not follow from a view. Train a response to it instead"
            )
        if self._declared is False and not self._has_policy:
            raise self._refusal("it says that it is not deterministic")

    def _refusal(self, cause: str) -> CasinoError:
        return CasinoError(
            f"cannot give the exact exploitability of {self._entrant.name}: {cause}."
            " An agent must be deterministic, or have a policy(view) that gives each move's"
            " probability"
        )

    def odds(self, view: View) -> dict[Move, float]:
        if view not in self._known:
            self._known[view] = self._ask(view)
            if not self._has_policy:
                self._ask_again([view])
        return self._known[view]

    def probe(self) -> None:
        """Refuse an agent whose answers depend on its seed, or on what it was asked before."""
        views = list(self._known)
        if self._has_policy:  # taken at its word, but for a spot check
            views = views[:: 1 + len(views) // _SPOT_CHECKS]
        for seed in _PROBE_SEEDS:
            self._agent = self._entrant.seeded(seed)
            views.reverse()
            self._ask_again(views)

    def _ask_again(self, views: Iterable[View]) -> None:
        for view in () if self._declared is True else views:
            first, again = self._known[view], self._ask(view)
            changes = (abs(first.get(move, 0) - again.get(move, 0)) for move in first | again)
            if max(changes) > _TOLERANCE:
                asked = "policy()" if self._has_policy else "move"
                raise self._refusal(f"its {asked} varies in one and the same position")

    def _ask(self, view: View) -> dict[Move, float]:
        try:
            if self._has_policy:
                return _checked_odds(view, self._agent.policy(view))
            return {choose_one(self._agent, view): 1.0}
        except Exception as error:
            cause = failure_cause(error)
            raise AgentError(
                f"agent {self._entrant.name} failed at seat {view.seat}: {cause}\n{view}"
            ) from error


def _checked_odds(view: View, given: Any) -> dict[Move, float]:
    if not (
        isinstance(given, Mapping)
        and all(chance >= 0 for chance in given.values())
        and abs((total := math.fsum(given.values())) - 1) < _TOLERANCE
    ):
        raise CasinoError(
            f"policy() must map moves to probabilities that add up to 1, not {shown(given)}"
        )
    odds: dict[Move, float] = defaultdict(float)
    for move, chance in given.items():
        if chance > 0:
            odds[unpack(view._checked(move))] += float(chance) / total
    return dict(odds)
