"""Measuring the rounds from which ``master`` computes its chances to win a match."""

import itertools

import numpy as np

from casino_agents.networks.agents import WholeNetworkAgent
from casino_agents.networks.deals import DealNetwork
from casino_agents.search.match_chances import STEP
from casino_env import States
from casino_env.engine.game.chance import TRAINING
from casino_env.engine.packing import seed_series
from casino_env.support.checks import Array

_GAMES = 512  # played at once


def measure_rounds(network: DealNetwork, rounds: int, seed: int) -> Array:
    """At least so many rounds of self-play in whole matches, as ``match_chances`` takes them."""
    found: list[Array] = []
    for first in itertools.count(0, _GAMES):
        seeds = seed_series(seed, TRAINING, _GAMES, first).view(np.uint64)
        states = States.from_seeds(seeds, reward="margin", **network.encoding.__getstate__())
        while len(states := states[~states.done]):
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
    agent = WholeNetworkAgent(network)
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
