"""What the examples have in common: their task, their networks and their judge."""

import torch
from torch import nn

import casino_agents

# One round is an episode, an action is a whole move, and points are paid as they are won.
TASK = {"actions": "menu", "episode": "round", "reward": "margin"}


def seed_torch(seed):
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # more only slow such small networks down


def mlp(inputs, width=64):
    hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(width, 1))


class MoveScorer(nn.Module):
    """Scores each legal move's row with the same weights. Illegal actions get a very low score."""

    def __init__(self, layout):
        super().__init__()
        self.layout = layout
        self.layers = mlp(layout.parts("summary").size + layout.parts("rows").size)

    def forward(self, observations, masks):
        legal = torch.as_tensor(masks) != 0
        observations = torch.as_tensor(observations)
        rows = self.layout.read(observations, "rows")
        summaries = self.layout.read(observations, "summary").unsqueeze(-2)
        inputs = torch.cat([summaries.expand(*legal.shape, -1)[legal], rows[legal]], dim=-1)
        scores = self.layers(inputs.float().log1p())
        return torch.full(legal.shape, -1e8).masked_scatter(legal, scores)


class Critic(nn.Module):
    """The value of a position, from its summary."""

    def __init__(self, layout):
        super().__init__()
        self.layout = layout
        self.layers = mlp(layout.parts("summary").size)

    def forward(self, observations):
        summaries = self.layout.read(torch.as_tensor(observations), "summary")
        return self.layers(summaries.float().log1p())


def best_move(scorer):
    """An agent that plays the move of the highest score."""

    @torch.no_grad()
    def act(observations, masks):
        return scorer(observations, masks).argmax(dim=-1).numpy()

    return casino_agents.from_function(act, "menu", batched=True)


def judge(label, agent, rules):
    """Print how an agent does against greedy, on deals that training never sees."""
    agent.name = label
    print(casino_agents.evaluate(agent, "greedy", rules, rounds=1000), flush=True)
