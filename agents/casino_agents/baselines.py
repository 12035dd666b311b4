"""``counter``: a baseline that counts cards and looks one move ahead.

The other two, ``random`` and ``greedy``, are compiled into ``casino_env``.
"""

from typing import Any

import numpy as np

from casino_agents.agent import ScoringAgent
from casino_agents.observations import as_batch, as_counts, sampled_turns
from casino_agents.observations.menus import (
    game_shown,
    menu_layout,
    summaries_and_rows,
    with_room_for,
)
from casino_env import CasinoError, Encoding, Rules
from casino_env.support.checks import Array

_TALLY_WORTH = np.array([0.20, 0.15, 1.0], np.float32)  # of a card, a spade and a point
_OBSERVED_WORTH = 0.05

# How much each consideration counts, beside the worth that a move captures.
LOSS = 0.8  # what the next seat can be expected to take, sweeps included
FOLLOW_UP = 0.2  # what the hand could take next turn
SAFE_BUILD = 0.9  # a build, and the card that will take it, as far as no rival can
KEPT = 0.4  # a card kept in the hand may yet be saved
LAST_CAPTURE = 0.8  # the table, to whoever captures late in the final deal

# In the wider family: the share of a majority's points that one more of what it counts is worth.
CARD_SHARE = 0.07
SUIT_SHARE = 0.13
PRIMIERA_SHARE = 0.02
_LAYOUT = menu_layout(lookahead=True, primiera=True)
_SUMMARY = _LAYOUT.parts("summary")
_ROW = _LAYOUT.parts("rows")


def _tally_worth(game: dict[str, int]) -> Array:
    if not game:
        return _TALLY_WORTH
    card = CARD_SHARE * game["most_cards_points"]
    suit = SUIT_SHARE * game["most_spades_points"]
    return np.array([card, suit, 1.0], np.float32)


def _menus(observations: Array, menu_size: int) -> tuple[Array, Array]:
    has_primiera = bool(game_shown(observations).get("primiera_points"))
    return summaries_and_rows(observations, menu_size, menu_layout(True, has_primiera))


def _is_one_games_menu(observations: Array, menu_size: int) -> bool:
    """Whether each summary is where it is sought, and counts the cards of its position."""
    summaries, _ = _menus(observations, menu_size)
    game_size = len(game_shown(observations))
    layout = menu_layout(lookahead=True, primiera=False)
    position = observations[:, game_size:]
    stated = summaries[:, [_SUMMARY["hand_size"].start, _SUMMARY["unseen_tally"].start]]
    counted = [position[:, layout[name]].sum(axis=1) for name in ("hand", "unseen")]
    is_one_game = (observations[:, :game_size] == observations[0, :game_size]).all()
    return bool(is_one_game and np.array_equal(stated.T, counted) and stated[:, 0].all())


class CounterAgent(ScoringAgent):
    """Weighs what each move takes against what the unseen cards could take after it."""

    def __init__(self) -> None:
        super().__init__(Encoding(Rules(), "menu"), seed=0)

    def _sampling(self) -> "CounterAgent":
        return self  # its scores are points, and say nothing of chances

    def _encoding_for(self, rules: Rules) -> Encoding:
        return with_room_for(rules, self.encoding)

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        observations, masks = as_batch(observations, masks)
        observations = as_counts(observations)
        sample = sampled_turns(observations, masks)
        if len(sample) and not _is_one_games_menu(sample, masks.shape[1]):
            raise CasinoError(
                'counter reads observations of one game, with actions="menu", lookahead and the'
                " game's own layout, unlike these"
            )
        return observations, masks

    def _scores(self, observations: Array, legal: Array) -> Array:
        summaries, menus = _menus(observations, legal.shape[1])
        games, actions = np.divmod(np.flatnonzero(legal), legal.shape[1])
        rows = menus[games, actions]
        game = game_shown(observations)
        tally_worth = _tally_worth(game)

        def row(name: str) -> Array:
            return rows[:, _ROW[name].start].astype(np.float32)

        def worth(name: str) -> Array:
            return rows[:, _ROW[name]].astype(np.float32) @ tally_worth

        captures = row("verb")
        cards_left = row("hand_tally")
        final_deal = summaries[games, _SUMMARY["final_deal"].start]
        safety = (1 - row("build_risk") / 100) * (1 - row("raise_risk") / 100)
        builds = worth("own_builds") + tally_worth[0] * (row("own_builds") > 0)
        stays_last = (1 - row("capture_risk") / 100) / (1 + cards_left) ** 2
        # On the final deal, a card that could still capture is a claim on the leftovers too.
        claim = np.maximum(captures * stays_last, 0.25 * (row("own_capturers") > 0))
        scores: Array = (
            captures * worth("tally")
            + row("sweep") * game.get("sweep_points", 1)
            - LOSS * _OBSERVED_WORTH * row("expected_loss")
            + FOLLOW_UP * _OBSERVED_WORTH * row("own_best")
            + SAFE_BUILD * safety * builds
            + KEPT * worth("hand_tally")
            + LAST_CAPTURE * final_deal * claim * 2 * worth("table_tally")
        )
        if stake := game.get("primiera_points"):
            gain, kept, left = (
                rows[:, _ROW[f"primiera_{part}"]].sum(axis=1, dtype=np.float32)
                for part in ("gain", "in_hand", "on_table")
            )
            at_risk = row("capture_risk") / 100 / np.maximum(row("table_tally"), 1)
            scores += PRIMIERA_SHARE * stake * (gain + KEPT * kept - LOSS * at_risk * left)
        return -scores if game.get("lowest_wins") else scores
