"""Checking a batch of observations that comes without its rules, before an agent reads it."""

import functools
from typing import Any

import numpy as np

from casino_env import CasinoError, Encoding, Rules
from casino_env.cards import DECK
from casino_env.engine.encoding.fields import MAX_COUNT
from casino_env.engine.game.rule_table import hand_kinds
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array, cause

_RECOUNTED_GAMES = 32  # of a batch, evenly spaced. Recounting all would slow a network down
_TALLY = 3  # cards, cards of the majority suit, and points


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
    """Why a batch is not in an encoding, if anything in it shows that."""
    layout = encoding.layout
    if (observations.shape[1], masks.shape[1]) != (layout.size, encoding.action_count):
        return (
            f"they have {observations.shape[1]} values and {masks.shape[1]} actions, but its"
            f" encoding ({described(encoding)}) has {layout.size} and {encoding.action_count}"
        )
    if "game" in layout:
        games = layout.read(observations, "game")
        is_other = (games != encoding._specs["game"]).any(axis=1)
        if masks[is_other].any():
            return "their field `game` is that of other rules"
    sample = sampled_turns(observations, masks)
    if encoding.actions == "menu":
        if not _summaries_agree(encoding, sample):
            return "their cards have other values or points, so they are of another game"
    elif not _targets_agree(encoding, sample):
        return f"they are of a game that is not played to {encoding.rules.target}"
    return None


def described(encoding: Encoding) -> str:
    """The arguments of an environment that give an encoding's layout."""
    arguments = [f'actions="{encoding.actions}"']
    if encoding.actions == "menu":
        arguments.append(f"menu_size={encoding.menu_size}, lookahead={encoding.lookahead}")
    if encoding.history:
        arguments.append(f'history="{encoding.history}"')
    return ", ".join(arguments)


def sampled_turns(observations: Array, masks: Array) -> Array:
    """Some of the observations in which there is an action to take."""
    turns = np.flatnonzero(masks.any(axis=1))
    if len(turns) > _RECOUNTED_GAMES:
        turns = turns[np.arange(_RECOUNTED_GAMES) * (len(turns) - 1) // (_RECOUNTED_GAMES - 1)]
    return np.asarray(observations[turns])


def _summaries_agree(encoding: Encoding, observations: Array) -> bool:
    """Whether the summaries count the cards as these rules do.

    That tells ``spade`` from ``classic``, though they have one layout and no field ``game``.
    """
    layout = encoding.layout
    worth = _card_counts(encoding.rules)
    unseen = layout.read(observations, "unseen") @ worth
    piles = layout.read(observations, "piles") @ worth[:, :_TALLY]
    recounted = {
        "unseen_tally": unseen[:, :_TALLY],
        "unseen_kinds": unseen[:, _TALLY:],
        "own_tally": piles[:, 0],
        "rival_tally": piles[:, 1:].max(axis=1),
    }
    summaries = layout.read(observations, "summary")
    parts = layout.parts("summary")
    stated = np.hstack([summaries[:, parts[name]] for name in recounted])
    return np.array_equal(stated, np.minimum(np.hstack(list(recounted.values())), MAX_COUNT))


@functools.lru_cache(maxsize=64)
def _card_counts(rules: Rules) -> Array:
    """Cards × counts: what each card adds to a tally, then a flag for each hand value."""
    tallies = [(1, card.suit == rules.majority_suit, rules.card_points[card]) for card in DECK]
    by_value = np.array(hand_kinds(rules))[:, None] == np.arange(1, MAX_VALUE + 1)
    return np.hstack([tallies, by_value]).astype(np.float32)


def _targets_agree(encoding: Encoding, observations: Array) -> bool:
    """Whether the points still needed fit these rules. ``steps`` shows no more of its game."""
    totals = encoding.layout.read(observations, "totals").astype(np.int64)
    needed = encoding.layout.read(observations, "needed")
    expected = (encoding.rules.target - totals).clip(0, MAX_COUNT)
    return bool(((needed == expected) | (totals == MAX_COUNT)).all())
