"""What a model observes: which of our encodings, and whether normalised."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from casino_env import CasinoError, Encoding, Rules
from casino_env.cards import DECK

RESHAPED = (
    "a wrapper that stacks, flattens, reshapes or adds to observations would explain that."
    " Train without it"
)


def encodings_of(rules: Rules, action_count: int, version: int = 0) -> Iterator[Encoding]:
    """The encodings of some rules that have so many actions."""
    for layout, history in itertools.product(("own", "family"), (None, "deal", "round")):
        shared: dict[str, Any] = {"version": version, "history": history, "layout": layout}
        if (steps := Encoding(rules, **shared)).action_count == action_count:
            yield steps
        for lookahead in (True, False):
            with contextlib.suppress(CasinoError):  # no menu may be of that size
                yield Encoding(rules, "menu", menu_size=action_count, lookahead=lookahead, **shared)


@functools.cache
def encodings_like(shape: tuple[int, ...] | None, action_count: int) -> list[Encoding]:
    """An encoding for each kind of game whose observations and actions are of these sizes."""
    seatings = [
        {"players": 2},
        {"players": 3},
        *({"players": 4, "teams": t} for t in (True, False)),
    ]
    return [
        encoding
        for preset in ("finnish", "classic", "scopa", "pasur", "royal")  # one of each layout
        for seating in seatings
        for encoding in encodings_of(Rules.preset(preset, hand_size=1, **seating), action_count)
        if _may_have(encoding, shape)
    ]


def _may_have(encoding: Encoding, shape: tuple[int, ...] | None) -> bool:
    """Whether its observations have a shape, under some size of hand and of deck."""
    if encoding.history is None or encoding.is_family or shape is None or len(shape) != 1:
        return (encoding.layout.size,) == shape
    moves, width = encoding.layout.field("history").shape
    rows, rest = divmod(shape[0] - encoding.layout.size + moves * width, width)
    return 0 < rows <= len(DECK) and not rest


def action_count(space: Any) -> int:
    """How many actions a space has, if it is a space of ours."""
    if not isinstance(space, spaces.Discrete):
        raise CasinoError(f"Casino's actions are Discrete, but the model's are {space}")
    return int(space.n)


def are_normalised(observations: Any) -> bool:
    """Whether an array, or a dict of them, holds other values than our flags and counts."""
    if isinstance(observations, dict):
        return any(map(are_normalised, observations.values()))
    return bool(np.any((observations % 1 != 0) | (observations < 0)))


def learned_normalised(model: Mapping[str, Any], normaliser: VecNormalize | None) -> bool | None:
    """Whether a model, given by its attributes, learned from normalised observations.

    It is ``None`` if nothing shows that, as before any training.
    """
    if model.get("_last_obs") is not None:
        return are_normalised(model["_last_obs"])
    # Loading a model into an environment drops its last observations.
    if "casino_normalised" in model:
        return bool(model["casino_normalised"])
    # A model of an earlier release, or of a SubprocVecEnv, still has their originals.
    # Only an off-policy model, which has a replay buffer, keeps those without a VecNormalize.
    if model.get("_last_original_obs") is None or "buffer_size" in model:
        return None
    return normaliser is None or bool(normaliser.norm_obs)
