"""Agents that search. ``ismcts`` needs the ``openspiel`` extra, so it is imported only by name."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names

if TYPE_CHECKING:
    from casino_agents.search.agent import SearchAgent
    from casino_agents.search.champion import ChampionAgent
    from casino_agents.search.endings import ending_values
    from casino_agents.search.ismcts import IsmctsAgent
    from casino_agents.search.master import MasterAgent

__all__ = ["ChampionAgent", "IsmctsAgent", "MasterAgent", "SearchAgent", "ending_values"]

_HOMES = {
    "ChampionAgent": "champion",
    "IsmctsAgent": "ismcts",
    "MasterAgent": "master",
    "SearchAgent": "agent",
    "ending_values": "endings",
}
__getattr__ = lazy_names(__name__, _HOMES)
