"""The base of agents that score each row of the menu."""

import functools
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_env import CasinoError, Encoding, Move, Rules, View
from casino_env._support.arrays import Array
from casino_env.encoding import Layout

# Rounding differs with a row's place in its batch, and must not decide between equal moves.
_TIED = 1e-4


def odds_of(logits: Array) -> Array:
    """Each action's odds against the likeliest in its game."""
    return _odds_against(logits, logits.max(axis=1, keepdims=True))


def _odds_against(logits: Array, best: Array) -> Array:
    gaps = logits - best
    return np.where(gaps > -_TIED, 1, np.exp(gaps))


class MenuRows(NamedTuple):
    """The ends of some observations. Under rules with a primiera, summaries and rows are longer."""

    summaries: Array
    rows: Array
    """The legal ones."""
    games: Array
    """Which summary goes with each row."""
    game: dict[str, int]
    """The observations' field of that name, or nothing if they have none."""


@functools.cache
def menu_layout(lookahead: bool, primiera: bool) -> Layout:
    """A layout whose summary and rows are those of any rules with a primiera, or without."""
    return Encoding(Rules(primiera_points=int(primiera)), "menu", lookahead=lookahead).layout


def game_shown(observations: Array) -> dict[str, int]:
    """The field ``game`` of a batch. It comes first, and no other field begins with more than 1."""
    if observations.ndim != 2 or not observations.size or observations[0, 0] <= 1:
        return {}
    return dict(zip(menu_layout(True, True).parts("game"), observations[0].tolist(), strict=False))


class RowScoringAgent(ObservingAgent):
    """It reads the summary and the rows, which end the observation under any rules."""

    @abstractmethod
    def _scores(self, menus: MenuRows) -> Array:
        """The logit of each legal row."""

    def _weights(self, observations: Array, masks: Array) -> Array:
        game, menu_size = game_shown(observations), masks.shape[-1]
        layout = menu_layout(self.encoding.lookahead, bool(game.get("primiera_points")))
        summary_size, row_size = layout.parts("summary").size, layout.parts("rows").size
        start = observations.shape[-1] - menu_size * row_size
        if observations.ndim != 2 or masks.ndim != 2 or start < summary_size:
            raise CasinoError(
                f"this agent acts on batches in the menu encoding with lookahead="
                f"{self.encoding.lookahead}, not on shapes {observations.shape} and {masks.shape}"
            )
        legal = masks != 0
        games, places = np.divmod(np.flatnonzero(legal), menu_size)
        choices = np.bincount(games, minlength=len(masks))
        games, places = games[is_free := choices[games] > 1], places[is_free]
        rows = observations[:, start:].reshape(len(masks), menu_size, row_size)[games, places]
        summaries = observations[:, start - summary_size : start]
        logits = self._scores(MenuRows(summaries, rows, games, game)).astype(np.float32)
        best = np.full(len(masks), -np.inf, np.float32)
        odds: Array = legal.astype(np.float32)
        np.maximum.at(best, games, logits)
        odds[games, places], odds[choices == 0] = _odds_against(logits, best[games]), 1
        return odds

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
