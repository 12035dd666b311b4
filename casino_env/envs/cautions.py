"""Warnings for uses of an environment that run, but do not do what the user meant."""

import inspect
import sys
import warnings
from collections.abc import Collection, Iterator
from typing import Any

from casino_env._support.checks import shown
from casino_env.errors import CasinoError

__all__: list[str] = []

_API_TESTS_OPTION = "options"  # PettingZoo's api_test passes it to every environment


def warn_of_forfeit(depth: int) -> None:
    """Tell the user, whose code is ``depth`` calls up, that an illegal action ended an episode."""
    advice = 'Choose among the legal actions, or pass illegal="raise" to stop here.'
    if "stable_baselines3" in sys.modules:
        advice += (
            " In Stable-Baselines3, only sb3-contrib's MaskablePPO, MaskableEvalCallback and"
            " evaluate_policy read the mask; the plain EvalCallback does not."
        )
    warnings.warn(
        f"An action outside the mask forfeits the episode. {advice}", stacklevel=depth + 2
    )


def reset_options(options: object, known: Collection[str]) -> dict[str, Any]:
    """A reset's options. Wrappers pass on their own, so an unknown one only gets a warning."""
    if options is None:
        return {}
    if not isinstance(options, dict):
        raise CasinoError(f"options must be a dict, not {shown(options)}")
    for name in options:
        if name not in known and name != _API_TESTS_OPTION:
            warnings.warn(
                f"the reset option {shown(name)} does nothing here:"
                f" this environment knows {', '.join(map(repr, known))}",
                stacklevel=3,
            )
    return options


def resetters() -> Iterator[Any]:
    """The Stable-Baselines3 wrappers and model through which the running ``reset`` was called.

    They never tell an environment about themselves, so they are found on the call stack.
    """
    frame = inspect.currentframe() if "stable_baselines3" in sys.modules else None
    while frame is not None:
        if frame.f_code.co_name in ("reset", "_setup_learn") and "self" in frame.f_locals:
            yield frame.f_locals["self"]
        frame = frame.f_back


def warn_if_normalised_into_integers() -> None:
    """Call it in ``reset``. ``VecNormalize`` keeps the space that it wraps, integers and all."""
    for wrapper in resetters():
        if getattr(wrapper, "__dict__", {}).get("norm_obs"):
            space, keys = wrapper.observation_space, wrapper.norm_obs_keys
            if any(
                part.dtype.kind != "f" for part in ([space[k] for k in keys] if keys else [space])
            ):
                warnings.warn(
                    "VecNormalize keeps the int8 observation space, so Stable-Baselines3 cuts the"
                    " normalised values to integers when it learns. Make the environment with"
                    ' dtype="float32", and leave any mask out of norm_obs_keys.',
                    stacklevel=1,
                )
