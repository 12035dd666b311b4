"""Finding the summary and the rows, which end an observation of the ``menu`` under any rules."""

import functools
from typing import Any

import numpy as np

from casino_env import CasinoError, Encoding, Rules
from casino_env.encoding import Layout
from casino_env.support.checks import Array


@functools.cache
def menu_layout(lookahead: bool, primiera: bool) -> Layout:
    """A layout whose summary and rows are those of any rules with a primiera, or without."""
    return Encoding(Rules(primiera_points=int(primiera)), "menu", lookahead=lookahead).layout


GAME = menu_layout(lookahead=True, primiera=True).parts("game")


def game_shown(observations: Array) -> dict[str, int]:
    """The field ``game`` of a batch, if it has one: only then does it begin with more than 1."""
    if not observations.size or observations[0, 0] <= 1:
        return {}
    return dict(zip(GAME, observations[0, : GAME.size].tolist(), strict=True))


def summaries_and_rows(observations: Any, menu_size: int, like: Layout) -> tuple[Any, Any]:
    """Games × a summary's values, and games × actions × a row's values: arrays, or tensors."""
    summary_size = like.parts("summary").size
    row_size = like.parts("rows").size
    start = -menu_size * row_size
    if observations.shape[1] + start < summary_size:
        raise CasinoError('these observations are too short to be of actions="menu"')
    rows = observations[:, start:].reshape(-1, menu_size, row_size)
    return observations[:, start - summary_size : start], rows


def legal_rows(rows: Any, legal: Any) -> Any:
    """``rows[legal]``. numpy is twice as quick at that if it takes each row for a single item."""
    if not (isinstance(rows, np.ndarray) and rows.strides[-1] == rows.itemsize):
        return rows[legal]
    size = rows.shape[-1]
    items = rows.view(np.dtype((np.void, size * rows.itemsize)))[:, :, 0]
    return items[legal].view(rows.dtype).reshape(-1, size)


@functools.lru_cache(maxsize=256)
def with_room_for(rules: Rules, encoding: Encoding) -> Encoding:
    """An encoding for other rules, with a longer menu if their hands need that."""
    least = 3 * rules.hand_size  # a trail, a capture and a build for each card
    if least > encoding.menu_size and rules != encoding.rules:
        return encoding.replace(rules=rules, menu_size=least)
    return encoding.with_rules(rules)
