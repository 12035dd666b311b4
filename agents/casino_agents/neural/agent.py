"""The agent that plays a trained network."""

import warnings

from casino_agents._rows import RowScoringAgent
from casino_agents.neural.network import Network
from casino_env import Encoding, Rules
from casino_env._support.arrays import Array

__all__: list[str] = []


class NetworkAgent(RowScoringAgent):
    """Plays a network's likeliest move, or with ``sample`` draws one. Any rules will do."""

    def __init__(self, network: Network, *, sample: bool = False, seed: int | None = None) -> None:
        super().__init__(network.encoding, sample=sample, seed=seed)
        self.network, self.sha256 = network, network.sha256
        self._met: set[Rules] = set()

    def _scores(self, summaries: Array, rows: Array, games: Array) -> Array:
        return self.network.scores(summaries, rows, games)

    def _encoding_for(self, rules: Rules) -> Encoding:
        if rules not in self._met:
            self._met.add(rules)
            # An episode of one round is not another game.
            trained, played = (
                each.replace(rounds=Rules.preset(each.to_dict()["preset"]).rounds)
                for each in (self.encoding.rules, rules)
            )
            if trained != played:
                warnings.warn(f"this network was trained on {trained}, not {played}", stacklevel=1)
        return super()._encoding_for(rules)
