"""A network of your own, with a GRU for a memory, trained by ``ppo`` against a pool of opponents.

Of the position it sees only its hand and the table. The menu's rows say what each move does, and
unless you pass --no-lookahead, also what it leaves open to the cards that are still unseen.
"""

import tempfile

import torch
import typer
from shared import judge, mlp
from torch import nn

from casino_agents import load
from casino_agents.training import TrainConfig, train

WIDTH = 64


class Forgetful(nn.Module):
    """It scores each legal move's row beside what it makes of the hand and the table."""

    def __init__(self, encoding):
        super().__init__()
        self.layout = encoding.layout
        self.reader = nn.Sequential(nn.Linear(2 * 52, WIDTH), nn.ReLU())
        self.actor = mlp(WIDTH + self.layout.parts("rows").size)
        self.critic = mlp(WIDTH)

    def read(self, observations):
        cards = [self.layout.read(observations, name) for name in ("hand", "table")]
        return self.reader(torch.cat(cards, dim=1).float())

    def answer(self, observations, masks, features):
        games, actions = masks.nonzero(as_tuple=True)
        rows = self.layout.read(observations, "rows")[games, actions].float().log1p()
        scores = self.actor(torch.cat([features[games], rows], dim=1))[:, 0]
        table = torch.zeros_like(masks, dtype=scores.dtype).index_put((games, actions), scores)
        return table, self.critic(features)

    def forward(self, observations, masks):
        return self.answer(observations, masks, self.read(observations))


class Gru(Forgetful):
    """The same with a memory. The trainer keeps one for each game and seat."""

    def __init__(self, encoding):
        super().__init__(encoding)
        self.gru = nn.GRUCell(WIDTH, WIDTH)
        self.recall = nn.Linear(WIDTH, WIDTH, bias=False)
        nn.init.zeros_(self.recall.weight)  # an untrained memory is only noise

    def initial_state(self, count):
        return torch.zeros(count, WIDTH)

    def forward(self, observations, masks, states):
        seen = self.read(observations)
        states = self.gru(seen, states)
        recalled = self.recall(states) / 8  # at full strength, its noise slows all learning
        return *self.answer(observations, masks, seen + recalled), states


def main(
    rules: str = "finnish",
    steps: int = 250_000,
    seed: int = 0,
    memory: bool = True,
    lookahead: bool = True,
):
    """Learn from so many moves, and be judged before and after."""
    config = TrainConfig(
        network="gru_against_pool:" + ("Gru" if memory else "Forgetful"),
        opponent={"self": 2, "past": 1, "greedy": 1},
        lookahead=lookahead,
        rules=rules,
        steps=steps,
        seed=seed,
        games=256,
        rollout=48,
        minibatch=1536,
        evaluations=1,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = train(config, folder, progress=True).folder
        untrained = min(run.glob("checkpoints/*"))
        judge("untrained", load(untrained, allow_pickle=True), rules)
        judge("trained", load(run, allow_pickle=True), rules)


if __name__ == "__main__":
    typer.run(main)
