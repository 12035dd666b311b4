"""Where games pickled by release 55313b6 look for classes (tests/samples/game-55313b6.pickle)."""

import sys

from casino_env.moves import Build as Build
from casino_env.position import Past as Past
from casino_env.position import RoundResult as RoundResult

sys.modules[f"{__name__}.build"] = sys.modules[__name__]
sys.modules[f"{__name__}.position"] = sys.modules[__name__]
