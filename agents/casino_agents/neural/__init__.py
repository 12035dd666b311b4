"""Trained networks, run with numpy alone."""

from casino_agents.neural.agent import NetworkAgent
from casino_agents.neural.network import Network
from casino_agents.neural.pro import ProAgent
from casino_agents.neural.shipped import ShippedAgent

__all__ = ["Network", "NetworkAgent", "ProAgent", "ShippedAgent"]
