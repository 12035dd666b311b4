"""Agents that search. ``ismcts`` needs the ``openspiel`` extra, so it is imported only by name."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names

if TYPE_CHECKING:
    from casino_agents.search.agent import SearchAgent
    from casino_agents.search.champion import ChampionAgent
    from casino_agents.search.ismcts import IsmctsAgent

__all__ = ["ChampionAgent", "IsmctsAgent", "SearchAgent"]

_HOMES = {"ChampionAgent": "champion", "IsmctsAgent": "ismcts", "SearchAgent": "agent"}
__getattr__ = lazy_names(__name__, _HOMES)
