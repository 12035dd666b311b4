"""The base of agents that score each row of the menu."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_env import CasinoError, Encoding, Move, Rules, View
from casino_env._support.arrays import Array

# Rounding differs with a row's place in its batch, and must not decide between equal moves.
_TIED = 1e-4


class RowScoringAgent(ObservingAgent):
    """It reads only the summary and the rows, which end the observation under any rules."""

    def __init__(
        self, encoding: Encoding, *, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(encoding, sample=sample, seed=seed)
        self._summary, self._row = encoding.layout.parts("summary"), encoding.layout.parts("rows")

    @abstractmethod
    def _scores(self, summaries: Array, rows: Array, games: Array) -> Array:
        """The logit of each legal row. ``games`` says which summary goes with each."""

    def _weights(self, observations: Array, masks: Array) -> Array:
        menu_size = masks.shape[-1]
        start = observations.shape[-1] - menu_size * self._row.size
        if observations.ndim != 2 or masks.ndim != 2 or start < self._summary.size:
            raise CasinoError(
                f"this agent acts on batches in the menu encoding with lookahead="
                f"{self.encoding.lookahead}, not on shapes {observations.shape} and {masks.shape}"
            )
        games, places = np.nonzero(masks)
        rows = observations[:, start:].reshape(len(masks), menu_size, -1)[games, places]
        logits = np.full((len(masks), menu_size), -1e30, np.float32)
        summaries = observations[:, start - self._summary.size : start]
        logits[games, places] = self._scores(summaries, rows, games)
        logits -= logits.max(axis=1, keepdims=True)
        return np.where(logits > -_TIED, 1, np.exp(logits))

    def _menu_odds(self, view: View) -> tuple[tuple[Move, ...], Array]:
        """The moves on a view's menu, and the odds of each against the likeliest."""
        encoding = self._encoding_for(view.rules)
        (observation, mask), menu = encoding.observe(view), encoding.menu(view)
        return menu, self._weights(observation[None], mask[None])[0, : len(menu)]

    def _encoding_for(self, rules: Rules) -> Encoding:
        least = 3 * rules.hand_size  # a trail, a capture and a build for each card
        if least > self.encoding.menu_size and rules != self.encoding.rules:
            return replace(self.encoding, rules=rules, menu_size=least)
        return super()._encoding_for(rules)
