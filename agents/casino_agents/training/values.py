"""Fitting a value network to the self-play of ``net``, whose endings are solved where they can be.

The method is TD(λ): Sutton, "Learning to predict by the methods of temporal differences", 1988.
"""

import itertools
import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from casino_agents.networks import ShippedAgent
from casino_agents.search.kernels.ending import best_in_endings, new_task
from casino_agents.search.kernels.value_inputs import INPUTS, describe_deals
from casino_agents.search.value_network import ValueNetwork
from casino_agents.training.torch_state import aside
from casino_env import Rules, States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.game.rule_table import hand_kinds
from casino_env.engine.packing import card_flags, seed_series
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array

_GAMES = 1024  # played at once
_ROUNDS_A_MATCH = 3  # at the most, after which all matches begin anew
_ENDING = new_task(100_000, values_all=False)
_LAYERS = (128, 64)
_MINIBATCH = 1024
_EPOCHS = 8
_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.1
_LAMBDA = 0.3  # the weight of later scores in a target, against the network's estimate
_LUCK_SCALE = 0.3  # at which the outputs for the hands begin


class _SelfPlay(NamedTuple):
    """Each array is deals × rounds × more. Sides and seats count on from the leader."""

    inputs: Array
    surpluses: Array
    """For each seat and kind of card: how many more it was dealt than it could expect."""
    gains: Array
    """For each side: the points that it scored until the next deal."""


def fit_value_network(rules: Rules, rounds: int, seed: int = 0) -> ValueNetwork:
    """From at least so many rounds."""
    with warnings.catch_warnings(action="ignore"):  # that net learned other rules
        played = _self_play(rules, rounds, seed)
    with aside():
        torch.manual_seed(seed)
        weights = _fit(*map(torch.as_tensor, played))
    return ValueNetwork(rules, weights, {"rounds": played.gains.shape[1], "seed": seed})


def _self_play(rules: Rules, rounds: int, seed: int) -> _SelfPlay:
    """Rounds of matches in step. Every round of a game has as many moves, so they end together."""
    agent = ShippedAgent(sample=True, seed=seed)
    found: list[_SelfPlay] = []
    for first in itertools.count(0, _GAMES):
        seeds = seed_series(seed, TRAINING, min(_GAMES, rounds), first).view(np.uint64)
        states = States.from_seeds(seeds, rules, max_rounds=_ROUNDS_A_MATCH)
        while rounds > 0 and len(states := states[~states.done]):
            found.append(_play_round(states, agent))
            rounds -= len(states)
        if rounds <= 0:
            break
    return _SelfPlay(*(np.concatenate(parts, axis=1) for parts in zip(*found, strict=True)))


def _play_round(states: States, agent: ShippedAgent) -> _SelfPlay:
    rules = states.rules
    sides = (states.seat[0] + np.arange(rules.sides)) % rules.sides
    finished = states.rounds_finished[0]
    deals = []
    endings = None
    while states.rounds_finished[0] == finished:
        deals.append((*describe_deals(states), _surpluses(states)))
        if rules.players == 2 and not states.view(0).deck_size:
            endings = best_in_endings(states._games.rule_tables, states._games.states, _ENDING)
        states.play_out(agent, until="deal")
    final = states.sheets.sum(axis=1)[:, sides].astype(np.float32)
    if endings is not None:  # best play changes the lead, and each side takes half of that
        changes = rules.aim * endings["best_value"] - (final[:, 0] - final[:, 1])
        final += np.where(endings["solved"], changes, 0)[:, None] * [0.5, -0.5]
    inputs, held, surpluses = map(np.stack, zip(*deals, strict=True))
    return _SelfPlay(inputs, surpluses, np.diff([*held, final], axis=0))


def _surpluses(states: States) -> Array:
    hands = np.roll(states.hands(), -states.seat[0], axis=1)
    sets = np.column_stack([hands, states._games.states["stock"]])
    by_kind = np.equal.outer(hand_kinds(states.rules), 1 + np.arange(MAX_VALUE))
    counts = card_flags(sets).astype(np.float32) @ by_kind
    expected = counts.sum(axis=1, keepdims=True) * counts[0, 0].sum() / counts[0].sum()
    return np.asarray((counts[:, :-1] - expected).reshape(len(states), -1))


def _fit(inputs: torch.Tensor, surpluses: torch.Tensor, gains: torch.Tensor) -> dict[str, Array]:
    """The network also learns what each surplus card brings, which is dropped afterwards.

    Surpluses have a mean of 0, so the values come out the same, and with less noise.
    """
    sides = gains.shape[-1]
    mean = inputs.mean(dim=(0, 1))
    inputs -= mean
    sizes = (INPUTS, *_LAYERS, sides * (1 + surpluses.shape[-1]))
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
    model = nn.Sequential(*itertools.chain(*((layer, nn.ReLU()) for layer in layers)))[:-1]

    def values_and_lucks(given: torch.Tensor, dealt: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = model(given)
        worths = outputs[:, sides:].reshape(len(outputs), sides, -1)
        return outputs[:, :sides], _LUCK_SCALE * (worths * dealt[:, None]).sum(dim=2)

    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - epoch / _EPOCHS) ** 2
        targets = gains.clone()
        with torch.no_grad():
            for deal in reversed(range(1, len(gains))):
                values, lucks = values_and_lucks(inputs[deal], surpluses[deal])
                trust = _LAMBDA if epoch else 1.0
                targets[deal - 1] += torch.lerp(values, targets[deal] - lucks, trust)
        columns = [each.flatten(0, 1) for each in (inputs, surpluses, targets)]
        for batch in torch.split(torch.randperm(len(columns[0])), _MINIBATCH):
            values, lucks = values_and_lucks(columns[0][batch], columns[1][batch])
            optimiser.zero_grad()
            nn.functional.mse_loss(values + lucks, columns[2][batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
    with torch.no_grad():
        layers[0].bias.sub_(layers[0].weight @ mean)
    weights = {}
    for number, layer in enumerate(layers):
        kept = slice(sides if layer is layers[-1] else None)
        weights[f"{number}.weight"] = layer.weight[kept].detach().numpy()
        weights[f"{number}.bias"] = layer.bias[kept].detach().numpy()
    return weights
