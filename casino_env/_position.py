"""Where the first release's pickled games look for two classes (tests/samples/game-v1.pickle)."""

from casino_env.position import Past as Past
from casino_env.position import RoundResult as RoundResult
