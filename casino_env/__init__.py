"""The card game Casino, Finnish and classic, as a reinforcement-learning environment."""

from casino_env._support.moved import keep_importable as _keep_importable
from casino_env.cards import Card, format_cards, parse_cards
from casino_env.encoding import ENCODING_VERSION, Encoding, Field, Layout
from casino_env.envs.aec import CasinoAECEnv, env
from casino_env.envs.batch import BatchEnv, BatchStep
from casino_env.envs.move_arrays import LastMoves, Moves, Options
from casino_env.envs.offline import OfflineData, records_to_arrays
from casino_env.envs.registration import register_environments as _register_environments
from casino_env.envs.returns import SeatReturns, seat_returns
from casino_env.envs.single_agent import CasinoEnv
from casino_env.envs.states import States
from casino_env.envs.vector import CasinoVectorEnv
from casino_env.envs.wrappers import MaskInObservation
from casino_env.errors import AgentError, CasinoError, IllegalMove, ResetNeeded
from casino_env.game import Build, Game, RoundResult
from casino_env.moves import Move, Verb
from casino_env.records import Record, read_records, write_records
from casino_env.rules import PRESETS, Rules
from casino_env.view import View

__version__ = "0.1.0"

__all__ = [
    "ENCODING_VERSION",
    "PRESETS",
    "AgentError",
    "BatchEnv",
    "BatchStep",
    "Build",
    "Card",
    "CasinoAECEnv",
    "CasinoEnv",
    "CasinoError",
    "CasinoVectorEnv",
    "Encoding",
    "Field",
    "Game",
    "IllegalMove",
    "LastMoves",
    "Layout",
    "MaskInObservation",
    "Move",
    "Moves",
    "OfflineData",
    "Options",
    "Record",
    "ResetNeeded",
    "RoundResult",
    "Rules",
    "SeatReturns",
    "States",
    "Verb",
    "View",
    "env",
    "format_cards",
    "parse_cards",
    "read_records",
    "records_to_arrays",
    "seat_returns",
    "write_records",
]

_register_environments()
_keep_importable(__name__, {"_agents": "_batch.agents", "_position": "_model.position"})
