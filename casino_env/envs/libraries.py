"""Noticing which library uses an environment, and telling Stable-Baselines3 what it trains on."""

import inspect
import sys
from collections.abc import Collection, Iterator
from types import FrameType
from typing import Any

from casino_env.errors import CasinoError


def running_calls(functions: Collection[str]) -> Iterator[FrameType]:
    """The calls of functions of these names that have led to this one, the innermost first.

    Libraries tell an environment neither what wraps it nor who steps it, so only the stack shows.
    """
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name in functions:
            yield frame
        frame = frame.f_back


def callers(*methods: str) -> list[Any]:
    """The objects whose methods of these names have led to this call, the innermost first."""
    return [frame.f_locals.get("self") for frame in running_calls(methods)]


def meet_stable_baselines() -> None:
    """Call it in ``reset``, to check the wrappers, and to tell a model what it trains on."""
    if "stable_baselines3" not in sys.modules:
        return
    for wrapper in callers("reset"):
        if getattr(wrapper, "__dict__", {}).get("norm_obs"):
            _refuse_integers(wrapper)
    for model in callers("_setup_learn"):
        # A loaded model keeps the space that it was saved with, which names its earlier rules.
        if model.observation_space == model.env.observation_space:
            model.observation_space = model.env.observation_space
        # It is saved with the model, unlike its VecNormalize.
        model.casino_normalised = getattr(model.get_vec_normalize_env(), "norm_obs", False)


class RulesStamp:
    """Shows whether the ``casino_rules`` of a saved model's space are those it trained on last.

    A loaded model keeps its old space, and in a ``SubprocVecEnv`` no environment can replace that.
    So the stamp is saved as a number: the ``start_time`` of the model's last training if the model
    has its environment's own space, and else -1. Further training changes ``start_time`` alone.
    """

    def __deepcopy__(self, memo: object) -> "RulesStamp":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        for caller in callers("save"):
            model = getattr(caller, "__dict__", {})
            if "start_time" in model and model.get("env") is not None:
                is_current = model["observation_space"] is model["env"].observation_space
                return int, (model["start_time"] if is_current else -1,)
        if any(running_calls({"_worker"})):  # a SubprocVecEnv is sending the space to its model
            return RulesStamp, ()
        return int, (-1,)


def _refuse_integers(normaliser: Any) -> None:
    """``VecNormalize`` keeps the space that it wraps, and buffers take their dtype from that."""
    space = normaliser.observation_space
    keys = normaliser.norm_obs_keys
    parts = [space[key] for key in keys] if keys else [space]
    if any(part.dtype.kind != "f" for part in parts):
        raise CasinoError(
            "Stable-Baselines3 would cut the values of VecNormalize to integers: make the"
            ' environment without dtype="int8"'
        )
