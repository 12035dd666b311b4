"""What an agent is, and the bases of those that act on observations or score a menu's rows."""

import functools
from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from casino_agents.observations import as_batch, as_counts, sampled_turns
from casino_env import CasinoError, Encoding, Move, Rules, View
from casino_env.encoding import Layout
from casino_env.players.agents import ActingAgent, generator
from casino_env.players.views import Views, moves_by_actions
from casino_env.support.checks import Array, flag

# Rounding differs with a row's place in its batch, and must not decide between equal moves.
_TIED = 1e-4


@runtime_checkable
class Agent(Protocol):
    """Anything with ``choose``. docs/agents.md lists the optional methods."""

    def choose(self, view: View) -> Move | str:
        """The move to make, in a view of the seat to move."""


def finite(scores: Array) -> Array:
    """A network's scores. With a NaN among them, the first action would pass for its choice."""
    if not np.isfinite(scores).all():
        raise CasinoError(
            "the network scores a legal action as NaN or infinite, so it has no move to make:"
            " its training may have diverged, or it divides by an input that is 0"
        )
    return scores


class ObservingAgent(ActingAgent):
    """An agent that weighs the actions of an encoding, and takes the likeliest or samples one."""

    trained_rules: Rules | None = None
    """The game that it learned, if it learned one."""

    def __init__(
        self, encoding: Encoding, *, sample: bool = False, seed: int | None = None
    ) -> None:
        self.encoding = encoding
        self._sample = flag("sample", sample)
        self.reseed(seed)

    @property
    def remembers(self) -> str:
        """How far back its play depends on the moves made: the ``deal`` or the ``round``."""
        return self.encoding.history or "deal"

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def act_batch(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each observation and mask of a batch in this agent's ``encoding``."""
        return self._act(*self._checked(observations, masks))

    @abstractmethod
    def _weights(self, observations: Array, masks: Array) -> Array:
        """Games × actions: 0 for a masked action, and not 0 for all."""

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        """A user's batch as ``_weights`` takes it. One that it would misread is refused."""
        return as_batch(observations, masks)

    def _act(self, observations: Array, masks: Array) -> NDArray[np.int64]:
        """``act_batch`` for a batch that was made in ``_encoding_for`` some rules."""
        weights = self._weights(observations, masks)
        if np.isnan(weights).any():
            finite(weights[masks != 0])
        if self._sample:  # the first of a race of exponential clocks is a sample
            weights = weights / self._rng.standard_exponential(weights.shape)
        return np.asarray(weights.argmax(axis=1), np.int64)

    def _odds(self, observations: Array, masks: Array) -> Array:
        weights = finite(self._weights(observations, masks)).astype(np.float64)
        if self._sample:
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))
        return np.asarray(np.arange(weights.shape[1]) == weights.argmax(axis=1)[:, None])

    def _choose_all(self, views: Views) -> Array:
        is_overridden = type(self).act_batch is not ObservingAgent.act_batch
        act = self.act_batch if is_overridden else self._act
        encoding = self._encoding_for(views.rules)
        return moves_by_actions(encoding, views, lambda seen, masks, _: act(seen, masks))

    def _encoding_for(self, rules: Rules) -> Encoding:
        return self.encoding.with_rules(rules)


def odds_of(logits: Array) -> Array:
    """Each action's odds against the likeliest in its game."""
    return _odds_against(logits, logits.max(axis=1, keepdims=True))


def _odds_against(logits: Array, best: Array) -> Array:
    gaps = logits - best
    return np.where(gaps > -_TIED, 1, np.exp(gaps))


class MenuRows(NamedTuple):
    """What a batch shows of its menus. With a primiera, summaries and rows are longer."""

    summaries: Array
    """Games × a summary's values."""
    rows: Array
    """The legal actions of all games × a row's values."""
    games: Array
    """Which summary goes with each row."""
    game: dict[str, int]
    """The observations' field of that name, or nothing if they have none."""


@functools.cache
def menu_layout(lookahead: bool, primiera: bool) -> Layout:
    """A layout whose summary and rows are those of any rules with a primiera, or without."""
    return Encoding(Rules(primiera_points=int(primiera)), "menu", lookahead=lookahead).layout


def game_shown(observations: Array) -> dict[str, int]:
    """The field ``game`` of a batch, if it has one: only then does it begin with more than 1."""
    if not observations.size or observations[0, 0] <= 1:
        return {}
    return dict(zip(menu_layout(True, True).parts("game"), observations[0].tolist(), strict=False))


class RowScoringAgent(ObservingAgent):
    """It reads the summary and the rows, which end the observation under any rules."""

    @abstractmethod
    def _scores(self, menus: MenuRows) -> Array:
        """The logit of each legal row."""

    def _summaries_and_rows(self, observations: Array, menu_size: int) -> tuple[Array, Array]:
        """Games × a summary's values, and games × actions × a row's values."""
        has_primiera = bool(game_shown(observations).get("primiera_points"))
        layout = menu_layout(self.encoding.lookahead, has_primiera)
        summary_size = layout.parts("summary").size
        row_size = layout.parts("rows").size
        start = observations.shape[1] - menu_size * row_size
        if start < summary_size:
            raise self._not_a_menu()
        rows = observations[:, start:].reshape(len(observations), menu_size, row_size)
        return observations[:, start - summary_size : start], rows

    def _not_a_menu(self) -> CasinoError:
        return CasinoError(
            'this agent reads observations of one game, with actions="menu" and'
            f" lookahead={self.encoding.lookahead}, unlike these"
        )

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        """Any rules will do, but the summary must be where it is sought, and fit the position."""
        observations, masks = as_batch(observations, masks)
        observations = as_counts(observations)
        sample = sampled_turns(observations, masks)
        if not len(sample):
            return observations, masks
        summaries, _ = self._summaries_and_rows(sample, masks.shape[1])
        game_size = len(game_shown(sample))
        layout = menu_layout(self.encoding.lookahead, primiera=False)
        position = sample[:, game_size:]
        parts = layout.parts("summary")
        stated = summaries[:, [parts["hand_size"].start, parts["unseen_tally"].start]]
        counted = [position[:, layout[name]].sum(axis=1) for name in ("hand", "unseen")]
        is_one_game = (sample[:, :game_size] == sample[0, :game_size]).all()
        if not (is_one_game and np.array_equal(stated.T, counted) and stated[:, 0].all()):
            raise self._not_a_menu()
        return observations, masks

    def _weights(self, observations: Array, masks: Array) -> Array:
        legal = masks != 0
        odds: Array = legal.astype(np.float32)
        games, places = np.divmod(np.flatnonzero(legal), masks.shape[1])
        choices = np.bincount(games, minlength=len(masks))
        odds[choices == 0] = 1
        is_free = choices[games] > 1  # a forced move needs no score
        games = games[is_free]
        places = places[is_free]
        if not len(games):
            return odds
        summaries, rows = self._summaries_and_rows(observations, masks.shape[1])
        menus = MenuRows(summaries, rows[games, places], games, game_shown(observations))
        logits = self._scores(menus).astype(np.float32)
        best = np.full(len(masks), -np.inf, np.float32)
        np.maximum.at(best, games, logits)
        odds[games, places] = _odds_against(logits, best[games])
        return odds

    def _menu_odds(self, view: View) -> tuple[tuple[Move, ...], Array]:
        """The moves on a view's menu, and the odds of each against the likeliest."""
        encoding = self._encoding_for(view.rules)
        observation, mask = encoding.observe(view)
        menu = encoding.menu(view)
        return menu, self._weights(observation[None], mask[None])[0, : len(menu)]

    def _encoding_for(self, rules: Rules) -> Encoding:
        least = 3 * rules.hand_size  # a trail, a capture and a build for each card
        if least > self.encoding.menu_size and rules != self.encoding.rules:
            return replace(self.encoding, rules=rules, menu_size=least)
        return super()._encoding_for(rules)
