"""Fit the function that measures luck: ``python -m casino_agents.training.networks.sketch NAME``.

Its rollout policy learns to imitate some agents, each in a style of its own.
"""

from collections import defaultdict

import numpy as np
import torch
import typer
from torch import nn

from casino_agents.evaluation.luck import WEIGHTS, LuckModel, Turns
from casino_agents.registry import load
from casino_agents.search.kernels.rollout_policy import HIDDEN, INPUTS
from casino_env import Moves, Rules, States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series
from casino_env.support.checks import Array

# The first style blends the first two of these. Then each has its own, and a vaguer one.
TEACHERS = ("net", "counter", "greedy")
_SHARES = (0.45, 0.45, 0.1)  # of the moves in the games that it learns from, and of the loss
_VAGUE = 0.5  # what a vaguer style's scores are multiplied by
_ROUNDS = 30_000
_MINIBATCH = 1024
_EPOCHS = 40
_LEARNING_RATE = 1e-2


def _examples(rules: Rules, rounds: int, seed: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """A pair of tensors for the turns with each number of moves.

    One has turns × moves × ``INPUTS``. The other has turns × teachers: the place of the teacher's
    move, or -1 if that is not listed.
    """
    states = States.from_seeds(seed_series(seed, TRAINING, rounds).view(np.uint64), rules)
    teachers = [load(name) for name in TEACHERS]
    rng = np.random.default_rng(seed)
    inputs_by_size: dict[int, list[Array]] = defaultdict(list)
    places_by_size: dict[int, list[Array]] = defaultdict(list)
    for ply in range(len(rules.deck) - rules.table_size):
        choices = [states.options(teacher).moves for teacher in teachers]
        if ply // 2 % rules.hand_size < rules.hand_size - 1:  # a last card is played greedily
            turns = Turns.of(states)
            places = np.column_stack(list(map(turns.places, choices)))
            sizes = turns.is_move.sum(1)
            for size in np.unique(sizes[sizes > 1]):
                inputs_by_size[size].append(turns.inputs[sizes == size, :size])
                places_by_size[size].append(places[sizes == size])
        followed = rng.choice(len(teachers), rounds, p=_SHARES)
        states.make(Moves(np.choose(followed, [choice.codes for choice in choices])))
    return [
        (
            torch.as_tensor(np.concatenate(inputs_by_size[size])),
            torch.as_tensor(np.concatenate(places_by_size[size])),
        )
        for size in sorted(inputs_by_size)
    ]


def _loss(scores: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """``scores`` is turns × moves × the blend and each teacher's style."""

    def error(style: int, teacher: int) -> torch.Tensor:
        return nn.functional.cross_entropy(
            scores[..., style], places[:, teacher], ignore_index=-1, reduction="sum"
        )

    own = sum(share * error(1 + teacher, teacher) for teacher, share in enumerate(_SHARES))
    return (own + 0.1 * (error(0, 0) + error(0, 1))) / _MINIBATCH


def fit_rollout_policy(rules: Rules, rounds: int = _ROUNDS, seed: int = 0) -> LuckModel:
    """From so many rounds of the teachers' play."""
    examples = _examples(rules, rounds, seed)
    torch.manual_seed(seed)
    first = nn.Linear(INPUTS, HIDDEN)
    last = nn.Linear(HIDDEN, 1 + len(TEACHERS), bias=False)
    model = nn.Sequential(first, nn.ReLU(), last)
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=0, fused=True)
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - epoch / _EPOCHS) ** 2
        batches = [
            (inputs, places, batch)
            for inputs, places in examples
            for batch in torch.split(torch.randperm(len(inputs)), _MINIBATCH)
        ]
        for number in torch.randperm(len(batches)).tolist():
            inputs, places, batch = batches[number]
            optimiser.zero_grad()
            _loss(model(inputs[batch]), places[batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
    with torch.no_grad():
        layer = torch.vstack([first.weight.T, first.bias]).numpy()
        styles = last.weight.numpy()
    styles = np.vstack([styles, _VAGUE * styles, 0 * styles[:1]])  # the last plays at random
    return LuckModel(rules, layer, styles, {"teachers": TEACHERS, "rounds": rounds, "seed": seed})


def main(name: str) -> None:
    """Fit the function that measures luck, for finnish or classic."""
    if name not in ("finnish", "classic"):
        raise typer.BadParameter("choose from finnish, classic")
    torch.set_num_threads(1)
    fit_rollout_policy(Rules.preset(name)).save(WEIGHTS / f"{name}.safetensors")


if __name__ == "__main__":
    typer.run(main)
