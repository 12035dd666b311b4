"""The three baselines: ``random``, ``greedy`` and ``counter``."""

from casino_agents.baselines.counter import CounterAgent
from casino_env._batch.agents import GreedyAgent, RandomAgent

__all__ = ["CounterAgent", "GreedyAgent", "RandomAgent"]
