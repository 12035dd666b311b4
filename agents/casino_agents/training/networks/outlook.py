"""Fitting a network's outlook: the points that its self-play goes on to score between deals."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from casino_agents.neural import Network, NetworkAgent
from casino_agents.search._kernels.outlook import HIDDEN, INPUTS, describe_deals
from casino_env._batch.views import Views
from casino_env._kernels.entries import agent_calls
from casino_env._kernels.entries.batch_calls import derive_seeds
from casino_env._kernels.game.chance import PRACTICE
from casino_env._kernels.game.rule_table import rule_table
from casino_env._kernels.game.state import MAX_SEATS, STATE
from casino_env._support.arrays import Array
from casino_env.rules import CATEGORIES

__all__: list[str] = []

_GAMES = 1024  # played at once
_ROUNDS_A_MATCH = 4  # at the most, after which all matches begin anew
_MINIBATCH = 1024
_EPOCHS = 16
_LEARNING_RATE = 5e-3
_LAMBDA = 0.3  # of TD(λ): a target's share of what was really scored later. The rest is the outlook


class _Rounds(NamedTuple):
    inputs: Array
    """Deals after the first × rounds × inputs."""
    gains: Array
    """Those deals × rounds × sides from the leader on: the points scored until the next."""


def _play(network: Network, rounds: int, seed: int) -> _Rounds:
    """Rounds of matches in step. Every round of a game has as many moves, so they end together."""
    rules, agent = network.encoding.rules, NetworkAgent(network, sample=True, seed=seed)
    rule_tables, states, seeds = (
        rule_table(rules),
        np.zeros(_GAMES, STATE),
        np.empty(_GAMES, np.int64),
    )
    sheets = np.zeros((_GAMES, len(CATEGORIES), rules.sides), np.int32)
    unused = np.zeros((_GAMES, rules.sides), np.int32)
    found: list[_Rounds] = []
    matches = 0
    while rounds > 0:
        if matches == 0 or states["finished"].max() == _ROUNDS_A_MATCH or states["over"].all():
            derive_seeds(seed, PRACTICE, matches, seeds)
            agent_calls.start_matches(rule_tables, states, seeds)
            matches += _GAMES
        games = np.flatnonzero(states["over"] == 0)
        first = states[games[0]]
        sides, number = (first.leader + np.arange(rules.sides)) % rules.sides, int(first.finished)
        inputs, held = [], []
        while True:
            moves = agent._choose_all(Views.of_games(rules, states, games))
            agent_calls.play_and_count(rule_tables, states, games, moves, sheets, unused, unused)
            if first.finished > number:
                break
            if not first.played.any():
                inputs.append(np.empty((len(games), INPUTS), np.float32))
                held.append(np.empty((len(games), rules.sides), np.float32))
                describe_deals(rule_tables, states, games, inputs[-1], held[-1])
        held.append(states["totals"][games][:, sides].astype(np.float32))
        found.append(_Rounds(np.stack(inputs), np.diff(held, axis=0)))
        rounds -= len(games)
    return _Rounds(*(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True)))


def fit_outlook(network: Network, rounds: int, seed: int) -> dict[str, Array]:
    """The weights, by temporal differences over so many rounds of the network's self-play."""
    return _fit(_play(network, rounds, seed), seed)


def _fit(played: _Rounds, seed: int) -> dict[str, Array]:
    inputs, gains = map(torch.as_tensor, played)
    sides = gains.shape[-1]
    mean = inputs.mean(dim=(0, 1))
    inputs -= mean
    torch.manual_seed(seed)
    first, last = nn.Linear(INPUTS, HIDDEN), nn.Linear(HIDDEN, MAX_SEATS)
    model = nn.Sequential(first, nn.ReLU(), last)
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=0.02, fused=True)
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - epoch / _EPOCHS) ** 2
        targets, trust = gains.clone(), _LAMBDA if epoch else 1.0
        with torch.no_grad():
            for deal in reversed(range(len(gains) - 1)):
                expected = model(inputs[deal + 1])[:, :sides]
                targets[deal] += torch.lerp(expected, targets[deal + 1], trust)
        for batch in torch.split(torch.randperm(targets.shape[:2].numel()), _MINIBATCH):
            outputs = model(inputs.flatten(0, 1)[batch])[:, :sides]
            optimiser.zero_grad()
            nn.functional.mse_loss(outputs, targets.flatten(0, 1)[batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
    with torch.no_grad():
        tensors = {
            "first": first.weight.T,
            "first_bias": first.bias - first.weight @ mean,
            "last": last.weight.T,
            "last_bias": last.bias,
        }
        return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}
