"""Algorithms compared over tasks and seeds, at equal budgets."""

from casino_agents.benchmarking.runner import benchmark as benchmark

__all__: list[str] = []
