"""The public classes of ``networks``: trained networks, run with numpy alone."""

from casino_agents.networks import Network, NetworkAgent

__all__ = ["Network", "NetworkAgent"]
