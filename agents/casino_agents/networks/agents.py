"""The agents that play trained networks."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.agent import ScoringAgent, finite
from casino_agents.networks.storage import StoredNetwork
from casino_agents.observations import as_batch, checked_batch
from casino_env import Encoding, Rules
from casino_env.players.agents import generator
from casino_env.support.checks import Array, flag


def _with_usual_rounds(rules: Rules) -> Rules:
    return rules.replace(rounds=Rules.preset(rules.to_dict()["preset"]).rounds)


def _warn_of_other_rules(trained: Rules, played: Rules) -> None:
    # An episode of one round is not another game.
    trained = _with_usual_rounds(trained)
    played = _with_usual_rounds(played)
    if trained != played:
        warnings.warn(f"this network was trained on {trained}, not {played}", stacklevel=1)


class NetworkAgent(ScoringAgent):
    """Plays a network's likeliest move, or with ``sample`` draws one.

    Given a view, it plays any rules whose observations the network can read. ``act_batch`` takes
    only the game that it learned, or in the family layout any.
    """

    def __init__(
        self, network: StoredNetwork, *, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network = network
        self.sha256 = network.sha256
        self.trained_rules = network.trained_rules
        self._encodings: dict[Rules, Encoding] = {}

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        observations, masks = as_batch(observations, masks)
        encoding = self.network.encoding_like(observations.shape[1], masks.shape[1])
        return checked_batch(encoding, observations, masks)

    def _scores(self, observations: Array, legal: Array) -> Array:
        return self.network.legal_scores(observations, legal)

    def _encoding_for(self, rules: Rules) -> Encoding:
        encoding = self._encodings.get(rules)
        if encoding is None:
            encoding = self._encodings[rules] = self.network.encoding_for(rules)
            if not encoding.is_family:
                _warn_of_other_rules(self.encoding.rules, rules)
        return encoding


class RecurrentAgent:
    """The same for a network with a memory. Whoever runs it keeps its states."""

    def __init__(self, network: Any, *, sample: bool = False, seed: int | None = None) -> None:
        self.network = network
        self.encoding: Encoding = network.encoding
        self.sha256 = network.sha256
        self.trained_rules = network.trained_rules
        self._sample = flag("sample", sample)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def initial_state(self, count: int) -> Array:
        """A row for each of so many games that have not begun."""
        return np.asarray(self.network.initial_state(count))

    def act_with_state(
        self, observations: Any, masks: Any, states: Array
    ) -> tuple[NDArray[np.int64], Array]:
        """An action for each game, and the states after it."""
        observations, masks = checked_batch(self.encoding, observations, masks)
        scores, states = self.network.scores_and_states(observations, masks, states)
        finite(scores[masks != 0])
        if self._sample:  # the Gumbel-max trick
            scores = scores + self._rng.gumbel(size=scores.shape)
        return scores.argmax(axis=1), states


def agent_of(
    network: StoredNetwork, *, sample: bool | None = None, seed: int | None = None
) -> NetworkAgent | RecurrentAgent:
    """The agent of any network. By default it draws its moves only if it was trained to."""
    sample = bool(network.about.get("sample")) if sample is None else sample
    kind = RecurrentAgent if network.is_recurrent else NetworkAgent
    return kind(network, sample=sample, seed=seed)
