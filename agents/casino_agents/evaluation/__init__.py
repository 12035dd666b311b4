"""Comparing agents on duplicate deals."""

from casino_agents.evaluation.duel import evaluate
from casino_agents.evaluation.intervals import Interval
from casino_agents.evaluation.result import PROTOCOL, Evaluation

__all__ = ["PROTOCOL", "Evaluation", "Interval", "evaluate"]
