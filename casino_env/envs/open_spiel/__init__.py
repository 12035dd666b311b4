"""Casino as an OpenSpiel game. Importing this registers it as ``python_casino``."""

from casino_env.errors import CasinoError

try:
    import pyspiel  # noqa: F401
except ImportError:
    raise CasinoError(
        "OpenSpiel is not installed: install the openspiel extra,"
        " as in pip install 'casino-env[openspiel]'"
    ) from None

from casino_env.envs.open_spiel.game import CasinoGame, CasinoState, load_game, state_from_game
from casino_env.envs.open_spiel.policies import AgentPolicy, PolicyAgent

__all__ = [
    "AgentPolicy",
    "CasinoGame",
    "CasinoState",
    "PolicyAgent",
    "load_game",
    "state_from_game",
]
