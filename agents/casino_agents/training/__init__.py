"""Training. This package alone imports torch, and only when a name that needs it is used."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names

if TYPE_CHECKING:
    from casino_agents.training.best_response import exploitability_bound
    from casino_agents.training.config import TrainConfig, read_config
    from casino_agents.training.learner import Learner
    from casino_agents.training.policy import MoveScoringPolicy
    from casino_agents.training.ppo import SelfPlayPPO
    from casino_agents.training.scorer import MoveScorer
    from casino_agents.training.trainer import RunSummary, resume, train
    from casino_agents.training.vec_env import CasinoVecEnv, SelfPlayVecEnv

__all__ = [
    "CasinoVecEnv",
    "Learner",
    "MoveScorer",
    "MoveScoringPolicy",
    "RunSummary",
    "SelfPlayPPO",
    "SelfPlayVecEnv",
    "TrainConfig",
    "exploitability_bound",
    "read_config",
    "resume",
    "train",
]

_HOMES = {
    "CasinoVecEnv": "vec_env",
    "Learner": "learner",
    "MoveScorer": "scorer",
    "MoveScoringPolicy": "policy",
    "RunSummary": "trainer",
    "SelfPlayPPO": "ppo",
    "SelfPlayVecEnv": "vec_env",
    "TrainConfig": "config",
    "exploitability_bound": "best_response",
    "read_config": "config",
    "resume": "trainer",
    "train": "trainer",
}
__getattr__ = lazy_names(__name__, _HOMES)
