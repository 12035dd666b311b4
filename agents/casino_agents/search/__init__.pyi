from .champion import ChampionAgent as ChampionAgent
from .endings import ending_values as ending_values
from .ismcts import IsmctsAgent as IsmctsAgent
from .master import MasterAgent as MasterAgent
from .searcher import SearchAgent as SearchAgent
