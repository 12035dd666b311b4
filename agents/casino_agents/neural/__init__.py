"""Trained networks, run with numpy alone."""

from casino_agents.neural.agent import NetworkAgent
from casino_agents.neural.network import Network

__all__ = ["Network", "NetworkAgent"]
