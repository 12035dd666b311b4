"""The agents that play trained networks."""

import warnings

import numpy as np

from casino_agents._rows import MenuRows, RowScoringAgent, odds_of
from casino_agents.agent import ObservingAgent
from casino_agents.neural.network import Network
from casino_agents.neural.stored import StoredNetwork, WholeNetwork
from casino_env import CasinoError, Encoding, Rules
from casino_env._support.arrays import Array

__all__: list[str] = []


def _warn_of_other_rules(trained: Rules, played: Rules) -> None:
    # An episode of one round is not another game.
    trained, played = (
        each.replace(rounds=Rules.preset(each.to_dict()["preset"]).rounds)
        for each in (trained, played)
    )
    if trained != played:
        warnings.warn(f"this network was trained on {trained}, not {played}", stacklevel=1)


def _with_width(inputs: Array, width: int) -> Array:
    """Without the primiera's part at the end, or with zeros for it, as a network was trained."""
    lacking = width - inputs.shape[1]
    return np.pad(inputs, ((0, 0), (0, lacking))) if lacking > 0 else inputs[:, :width]


class NetworkAgent(RowScoringAgent):
    """Plays a network's likeliest move, or with ``sample`` draws one. Any rules will do."""

    def __init__(self, network: Network, *, sample: bool = False, seed: int | None = None) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network = network
        self.sha256 = network.sha256
        self.trained_rules = network.encoding.rules
        self._met: set[Rules] = set()

    def _scores(self, menus: MenuRows) -> Array:
        summary, row = (self.encoding.layout.parts(name).size for name in ("summary", "rows"))
        summaries, rows = _with_width(menus.summaries, summary), _with_width(menus.rows, row)
        return self.network.scores(summaries, rows, menus.games)

    def _encoding_for(self, rules: Rules) -> Encoding:
        if rules not in self._met:
            self._met.add(rules)
            _warn_of_other_rules(self.encoding.rules, rules)
        return super()._encoding_for(rules)


class WholeNetworkAgent(ObservingAgent):
    """The same for ``cards`` or a user's network. It plays rules that look alike to it."""

    def __init__(
        self, network: WholeNetwork, *, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network = network
        self.sha256 = network.sha256
        self.trained_rules = network.encoding.rules
        self._encodings: dict[Rules, Encoding] = {}

    def _weights(self, observations: Array, masks: Array) -> Array:
        sizes = self.encoding.layout.size, self.encoding.action_count
        if (*observations.shape[1:], *masks.shape[1:]) != sizes:
            raise CasinoError(
                f"this agent acts on batches of {sizes[0]} values and {sizes[1]} actions,"
                f" not on shapes {observations.shape} and {masks.shape}"
            )
        weights = masks.astype(np.float32)
        if len(free := np.flatnonzero(masks.sum(axis=1) > 1)):
            masks = masks[free].astype(np.int8)
            scores = self.network.action_scores(np.asarray(observations[free], np.int8), masks)
            weights[free] = odds_of(np.where(masks != 0, scores, -np.inf))
        return weights

    def _encoding_for(self, rules: Rules) -> Encoding:
        if (encoding := self._encodings.get(rules)) is None:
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
