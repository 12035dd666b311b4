"""Trained networks, run with numpy alone."""

from casino_agents.networks.agents import NetworkAgent
from casino_agents.networks.rows import Network
from casino_agents.networks.shipped import ProAgent, ShippedAgent

__all__ = ["Network", "NetworkAgent", "ProAgent", "ShippedAgent"]
