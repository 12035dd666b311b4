"""Stable-Baselines3: MaskablePPO against greedy, in a native vector environment."""

from sb3_contrib import MaskablePPO
from shared import TASK, judge, read_options

import casino_agents
from casino_agents.training import CasinoVecEnv, MoveScoringPolicy

options = read_options(__doc__, steps=60_000)
model = MaskablePPO(
    MoveScoringPolicy,
    CasinoVecEnv(128, options.rules, opponent="greedy", **TASK),
    n_steps=16,
    batch_size=512,
    n_epochs=1,
    learning_rate=lambda left: 3e-3 * left,
    gamma=1.0,
    gae_lambda=0.7,
    ent_coef=0.02,
    vf_coef=0.1,
    seed=options.seed,
    device="cpu",
)
judge("untrained", casino_agents.from_sb3(model), options.rules)
model.learn(options.steps)
judge("trained", casino_agents.from_sb3(model), options.rules)
