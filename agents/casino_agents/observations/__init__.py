"""Checking a batch of observations that comes without its rules, before an agent reads it."""

import functools
from typing import Any

import numpy as np

from casino_agents.observations.kernels import (
    FIELDS,
    OTHER_COUNTS,
    OTHER_FIELD,
    SAMPLED_GAMES,
    find_fault,
)
from casino_env import CasinoError, Encoding
from casino_env.cards import DECK
from casino_env.engine.encoding.fields import MAX_COUNT
from casino_env.engine.game.rule_table import hand_kinds
from casino_env.support.checks import Array, cause


def as_batch(observations: Any, masks: Any) -> tuple[Array, Array]:
    """Two arrays of numbers with a row for each game: games × values, and games × actions."""
    try:
        observations = np.asarray(observations)
        masks = np.asarray(masks)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CasinoError(f"observations and masks must be arrays: {cause(error)}") from error
    if observations.dtype.kind not in "biuf" or masks.dtype.kind not in "biuf":
        raise CasinoError(
            f"observations and masks must be numbers, not {observations.dtype} and {masks.dtype}"
        )
    if observations.ndim != 2 or masks.ndim != 2 or len(observations) != len(masks):
        raise CasinoError(
            "observations and masks must each have one row for each game, not shapes"
            f" {observations.shape} and {masks.shape}"
        )
    return observations, masks


def as_counts(observations: Array) -> Array:
    """Observations as ``int8``, which must change none of their values."""
    if observations.dtype == np.int8:
        return observations
    with np.errstate(invalid="ignore"):
        counts = observations.astype(np.int8)
    if (counts != observations).any() or (counts < 0).any():
        raise CasinoError(
            f"observations are whole numbers from 0 to {MAX_COUNT}, unlike these: give them as the"
            " environment did, without normalising them"
        )
    return counts


def checked_batch(encoding: Encoding, observations: Any, masks: Any) -> tuple[Array, Array]:
    """A batch, with ``int8`` observations. One of another layout or game is refused."""
    observations, masks = as_batch(observations, masks)
    observations = as_counts(observations)
    if reason := mismatch(encoding, observations, masks):
        raise not_readable(f"a network trained on {encoding.rules}", reason)
    return observations, masks


def not_readable(reader: str, reason: str) -> CasinoError:
    """The refusal of a batch, with the ways to play that know the rules."""
    return CasinoError(
        f"{reader} cannot read these observations: {reason}. Give choose() a view, or give the"
        " agent to States.play or to an environment, which know the rules"
    )


def mismatch(encoding: Encoding, observations: Array, masks: Array) -> str | None:
    """Why a batch of ``int8`` observations is not in an encoding, if anything in it shows that."""
    return checker_of(encoding).mismatch(observations, masks)


class Checker:
    """``mismatch`` for one encoding, with all that it needs looked up once."""

    def __init__(self, encoding: Encoding) -> None:
        layout = encoding.layout
        rules = encoding.rules
        self._encoding = encoding
        self._sizes = layout.size, encoding.action_count
        starts = [layout[name].start if name in layout else -1 for name in FIELDS]
        game_field = encoding._specs["game"][0] if "game" in layout else []
        tallies = [(1, card.suit == rules.majority_suit, rules.card_points[card]) for card in DECK]
        self._tables = (
            np.array(starts, np.int64),
            np.array(game_field, np.int8),
            layout.field("piles").shape[0],
            np.array(tallies, np.int16).T.copy(),
            np.array(hand_kinds(rules), np.int8),
        )

    def mismatch(self, observations: Array, masks: Array) -> str | None:
        encoding = self._encoding
        if (observations.shape[1], masks.shape[1]) != self._sizes:
            return (
                f"they have {observations.shape[1]} values and {masks.shape[1]} actions, but its"
                f" encoding ({described(encoding)}) has {self._sizes[0]} and {self._sizes[1]}"
            )
        if encoding.is_family:  # which holds any rules, and tells them
            return None
        flags = masks if masks.dtype == np.int8 else (masks != 0).view(np.int8)
        fault = find_fault(observations, flags, *self._tables)
        if fault == OTHER_FIELD:
            return "their field `game` is that of other rules"
        if fault == OTHER_COUNTS:
            return "their cards have other values or points, so they are of another game"
        if encoding.actions == "steps" and not _targets_agree(encoding, observations, masks):
            return f"they are of a game that is not played to {encoding.rules.target}"
        return None


checker_of = functools.lru_cache(maxsize=256)(Checker)


def described(encoding: Encoding) -> str:
    """The arguments of an environment that give an encoding's layout."""
    arguments = [f'actions="{encoding.actions}"']
    if encoding.actions == "menu":
        arguments.append(f"menu_size={encoding.menu_size}, lookahead={encoding.lookahead}")
    if encoding.history:
        arguments.append(f'history="{encoding.history}"')
    if encoding.is_family:
        arguments.append('layout="family"')
    return ", ".join(arguments)


def sampled_turns(observations: Array, masks: Array) -> Array:
    """Some of the observations in which there is an action to take."""
    turns = np.flatnonzero(masks.any(axis=1))
    if len(turns) > SAMPLED_GAMES:
        turns = turns[np.arange(SAMPLED_GAMES) * (len(turns) - 1) // (SAMPLED_GAMES - 1)]
    return np.asarray(observations[turns])


def _targets_agree(encoding: Encoding, observations: Array, masks: Array) -> bool:
    """Whether the points still needed fit these rules. ``steps`` shows no more of its game."""
    sample = sampled_turns(observations, masks)
    totals = encoding.layout.read(sample, "totals").astype(np.int64)
    needed = encoding.layout.read(sample, "needed")
    expected = (encoding.rules.target - totals).clip(0, MAX_COUNT)
    return bool(((needed == expected) | (totals == MAX_COUNT)).all())
