"""Tianshou: masked DQN against greedy, in Gymnasium environments."""

import numpy as np
import torch
import typer
from shared import TASK, Critic, MoveScorer, best_move, judge, seed_torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams

import casino_env

GAMES = 32


class QNetwork(torch.nn.Module):
    """The value of the position, plus each move's own part."""

    def __init__(self, layout):
        super().__init__()
        self.layout = layout
        self.scorer = MoveScorer(layout)
        self.critic = Critic(layout)

    def forward(self, obs, state=None, info=None):
        # Tianshou applies the mask itself, and keeps it. The rows in use are those with a verb.
        verbs = self.layout.parts("rows").read(self.layout.read(obs, "rows"), "verb")
        used = verbs.any(axis=-1)
        return self.critic(obs) + self.scorer(obs, used) * torch.from_numpy(used), state


def make_env(rules):
    # In bytes, the replay buffer takes a quarter of the memory.
    env = casino_env.CasinoEnv(rules, opponent="greedy", dtype="int8", **TASK)
    return casino_env.MaskInObservation(env, observation="obs", mask="mask")


def main(rules: str = "finnish", steps: int = 32_000, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    np.random.seed(seed)  # noqa: NPY002 - Tianshou explores with the global generator
    envs = DummyVectorEnv([lambda: make_env(rules)] * GAMES)
    example = make_env(rules).unwrapped
    envs.seed(np.random.SeedSequence(seed).generate_state(GAMES).tolist())
    network = QNetwork(example.layout)
    dqn = DQN(
        policy=DiscreteQLearningPolicy(
            model=network, action_space=example.action_space, eps_training=0.1
        ),
        optim=AdamOptimizerFactory(lr=2e-3),
        gamma=0.7,  # luck soon swamps what a move leads to
        target_update_freq=50,
    )
    judge("untrained", best_move(network.scorer), rules)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(
                dqn, envs, VectorReplayBuffer(50_000, GAMES), exploration_noise=True
            ),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=8 * GAMES,
            update_step_num_gradient_steps_per_sample=1 / 64,
            batch_size=256,
            verbose=False,
            show_progress=False,
        )
    )
    judge("trained", best_move(network.scorer), rules)


if __name__ == "__main__":
    typer.run(main)
