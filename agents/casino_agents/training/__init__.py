"""Training. This package alone imports torch, and only when a name that needs it is used."""

from typing import TYPE_CHECKING

from casino_agents._lazy import lazy_names
from casino_env._support.moved import keep_importable

if TYPE_CHECKING:
    from casino_agents.training.best_response import exploitability_bound
    from casino_agents.training.config import TrainConfig, read_config
    from casino_agents.training.learner import Learner
    from casino_agents.training.networks.rows import MoveScorer
    from casino_agents.training.sb3.policy import MoveScoringPolicy
    from casino_agents.training.sb3.self_play import SelfPlayPPO
    from casino_agents.training.sb3.vec_env import CasinoVecEnv, SelfPlayVecEnv
    from casino_agents.training.trainer import RunSummary, resume, train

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
    "CasinoVecEnv": "sb3.vec_env",
    "Learner": "learner",
    "MoveScorer": "networks.rows",
    "MoveScoringPolicy": "sb3.policy",
    "RunSummary": "trainer",
    "SelfPlayPPO": "sb3.self_play",
    "SelfPlayVecEnv": "sb3.vec_env",
    "TrainConfig": "config",
    "exploitability_bound": "best_response",
    "read_config": "config",
    "resume": "trainer",
    "train": "trainer",
}
__getattr__ = lazy_names(__name__, _HOMES)

keep_importable(
    __name__,
    {
        **{name: f"algorithms.{name}" for name in ("ppo", "dqn", "dmc", "nfsp")},
        "policy": "sb3.policy",
        "sb3_agent": "sb3.agent",
        "scorer": "networks.rows",
        "vec_env": "sb3.vec_env",
    },
)
