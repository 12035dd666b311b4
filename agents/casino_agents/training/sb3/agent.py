"""A user's Stable-Baselines3 model as an agent."""

import hashlib
import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, is_vecenv_wrapped

from casino_agents.agent import ObservingAgent, finite
from casino_agents.observations import as_batch, as_counts, checked_batch
from casino_agents.registry import UNKNOWN_RULES
from casino_agents.training.sb3.spaces import (
    RESHAPED,
    action_count,
    encodings_like,
    encodings_of,
    learned_normalised,
)
from casino_env import CasinoError, Encoding, Rules
from casino_env.envs.libraries import RulesStamp
from casino_env.support.checks import Array, shown
from casino_env.support.files import PathLike, sha256_of

_RESCALED = "a wrapper that cannot be applied here rescaled the model's observations"


class Sb3Agent(ObservingAgent):
    """An agent made by :func:`from_sb3`. Its encoding is the one that fits the model's spaces."""

    name = "sb3"
    sha256: str | None = None

    def __init__(
        self,
        policy: Any,
        model: Mapping[str, Any],
        version: int,
        normaliser: VecNormalize | None,
        **options: Any,
    ) -> None:
        """``model`` has the model's attributes, as a saved one's data does."""
        super().__init__(Encoding(Rules(), version=version), **options)
        self._policy = policy
        self._normaliser = normaliser
        self._encodings: dict[Rules, Encoding] = {}
        self._action_count = action_count(policy.action_space)
        self._space = model["observation_space"]  # that of the flat observation
        self._keys: tuple[str, str] | None = None
        if isinstance(self._space, spaces.Dict):
            self._keys = _observation_and_mask(self._space, self._action_count)
            self._space = self._space[self._keys[0]]
        if not encodings_like(self._space.shape, self._action_count):
            raise CasinoError(f"{self._sizes}, which fits no game of Casino: {RESHAPED}")
        if np.any(self._space.low != 0):
            raise CasinoError(f"{_RESCALED}: train without it, or behind VecNormalize")
        self._learned = _rules_learned(self._space, model)
        self.trained_rules = self._learned or UNKNOWN_RULES
        if self._learned:
            self.encoding = self._encoding_for(self._learned)

    @property
    def _sizes(self) -> str:
        return (
            f"the model takes observations of shape {self._space.shape}"
            f" and has {self._action_count} actions"
        )

    def _encoding_for(self, rules: Rules) -> Encoding:
        if rules not in self._encodings:
            self._encodings[rules] = self._fitting(rules)
        if self._learned is None:
            self.encoding = self._encodings[rules]
        return self._encodings[rules]

    def _fitting(self, rules: Rules) -> Encoding:
        for encoding in encodings_of(rules, self._action_count, self.encoding.version):
            # Two layouts may be of one size, but their fields' bounds tell them apart.
            if np.array_equal(self._space.high, encoding.layout.high):
                return encoding
        if self._learned is not None:
            reason = f"it was trained on {self._learned}"
        else:
            reason = f"was it trained on other rules? If not, {RESHAPED}"
        raise CasinoError(f"{self._sizes}, which fits no encoding of {rules}: {reason}")

    def _checked(self, observations: Any, masks: Any) -> tuple[Array, Array]:
        if self._learned is not None:
            return checked_batch(self.encoding, observations, masks)
        observations, masks = as_batch(observations, masks)
        if observations.shape[1:] != self._space.shape or masks.shape[1] != self._action_count:
            raise CasinoError(
                f"{self._sizes}, but these have {observations.shape[1]} values and"
                f" {masks.shape[1]} actions"
            )
        if (observations > self._space.high).any():
            raise CasinoError("these observations lie outside the model's space: of another game?")
        return as_counts(observations), masks

    def _weights(self, observations: Array, masks: Array) -> Array:
        scores = self._scores(observations, masks)
        finite(scores[masks != 0])
        scores = np.where(masks != 0, scores, -np.inf)
        best = scores.max(axis=1, keepdims=True, initial=np.finfo(np.float32).min)
        return np.asarray(np.exp(scores - best))

    def _scores(self, observations: Array, masks: Array) -> Array:
        """Games × actions: the model's logits, or its values."""
        policy = self._policy
        seen: Any = observations
        if self._keys:
            seen = dict(zip(self._keys, (observations, masks), strict=True))
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        policy.set_training_mode(False)
        with torch.no_grad():
            inputs = policy.obs_to_tensor(seen)[0]
            if hasattr(policy, "q_net"):
                scores = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(inputs).mean(dim=1)
            else:
                try:
                    scores = policy.get_distribution(inputs).distribution.logits
                except ValueError as error:  # torch checks a distribution's parameters
                    if "logits" not in str(error):
                        raise
                    return np.full(masks.shape, np.nan)
        return np.asarray(scores.cpu().numpy(), np.float64)


def _rules_learned(space: Any, model: Mapping[str, Any]) -> Rules | None:
    """The rules that a model's space names, unless the model has since trained somewhere else."""
    written = getattr(space, "casino_rules", None)
    stamp = getattr(space, "casino_stamp", None)
    if isinstance(stamp, RulesStamp):  # it has never been saved
        env = model.get("env")
        is_current = env is None or env.observation_space is model["observation_space"]
    else:
        is_current = stamp == model.get("start_time")
    return Rules.from_dict(written) if written and is_current else None


def _observation_and_mask(space: spaces.Dict, count: int) -> tuple[str, str]:
    """The two keys of the dict that ``MaskInObservation`` makes."""
    masks = [key for key in space if space[key].shape == (count,)]
    others = [key for key in space if key not in masks]
    if len(masks) != 1 or len(others) != 1:
        raise CasinoError(
            f"the model observes a dict of {', '.join(space)}, but the only dict that can be"
            " played is MaskInObservation's, of the observation and the mask"
        )
    return others[0], masks[0]


def _normaliser(given: Any) -> VecNormalize | None:
    if isinstance(given, str | os.PathLike):
        try:
            with open(given, "rb") as file:
                given = pickle.load(file)
        except (OSError, pickle.UnpicklingError, EOFError) as error:
            raise CasinoError(
                f"cannot load {given}: {getattr(error, 'strerror', error)}"
            ) from error
    if not isinstance(given, VecNormalize | None):
        raise CasinoError(f"normalize must be a VecNormalize or its saved file, not {shown(given)}")
    return given


def _check_statistics(policy: Any, needed: bool | None, normaliser: VecNormalize | None) -> None:
    """Refuse a model without the statistics that it ``needed`` in training, or with others."""
    if normaliser is None or not normaliser.norm_obs:
        if needed:
            raise CasinoError(
                "this model trained on normalised observations, and needs the statistics of its"
                ' VecNormalize. Save them with env.save("stats.pkl"), and give them as'
                ' from_sb3(model, normalize="stats.pkl") or model.zip:normalize=stats.pkl.'
                " Other wrappers that change observations cannot be applied"
            )
        return
    if needed is False:
        raise CasinoError("this model trained on plain observations, so it takes no normalize")
    if _shapes(normaliser.observation_space) != _shapes(policy.observation_space):
        raise CasinoError("the statistics are of other observations than the model's")
    statistics = normaliser.obs_rms
    parts = statistics.values() if isinstance(statistics, dict) else [statistics]
    if needed and any(part.count < 1 for part in parts):
        raise CasinoError(
            "this VecNormalize is new, but the model needs the statistics that it trained with:"
            " read them with VecNormalize.load"
        )


def _shapes(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: part.shape for key, part in space.items()}
    return space.shape


def _check_playable(policy: Any) -> None:
    if hasattr(policy, "lstm_actor"):
        raise CasinoError("from_sb3 cannot play a recurrent model, since it keeps no LSTM state")
    if not any(hasattr(policy, part) for part in ("get_distribution", "q_net", "quantile_net")):
        raise CasinoError(
            f"cannot play a {type(policy).__name__}: from_sb3 takes a Stable-Baselines3 model that"
            " gives each action a probability or a value"
        )


def from_sb3(
    model: Any,
    *,
    sample: bool = False,
    seed: int | None = None,
    version: int = 0,
    normalize: VecNormalize | PathLike | None = None,
) -> Sb3Agent:
    """An agent from a MaskablePPO, PPO, A2C, TRPO, DQN or QR-DQN model. It plays legally.

    ``version`` is that of the environment that it was trained in. The model's own ``VecNormalize``
    is applied. A loaded model has none, so give it, or the pickle that it saved, as ``normalize``.

    With ``sample`` it draws its moves, from a stream that ``seed`` begins.
    """
    if not isinstance(model, BaseAlgorithm):
        raise CasinoError(
            f"from_sb3 takes a Stable-Baselines3 model, not a {type(model).__name__}: only the"
            " model tells how its policy was trained"
        )
    _check_playable(model.policy)
    if is_vecenv_wrapped(model.env, VecFrameStack):  # type: ignore[arg-type]
        raise CasinoError("from_sb3 cannot apply VecFrameStack, a wrapper that stacks observations")
    normaliser = model.get_vec_normalize_env() if normalize is None else _normaliser(normalize)
    agent = Sb3Agent(model.policy, vars(model), version, normaliser, sample=sample, seed=seed)
    _check_statistics(model.policy, learned_normalised(vars(model), normaliser), normaliser)
    return agent


def load_sb3(
    path: Path,
    *,
    sample: bool = False,
    seed: int | None = None,
    version: int = 0,
    normalize: str | None = None,
) -> Sb3Agent:
    """An agent from a saved model, whose pickles this runs. It reseeds nothing global."""
    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data:
        raise CasinoError(f"{path} is not a saved Stable-Baselines3 model")
    settings = data["policy_kwargs"]
    layers = settings.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):
        settings["net_arch"] = layers[0]  # as Stable-Baselines3 reads it from a saved model
    space = data["observation_space"]
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](space, data["action_space"], lambda _: 0.0, **settings)
    policy.load_state_dict(parameters["policy"])
    _check_playable(policy)
    normaliser = _normaliser(normalize)
    agent = Sb3Agent(policy, data, version, normaliser, sample=sample, seed=seed)
    _check_statistics(policy, learned_normalised(data, normaliser), normaliser)
    agent.sha256 = sha256_of(path)
    if normalize is not None:  # other statistics make another agent
        agent.sha256 = hashlib.sha256(f"{agent.sha256}{sha256_of(normalize)}".encode()).hexdigest()
    return agent
