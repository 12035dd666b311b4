"""Fitting a network's outlook: the points that its self-play goes on to score between deals."""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from casino_agents.networks import Network, NetworkAgent
from casino_agents.search.kernels.on_states import describe_deals
from casino_agents.search.kernels.value_network import HIDDEN, INPUTS, SHAPES
from casino_env import States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series
from casino_env.support.checks import Array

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
    rules = network.encoding.rules
    agent = NetworkAgent(network, sample=True, seed=seed)
    found: list[_Rounds] = []
    for first in itertools.count(0, _GAMES):
        seeds = seed_series(seed, TRAINING, _GAMES, first).view(np.uint64)
        states = States.from_seeds(seeds, rules, max_rounds=_ROUNDS_A_MATCH)
        while rounds > 0 and len(states := states[~states.done]):
            found.append(_play_round(states, agent))
            rounds -= len(states)
        if rounds <= 0:
            break
    return _Rounds(*(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True)))


def _play_round(states: States, agent: NetworkAgent) -> _Rounds:
    sides = (states.seat[0] + np.arange(states.rules.sides)) % states.rules.sides
    finished = states.rounds_finished[0]
    deals = []
    states.play_out(agent, until="deal")
    while states.rounds_finished[0] == finished:
        deals.append(describe_deals(states))
        states.play_out(agent, until="deal")
    inputs, held = zip(*deals, strict=True)
    final = states.scores[:, sides].astype(np.float32)
    return _Rounds(np.stack(inputs), np.diff([*held, final], axis=0))


def fit_value_network(network: Network, rounds: int, seed: int) -> dict[str, Array]:
    """The weights, by temporal differences over so many rounds of the network's self-play."""
    rules = network.encoding.rules
    if len(rules.deck) - rules.table_size < rules.players * (rules.hand_size + 1):
        return {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}  # one deal
    return _fit(_play(network, rounds, seed), seed)


def _fit(played: _Rounds, seed: int) -> dict[str, Array]:
    inputs, gains = map(torch.as_tensor, played)
    sides = gains.shape[-1]
    mean = inputs.mean(dim=(0, 1))
    inputs -= mean
    torch.manual_seed(seed)
    first = nn.Linear(INPUTS, HIDDEN)
    last = nn.Linear(HIDDEN, SHAPES["last"][1])
    model = nn.Sequential(first, nn.ReLU(), last)
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=0.02, fused=True)
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - epoch / _EPOCHS) ** 2
        targets = gains.clone()
        trust = _LAMBDA if epoch else 1.0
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
