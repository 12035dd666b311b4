"""An agent as an evaluation holds it: named, and at a new random stream for each block of deals."""

import copy
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from casino_agents.adapters import FunctionAgent
from casino_agents.agent import ObservingAgent
from casino_agents.registry import load, stand_in, trained_rules
from casino_agents.shipping import local_spec, pickled
from casino_env import CasinoError, Rules
from casino_env.players.asking import check_agent, check_chooses, is_agent, plays_batches
from casino_env.rules.fields import MAX_SEATS
from casino_env.support.checks import cause, listed


@dataclass
class Entrant:
    """A spec or an agent. A process loads a spec once, or for each block if it has no reseed."""

    name: str
    agent: Any
    spec: str | os.PathLike[str] | None = None
    allow_pickle: bool = False

    def __post_init__(self) -> None:
        # These are known in a worker too, before it has loaded the agent.
        self.sha256: str | None = getattr(self.agent, "sha256", None)
        self.trained_rules = trained_rules(self.agent)
        self.batched = plays_batches(self.agent)
        if not self.batched:
            check_chooses(self.agent)
        self._reseeds = hasattr(self.agent, "reseed")

    @classmethod
    def of(cls, given: Any, *, allow_pickle: bool = False) -> "Entrant":
        if isinstance(given, Entrant):
            return given
        if isinstance(given, str | os.PathLike):
            agent = load(given, 0, allow_pickle=allow_pickle)
            return cls(os.fspath(given), agent, given, allow_pickle)
        if callable(given) and not isinstance(given, type) and not is_agent(given):
            raise CasinoError(
                "say which encoding a function reads: from_function(function, actions)"
            )
        return cls(str(getattr(check_agent(given), "name", type(given).__name__)), given)

    @property
    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.sha256}

    def under(self, rules: Rules) -> "Entrant":
        """The entrant that really plays some rules: itself, or the one that it hands over to."""
        spec = stand_in(self.agent, rules)
        return self if spec is None else Entrant.of(spec)

    def apart_from(self, other: "Entrant") -> "Entrant":
        """Itself, or a copy if the two are one agent, so that each has its own random stream."""
        if self.agent is not other.agent or not self._reseeds:
            return self
        # Ours replace their one stream, so they can share a model, which may not bear copying.
        is_ours = getattr(type(self.agent), "reseed", None) is ObservingAgent.reseed
        try:
            twin = copy.copy(self.agent) if is_ours else copy.deepcopy(self.agent)
        except Exception as error:
            raise CasinoError(
                f"cannot copy {self.name} to play against itself ({cause(error)}): make two of it"
            ) from error
        return replace(self, agent=twin, spec=None)

    @functools.cached_property
    def travels(self) -> bool:
        """Whether another process would play it the same: it has a spec, or no hidden state."""
        if self.spec is not None:
            return True
        if not self._reseeds or isinstance(self.agent, FunctionAgent):
            return False
        try:
            pickled(self.agent)
        except CasinoError:
            return False
        return True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({} if self.spec is None else {"agent": None})

    def seeded(self, seed: int) -> Any:
        """The agent, at the start of a random stream."""
        if self.spec is not None and (self.agent is None or not self._reseeds):
            first_seed = 0 if self._reseeds else seed  # as the driver's was made
            agent = load(local_spec(self.spec), first_seed, allow_pickle=self.allow_pickle)
            if getattr(agent, "sha256", None) != self.sha256:
                raise CasinoError(f"{self.name} changed while it was being evaluated")
            self.agent = agent
        if self._reseeds:
            self.agent.reseed(seed)
        return self.agent


Side: TypeAlias = Sequence[Entrant]
"""One entrant for all of a side's seats, or one for each."""


def side_of(given: Any, rules: Rules, *, allow_pickle: bool = False) -> Side:
    """Who really plays a side: from an agent or a spec, or a tuple with one for each seat."""
    seats = rules.players // rules.sides
    if _is_lineup(given) and len(given) != seats:
        raise CasinoError(
            f"a side of {rules} has {'two seats' if rules.teams else 'one seat'}, but {len(given)}"
            f" agents were given{'' if seats > 1 else '. Partners need 4 players in teams'}"
        )
    return [Entrant.of(agent, allow_pickle=allow_pickle).under(rules) for agent in agents_in(given)]


def entered(side: Any, *, allow_pickle: bool = False) -> Entrant | list[Entrant]:
    """A side with its agents loaded, so that they can name the rules before they are seated."""
    if not _is_lineup(side):
        return Entrant.of(side, allow_pickle=allow_pickle)
    partners = listed("a side's agents", side, MAX_SEATS)
    return [Entrant.of(agent, allow_pickle=allow_pickle) for agent in partners]


def agents_in(side: Any) -> Sequence[Any]:
    """The agents or specs of a side, as a user gives it."""
    return side if _is_lineup(side) else [side]


def _is_lineup(side: Any) -> bool:
    return isinstance(side, tuple | list) and not is_agent(side)
