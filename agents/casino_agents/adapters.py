"""Making an agent of a user's plain function."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_agents.observations import as_batch, checked_batch, described
from casino_env import PRESETS, CasinoError, Encoding, Rules
from casino_env.rules.rules import check_rules
from casino_env.support.checks import Array, flag, integer, shown


class FunctionAgent(ObservingAgent):
    """An agent made by :func:`from_function`."""

    def __init__(
        self, function: Callable[..., Any], encoding: Encoding, batched: bool, **options: Any
    ) -> None:
        super().__init__(encoding, **options)
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function
        self._batched = batched

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        observations, masks = as_batch(observations, masks)
        if self.trained_rules is not None:
            checked_batch(self.encoding, observations, masks)
        elif (observations.shape[1], masks.shape[1]) not in _sizes_in_presets(self.encoding):
            raise CasinoError(
                f"{self.name} reads {described(self.encoding)}, and no preset gives that"
                f" {observations.shape[1]} values and {masks.shape[1]} actions. For rules of your"
                " own, give from_function their rules=..."
            )
        return observations, masks

    def _encoding_for(self, rules: Rules) -> Encoding:
        encoding = super()._encoding_for(rules)
        if self.trained_rules is not None and dict(encoding.layout) != dict(self.encoding.layout):
            raise CasinoError(
                f"{self.name} was made for {self.trained_rules}, and cannot read the observations"
                f" of {rules}"
            )
        return encoding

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


@functools.lru_cache(maxsize=16)
def _sizes_in_presets(encoding: Encoding) -> set[tuple[int, int]]:
    """The values and the actions that an encoding has in each preset, however it is seated."""
    sizes = set()
    seatings = [(2, False), (3, False), (4, False), (4, True)]
    for preset, (players, teams) in itertools.product(PRESETS, seatings):
        with contextlib.suppress(CasinoError):  # too few cards, or too short a menu
            variant = encoding.with_rules(Rules.preset(preset, players=players, teams=teams))
            sizes.add((variant.layout.size, variant.action_count))
    return sizes


def _read_answer(answer: Any, mask: Array, weights: Array) -> None:
    if np.ndim(answer) == 0:
        weights[integer("an action", answer, 0, len(mask) - 1)] = 1.0
    else:
        given = np.asarray(answer, np.float64)
        if np.isnan(given).any():
            raise CasinoError("the function gives NaN among its probabilities")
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
    rules: Rules | str | None = None,
    batched: bool = False,
    sample: bool = True,
    seed: int | None = None,
    **encoding: Any,
) -> FunctionAgent:
    """An agent from ``function(observation, mask)``, which gives an action or probabilities.

    ``actions``, ``menu_size``, ``lookahead``, ``history`` and ``version`` are as in the environment
    that it was made for. If ``batched``, it is given many of each at once. Probabilities are
    sampled, unless ``sample`` is false. With the ``rules`` that it was made for, evaluations play
    those by default, and it refuses observations of another layout.

    An observation has ``layout.size`` values and a mask ``action_count``, or in a batch games ×
    those. ``seed`` begins the agent's random stream.
    """
    if not callable(function):
        raise CasinoError(
            f"expected a function of an observation and a mask, not {shown(function)}"
        )
    made_for = None if rules is None else check_rules(rules)
    chosen = Encoding(made_for or Rules(), actions, **encoding)
    agent = FunctionAgent(function, chosen, flag("batched", batched), sample=sample, seed=seed)
    agent.trained_rules = made_for
    return agent
