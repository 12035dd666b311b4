"""Everything that plays, learns or measures Casino."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names

if TYPE_CHECKING:
    from casino_agents.adapters import from_function
    from casino_agents.agent import Agent
    from casino_agents.benchmarking import benchmark
    from casino_agents.evaluation import (
        Evaluation,
        Interval,
        cross_play,
        evaluate,
        exploitability,
        tournament,
    )
    from casino_agents.specs import load
    from casino_agents.training.sb3.agent import from_sb3

__all__ = [
    "Agent",
    "Evaluation",
    "Interval",
    "benchmark",
    "cross_play",
    "evaluate",
    "exploitability",
    "from_function",
    "from_sb3",
    "load",
    "tournament",
]

# Names are imported on first use, so that `casino --help` loads neither numba nor torch.
_HOMES = {
    "Agent": "agent",
    "Evaluation": "evaluation",
    "Interval": "evaluation",
    "benchmark": "benchmarking",
    "cross_play": "evaluation",
    "evaluate": "evaluation",
    "exploitability": "evaluation",
    "tournament": "evaluation",
    "from_function": "adapters",
    "from_sb3": "training.sb3.agent",
    "load": "specs",
}
__getattr__ = lazy_names(__name__, _HOMES)
