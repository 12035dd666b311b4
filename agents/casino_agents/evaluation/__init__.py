"""Measuring agents: duels on duplicate deals, tournaments, and exploitability."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names
from casino_agents.evaluation.duel import evaluate
from casino_agents.evaluation.exploit import exploitability
from casino_agents.evaluation.exploit_results import Exploitability, ExploitabilityBound
from casino_agents.evaluation.intervals import Interval
from casino_agents.evaluation.result import PROTOCOL, Evaluation
from casino_agents.search.luck.meter import luck_of

if TYPE_CHECKING:
    from casino_agents.evaluation.partnerships import CrossPlay, cross_play
    from casino_agents.evaluation.ratings import Ratings, fit_ratings
    from casino_agents.evaluation.round_robin import tournament
    from casino_agents.evaluation.standings import Pairing, Tournament

__all__ = [
    "PROTOCOL",
    "CrossPlay",
    "Evaluation",
    "Exploitability",
    "ExploitabilityBound",
    "Interval",
    "Pairing",
    "Ratings",
    "Tournament",
    "cross_play",
    "evaluate",
    "exploitability",
    "fit_ratings",
    "luck_of",
    "tournament",
]

# These bring in optimisers and charts, which a duel's workers should not wait for.
_HOMES = {
    **dict.fromkeys(("CrossPlay", "cross_play"), "partnerships"),
    **dict.fromkeys(("Ratings", "fit_ratings"), "ratings"),
    **dict.fromkeys(("Pairing", "Tournament"), "standings"),
    "tournament": "round_robin",
}
__getattr__ = lazy_names(__name__, _HOMES)
