"""Plain PyTorch: an actor and a critic that play every seat of a BatchEnv."""

import numpy as np
import torch
import typer
from shared import TASK, Critic, MoveScorer, best_move, judge, seed_torch
from torch.distributions import Categorical

import casino_env

GAMES = 128
ROLLOUT = 16


def main(rules: str = "finnish", steps: int = 200_000, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    batch = casino_env.BatchEnv(GAMES, rules, copy=True, **TASK)
    actor = MoveScorer(batch.layout)
    critic = Critic(batch.layout)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=3e-3)
    judge("untrained", best_move(actor), rules)

    step = batch.reset(seed=seed)
    for _ in range(steps // (GAMES * ROLLOUT)):
        played = []
        judged = []
        for _ in range(ROLLOUT):
            odds = Categorical(logits=actor(step.observation, step.action_mask))
            actions = odds.sample()
            seats = step.seat
            judged.append((odds.log_prob(actions), odds.entropy(), critic(step.observation)[:, 0]))
            step = batch.step(actions.numpy())
            played.append((seats, step.rewards, step.terminated | step.truncated))
        log_odds, entropies, values = map(torch.stack, zip(*judged, strict=True))

        # Each seat's turns are a trajectory of their own, with what it is paid on others' turns.
        by_seat = casino_env.seat_returns(
            *map(np.stack, zip(*played, strict=True)),
            values.detach().numpy(),
            last_seats=step.seat,
            last_values=critic(step.observation)[:, 0].detach().numpy(),
            gae_lambda=0.7,
        )
        returns, advantages, known = map(torch.from_numpy, by_seat)
        losses = -advantages * log_odds - 0.02 * entropies + (values - returns) ** 2
        optimizer.zero_grad()
        losses[known].mean().backward()
        optimizer.step()

    judge("trained", best_move(actor), rules)


if __name__ == "__main__":
    typer.run(main)
