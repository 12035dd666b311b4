"""Train one of the shipped networks again: ``python -m casino_agents.training.shipping NAME``.

Its file also gets what its search needs: a value network for ``champion``, or for ``master`` the
measured rounds from which it computes its chances to win.
"""

import dataclasses
import itertools
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer
from torch import nn

from casino_agents.evaluation import PROTOCOL, evaluate
from casino_agents.networks import Network, NetworkAgent
from casino_agents.networks.deals import DealNetwork
from casino_agents.networks.registry import built_in_network
from casino_agents.networks.shipped import WEIGHTS
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import POLICY_FILE
from casino_agents.search.kernels.value_network import HIDDEN, INPUTS, SHAPES, describe_deals
from casino_agents.search.match_chances import STEP
from casino_agents.training.config import TrainConfig, read_config
from casino_agents.training.trainer import resume, train
from casino_env import States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series
from casino_env.support.checks import Array

_EVALUATION_ROUNDS = 4000
_STEPS_A_VALUE_ROUND = 120
_STEPS_A_MEASURED_ROUND = 400
_MEASURED_GAMES = 512  # played at once

# Fitting the value network
_VALUE_GAMES = 1024  # played at once
_ROUNDS_A_MATCH = 4  # at the most, after which all matches begin anew
_MINIBATCH = 1024
_EPOCHS = 16
_LEARNING_RATE = 5e-3
_LAMBDA = 0.3  # of TD(λ): the weight of later scores in a target, against the network's estimate


def ship(name: str, runs: Path, weights: Path = WEIGHTS) -> StoredNetwork | None:
    """Train by ``NAME.toml``, or go on doing so. Then store it with what its searcher needs."""
    config = TrainConfig.from_dict(read_config(weights / f"{name}.toml"))
    folder = runs / name
    stored = folder / "config.toml"
    begun = stored.exists() and TrainConfig.from_dict(read_config(stored)) == config
    run = resume(folder, progress=True) if begun else train(config, folder, progress=True)
    if run.interrupted:
        return None
    strength = {
        rival: evaluate(
            folder, rival, config.game_rules(), rounds=_EVALUATION_ROUNDS, workers=1
        ).margin._asdict()
        for rival in ("greedy", "counter")
    }
    network = built_in_network(folder / POLICY_FILE)
    about = network.about | {
        "command": f"python -m casino_agents.training.shipping {name}",
        "margins": strength,
        "measured": {"protocol": PROTOCOL, "rounds": _EVALUATION_ROUNDS, "seed": 0},
    }
    if isinstance(network, DealNetwork):
        rounds = measure_rounds(network, config.steps // _STEPS_A_MEASURED_ROUND, config.seed)
        about |= {"temperature": config.temperature}
        network = dataclasses.replace(network, about=about, rounds=rounds)
    else:
        assert isinstance(network, Network)
        value_rounds = 1 + config.steps // _STEPS_A_VALUE_ROUND
        value_weights = fit_value_network(network, value_rounds, config.seed)
        network = dataclasses.replace(network, about=about, value_weights=value_weights)
    network.save(weights / f"{name}.safetensors")
    return network


def fit_value_network(network: Network, rounds: int, seed: int) -> dict[str, Array]:
    """A value network's weights, from so many rounds of the network's self-play.

    The method is TD(λ): Sutton, "Learning to predict by the methods of temporal differences", 1988.
    """
    rules = network.encoding.rules
    if len(rules.deck) - rules.table_size < rules.players * (rules.hand_size + 1):
        return {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}  # one deal
    return _fit_by_td(_self_play(network, rounds, seed), seed)


class _SelfPlay(NamedTuple):
    inputs: Array
    """Deals after the first × rounds × inputs."""
    gains: Array
    """Those deals × rounds × sides from the leader on: the points scored until the next."""


def _self_play(network: Network, rounds: int, seed: int) -> _SelfPlay:
    """Rounds of matches in step. Every round of a game has as many moves, so they end together."""
    rules = network.encoding.rules
    agent = NetworkAgent(network, sample=True, seed=seed)
    found: list[_SelfPlay] = []
    for first in itertools.count(0, _VALUE_GAMES):
        seeds = seed_series(seed, TRAINING, _VALUE_GAMES, first).view(np.uint64)
        states = States.from_seeds(seeds, rules, max_rounds=_ROUNDS_A_MATCH)
        while rounds > 0 and not states.done.all():
            states = states[~states.done]
            found.append(_play_round(states, agent))
            rounds -= len(states)
        if rounds <= 0:
            break
    inputs = np.concatenate([each.inputs for each in found], axis=1)
    gains = np.concatenate([each.gains for each in found], axis=1)
    return _SelfPlay(inputs, gains)


def _play_round(states: States, agent: NetworkAgent) -> _SelfPlay:
    sides = (states.seat[0] + np.arange(states.rules.sides)) % states.rules.sides
    finished = states.rounds_finished[0]
    inputs = []
    held = []
    states.play_out(agent, until="deal")
    while states.rounds_finished[0] == finished:
        position, points = describe_deals(states)
        inputs.append(position)
        held.append(points)
        states.play_out(agent, until="deal")
    final = states.scores[:, sides].astype(np.float32)
    return _SelfPlay(np.stack(inputs), np.diff([*held, final], axis=0))


def _fit_by_td(played: _SelfPlay, seed: int) -> dict[str, Array]:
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


def measure_rounds(network: DealNetwork, rounds: int, seed: int) -> Array:
    """At least so many rounds of self-play in whole matches, as ``match_chances`` takes them."""
    found: list[Array] = []
    for first in itertools.count(0, _MEASURED_GAMES):
        seeds = seed_series(seed, TRAINING, _MEASURED_GAMES, first).view(np.uint64)
        states = States.from_seeds(seeds, reward="margin", **network.encoding.arguments())
        while not states.done.all():
            states = states[~states.done]
            found.append(_measure_round(states, network))
        if sum(map(len, found)) >= rounds:
            break
    return np.concatenate(found).round().clip(-128, 127).astype(np.int8)


def _measure_round(states: States, network: DealNetwork) -> Array:
    leaders = states.seat
    before = states.scores
    finished = states.rounds_finished[0]
    games = np.arange(len(states))
    limit = states.rules.sweep_limit
    agent = NetworkAgent(network)
    earned = np.zeros(len(states))
    expected = []
    while states.rounds_finished[0] == finished:
        expected.append((earned + network.deal_values(states.observe()[0])) / STEP)
        earned = earned + states.play_out(agent, until="deal")[games, leaders]
    sweeps_count = before.max(axis=1) <= (np.inf if limit is None else limit)
    points = states.scores - before
    return np.column_stack(
        [sweeps_count, points[games, leaders], points[games, 1 - leaders], *expected]
    )


def main(
    name: Annotated[str, typer.Argument(help="Such as finnish-2 or pro/classic-2.")],
    runs: Annotated[Path, typer.Option(help="Where the run's folder goes.")] = Path("runs"),
) -> None:
    """Train one of the shipped networks again."""
    configs = (path.relative_to(WEIGHTS) for path in WEIGHTS.rglob("*.toml"))
    names = sorted(path.with_suffix("").as_posix() for path in configs)
    if name not in names:
        raise typer.BadParameter(f"choose from {', '.join(names)}")
    shipped = ship(name, runs)
    print(shipped.about if shipped else "Interrupted. The same command goes on from here.")


if __name__ == "__main__":
    typer.run(main)
