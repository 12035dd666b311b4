"""Stable-Baselines3: MaskablePPO against greedy, in a native vector environment."""

import typer
from sb3_contrib import MaskablePPO
from shared import TASK, judge, seed_torch

import casino_agents
from casino_agents.training import CasinoVecEnv, MoveScoringPolicy


def main(rules: str = "finnish", steps: int = 60_000, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    model = MaskablePPO(
        MoveScoringPolicy,
        CasinoVecEnv(128, rules, opponent="greedy", **TASK),
        n_steps=16,
        batch_size=512,
        n_epochs=1,
        learning_rate=lambda left: 3e-3 * left,
        gamma=1.0,
        gae_lambda=0.7,
        ent_coef=0.02,
        vf_coef=0.1,
        seed=seed,
        device="cpu",
    )
    judge("untrained", casino_agents.from_sb3(model), rules)
    model.learn(steps)
    judge("trained", casino_agents.from_sb3(model), rules)


if __name__ == "__main__":
    typer.run(main)
