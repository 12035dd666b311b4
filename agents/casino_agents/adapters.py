"""Making an agent of a user's plain function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_env import CasinoError, Encoding, Rules
from casino_env._support.arrays import Array
from casino_env._support.checks import flag, integer, shown

__all__: list[str] = []


class FunctionAgent(ObservingAgent):
    """An agent made by :func:`from_function`."""

    def __init__(
        self, function: Callable[..., Any], encoding: Encoding, batched: bool, **options: Any
    ) -> None:
        super().__init__(encoding, **options)
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function, self._batched = function, batched

    def _weights(self, observations: Array, masks: Array) -> Array:
        # The function gets copies, so that it cannot change the masks that judge its answers.
        if self._batched:
            answers = np.asarray(self._function(observations, masks.copy()))
            if answers.shape[:1] != masks.shape[:1]:
                raise CasinoError(f"{len(masks)} answers were due, not shape {answers.shape}")
        else:
            answers = list(map(self._function, observations, masks.copy()))  # type: ignore[assignment]
        weights = np.zeros(masks.shape)
        for game, answer in enumerate(answers):
            try:
                _read_answer(answer, masks[game], weights[game])
            except CasinoError as error:
                error.game = game  # type: ignore[attr-defined]
                raise
        return weights


def _read_answer(answer: Any, mask: Array, weights: Array) -> None:
    if np.ndim(answer) == 0:
        weights[integer("an action", answer, 0, len(mask) - 1)] = 1.0
    else:
        given = np.asarray(answer, np.float64)
        if given.shape != mask.shape or not (given >= 0).all() or not abs(given.sum() - 1) < 1e-3:
            raise CasinoError(
                f"expected an action, or {len(mask)} probabilities that add up to 1,"
                f" not {shown(answer)}"
            )
        weights[:] = given
    if (illegal := weights * (mask == 0)).sum() > 1e-6:
        raise CasinoError(f"action {illegal.argmax()} is outside the mask")
    weights *= mask


def from_function(
    function: Callable[..., Any],
    actions: Any = "steps",
    *,
    batched: bool = False,
    sample: bool = True,
    seed: int | None = None,
    **encoding: Any,
) -> FunctionAgent:
    """An agent from ``function(observation, mask)``, which gives an action or probabilities.

    ``actions``, ``menu_size``, ``lookahead``, ``history`` and ``version`` are as in the environment
    that it was made for. If ``batched``, it is given many of each at once. Probabilities are
    sampled, unless ``sample`` is false.
    """
    if not callable(function):
        raise CasinoError(
            f"expected a function of an observation and a mask, not {shown(function)}"
        )
    chosen = Encoding(Rules(), actions, **encoding)
    return FunctionAgent(function, chosen, flag("batched", batched), sample=sample, seed=seed)
