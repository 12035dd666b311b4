"""An agent as an evaluation holds it: named, and made afresh for each block of deals."""

import os
from dataclasses import dataclass
from typing import Any

from casino_agents.adapters import FunctionAgent
from casino_agents.specs import load
from casino_env import CasinoError
from casino_env._choosing import check_agent

__all__: list[str] = []


@dataclass
class Entrant:
    """A spec or an agent. A spec's agent is loaded again unless it can be reseeded."""

    name: str
    agent: Any
    spec: str | os.PathLike[str] | None = None
    allow_pickle: bool = False
    sha256: str | None = None

    @classmethod
    def of(cls, given: Any, *, allow_pickle: bool = False) -> "Entrant":
        if isinstance(given, str | os.PathLike):
            agent = load(given, 0, allow_pickle=allow_pickle)
            return cls(os.fspath(given), agent, given, allow_pickle, getattr(agent, "sha256", None))
        if callable(given) and not isinstance(given, type) and not hasattr(given, "choose"):
            raise CasinoError(
                "say which encoding a function reads: from_function(function, actions)"
            )
        name = str(getattr(check_agent(given), "name", type(given).__name__))
        return cls(name, given, sha256=getattr(given, "sha256", None))

    @property
    def travels(self) -> bool:
        """Whether another process would play it the same: it has a spec, or no hidden state."""
        if self.spec is not None:
            return True
        return hasattr(self.agent, "reseed") and not isinstance(self.agent, FunctionAgent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({} if self.spec is None else {"agent": None})

    def seeded(self, seed: int) -> Any:
        """The agent, at the start of a random stream."""
        if self.spec is not None and not hasattr(self.agent, "reseed"):
            self.agent = load(self.spec, seed, allow_pickle=self.allow_pickle)
            if getattr(self.agent, "sha256", None) != self.sha256:
                raise CasinoError(f"{self.name} changed while it was being evaluated")
        if hasattr(self.agent, "reseed"):
            self.agent.reseed(seed)
        return self.agent
