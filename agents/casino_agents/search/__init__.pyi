from .agents import ChampionAgent as ChampionAgent
from .agents import MasterAgent as MasterAgent
from .agents import SearchAgent as SearchAgent
from .ismcts import IsmctsAgent as IsmctsAgent
from .kernels.ending import ending_values as ending_values
from .searcher import Search as Search
from .values import deal_values as deal_values
from .worlds import beliefs as beliefs
