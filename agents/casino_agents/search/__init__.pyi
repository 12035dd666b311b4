from .champion import ChampionAgent as ChampionAgent
from .ismcts import IsmctsAgent as IsmctsAgent
from .kernels.ending import ending_values as ending_values
from .master import MasterAgent as MasterAgent
from .searcher import SearchAgent as SearchAgent
