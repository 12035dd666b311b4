"""The agents that play trained networks."""

import contextlib
import functools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from casino_agents.agent import MenuRows, ObservingAgent, RowScoringAgent, finite, odds_of
from casino_agents.networks.rows import Network
from casino_agents.networks.storage import StoredNetwork, WholeNetwork
from casino_agents.observations import as_batch, checked_batch
from casino_env import CasinoError, Encoding, Rules
from casino_env.support.checks import Array


def _with_usual_rounds(rules: Rules) -> Rules:
    return rules.replace(rounds=Rules.preset(rules.to_dict()["preset"]).rounds)


def _warn_of_other_rules(trained: Rules, played: Rules) -> None:
    # An episode of one round is not another game.
    trained = _with_usual_rounds(trained)
    played = _with_usual_rounds(played)
    if trained != played:
        warnings.warn(f"this network was trained on {trained}, not {played}", stacklevel=1)


@functools.lru_cache(maxsize=256)
def menu_like(encoding: Encoding, size: int, actions: int) -> Encoding:
    """An encoding with the menu's size and the history that give a batch's sizes, if any do.

    ``rows`` scores each row alone and reads no history, so neither matters to it.
    """
    with contextlib.suppress(CasinoError):  # no menu has so many actions
        for history in (None, "deal", "round"):
            variant = replace(encoding, menu_size=actions, history=history)
            if variant.layout.size == size:
                return variant
    return encoding


def _with_width(inputs: Array, width: int) -> Array:
    """Without the primiera's part at the end, or with zeros for it, as a network was trained."""
    lacking = width - inputs.shape[1]
    return np.pad(inputs, ((0, 0), (0, lacking))) if lacking > 0 else inputs[:, :width]


class NetworkAgent(RowScoringAgent):
    """Plays a network's likeliest move, or with ``sample`` draws one.

    Given a view, it plays any rules. ``act_batch`` takes only the game that it learned.
    """

    def __init__(self, network: Network, *, sample: bool = False, seed: int | None = None) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network = network
        self.sha256 = network.sha256
        self.trained_rules = network.encoding.rules
        self._met: set[Rules] = set()

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        observations, masks = as_batch(observations, masks)
        encoding = menu_like(self.encoding, observations.shape[1], masks.shape[1])
        return checked_batch(encoding, observations, masks)

    def _scores(self, menus: MenuRows) -> Array:
        layout = self.encoding.layout
        summaries = _with_width(menus.summaries, layout.parts("summary").size)
        rows = _with_width(menus.rows, layout.parts("rows").size)
        return self.network.scores(summaries, rows, menus.games)

    def _encoding_for(self, rules: Rules) -> Encoding:
        if rules not in self._met:
            self._met.add(rules)
            _warn_of_other_rules(self.encoding.rules, rules)
        return super()._encoding_for(rules)


class WholeNetworkAgent(ObservingAgent):
    """Plays ``cards``, ``deals`` or a user's network, under rules that give it its layout."""

    def __init__(
        self, network: WholeNetwork, *, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network = network
        self.sha256 = network.sha256
        self.trained_rules = network.encoding.rules
        self._encodings: dict[Rules, Encoding] = {}

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        return checked_batch(self.encoding, observations, masks)

    def _weights(self, observations: Array, masks: Array) -> Array:
        legal = masks != 0
        weights: Array = legal.astype(np.float32)
        free = np.flatnonzero(legal.sum(axis=1) > 1)  # a forced move needs no score
        if len(free):
            legal = legal[free]
            scores = self.network._action_scores(observations[free], legal.astype(np.int8))
            finite(scores[legal])
            weights[free] = odds_of(np.where(legal, scores, -np.inf))
        return weights

    def _encoding_for(self, rules: Rules) -> Encoding:
        encoding = self._encodings.get(rules)
        if encoding is None:
            encoding = super()._encoding_for(rules)
            if dict(encoding.layout) != dict(self.encoding.layout):
                raise CasinoError(
                    f"this network was trained on {self.encoding.rules}, and cannot read the"
                    f" observations of {rules}"
                )
            self._encodings[rules] = encoding
            _warn_of_other_rules(self.encoding.rules, rules)
        return encoding


def agent_of(
    network: StoredNetwork, *, sample: bool | None = None, seed: int | None = None
) -> NetworkAgent | WholeNetworkAgent:
    """The agent of any network. By default it draws its moves only if it was trained to."""
    sample = bool(network.about.get("sample")) if sample is None else sample
    if isinstance(network, Network):
        return NetworkAgent(network, sample=sample, seed=seed)
    assert isinstance(network, WholeNetwork)
    return WholeNetworkAgent(network, sample=sample, seed=seed)
