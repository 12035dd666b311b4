"""The luck of the deals."""

from casino_agents.search.luck.meter import luck_of as luck_of
