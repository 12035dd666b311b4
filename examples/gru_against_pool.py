"""Plain PyTorch: a policy with a GRU for a memory, trained against a pool of opponents."""

import numpy as np
import torch
import typer
from shared import TASK, judge, mlp, seed_torch
from torch import nn
from torch.distributions import Categorical

from casino_env import CasinoVectorEnv

GAMES = 128
MEMORY = 32
DISCOUNT = 0.8


class GruPolicy(nn.Module):
    """It reads each turn's summary into its memory, and scores each move's row beside that."""

    def __init__(self, encoding):
        super().__init__()
        self.encoding = encoding
        self.layout = encoding.layout
        self.gru = nn.GRUCell(self.layout.parts("summary").size, MEMORY)
        self.actor = mlp(MEMORY + self.layout.parts("rows").size)
        self.critic = mlp(MEMORY)

    def forward(self, observations, masks, memories):
        observations = torch.as_tensor(observations)
        legal = torch.as_tensor(masks) != 0
        memories = self.gru(self.layout.read(observations, "summary").float().log1p(), memories)
        rows = self.layout.read(observations, "rows")[legal].float().log1p()
        scores = self.actor(torch.cat([memories[legal.nonzero()[:, 0]], rows], dim=-1))
        return torch.full(legal.shape, -1e8).masked_scatter(legal, scores), memories

    # With `encoding`, these two make it an agent. Whoever runs it keeps its state.

    def initial_state(self, count):
        return np.zeros((count, MEMORY), np.float32)

    @torch.no_grad()
    def act_with_state(self, observations, masks, states):
        scores, memories = self(observations, masks, torch.as_tensor(states))
        return scores.argmax(dim=-1).numpy(), memories.numpy()


def loss_of_a_round(envs, policy, observations, info):
    """Play one round in every game. The learner has as many turns in each, so they end together."""
    memories = torch.zeros(GAMES, MEMORY)
    turns = []
    ended = False
    while not ended:
        scores, memories = policy(observations, info["action_mask"], memories)
        odds = Categorical(logits=scores)
        actions = odds.sample()
        values = policy.critic(memories)[:, 0]
        observations, rewards, terminated, _, info = envs.step(actions.numpy())
        turns.append((odds.log_prob(actions), odds.entropy(), values, torch.tensor(rewards)))
        ended = terminated.all()
    returns = 0
    loss = 0
    for log_odds, entropy, values, rewards in reversed(turns):
        returns = rewards + DISCOUNT * returns
        errors = returns - values
        loss += (-errors.detach() * log_odds - 0.02 * entropy + 0.5 * errors**2).mean()
    return loss / len(turns)


def main(rules: str = "finnish", steps: int = 300_000, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    pool = {"random": 1, "greedy": 3}
    envs = CasinoVectorEnv(GAMES, rules, opponent=pool, autoreset_mode="SameStep", **TASK)
    policy = GruPolicy(envs.encoding)
    optimizer = torch.optim.Adam(policy.parameters(), lr=3e-3)
    judge("untrained", policy, rules)

    updates = steps // (GAMES * 24)  # a seat has 24 turns in a round
    for update in range(updates):
        if update == updates // 2:
            envs.set_opponents({"greedy": 2, "counter": 1, "net": 1})
        start = envs.reset(seed=seed if update == 0 else None)
        optimizer.zero_grad()
        loss_of_a_round(envs, policy, *start).backward()
        optimizer.step()

    judge("trained", policy, rules)


if __name__ == "__main__":
    typer.run(main)
