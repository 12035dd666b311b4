"""Everything that plays, learns or measures Casino."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casino_agents.adapters import from_function
    from casino_agents.agent import Agent
    from casino_agents.evaluation import Evaluation, Interval, evaluate
    from casino_agents.specs import load
    from casino_agents.training.sb3_agent import from_sb3

__all__ = ["Agent", "Evaluation", "Interval", "evaluate", "from_function", "from_sb3", "load"]

# Names are imported on first use, so that `casino --help` loads neither numba nor torch.
_HOMES = {
    "Agent": "agent",
    "Evaluation": "evaluation",
    "Interval": "evaluation",
    "evaluate": "evaluation",
    "from_function": "adapters",
    "from_sb3": "training.sb3_agent",
    "load": "specs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
