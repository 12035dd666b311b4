"""A user's Stable-Baselines3 model as an agent."""

import hashlib
import os
import pickle
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, is_vecenv_wrapped

from casino_agents.agent import ObservingAgent
from casino_agents.training.sb3.spaces import RESHAPED, action_count, encodings_like, encodings_of
from casino_env import CasinoError, Encoding, Rules
from casino_env._support.arrays import Array
from casino_env._support.checks import shown
from casino_env._support.files import PathLike, sha256_of

__all__: list[str] = []


class Sb3Agent(ObservingAgent):
    """An agent made by :func:`from_sb3`. Its encoding is the one that fits the model's spaces."""

    name = "sb3"
    sha256: str | None = None
    _keys: tuple[str, str] | None = None
    _normaliser: VecNormalize | None = None

    def __init__(
        self, policy: Any, version: int, normaliser: VecNormalize | None, **options: Any
    ) -> None:
        super().__init__(Encoding(Rules(), version=version), **options)
        self._policy, self._normaliser = policy, normaliser
        self._fitted: Rules | None = None
        count = action_count(policy.action_space)
        if isinstance(policy.observation_space, spaces.Dict):
            self._keys = _observation_and_mask(policy.observation_space, count)
        if not encodings_like(self._space.shape, count):
            raise CasinoError(f"{self._sizes}, which fits no game of Casino: {RESHAPED}")

    @property
    def _space(self) -> Any:
        """That of the flat observation."""
        space = self._policy.observation_space
        return space[self._keys[0]] if self._keys else space

    @property
    def _sizes(self) -> str:
        shape, count = self._space.shape, self._policy.action_space.n
        return f"the model takes observations of shape {shape} and has {count} actions"

    def _encoding_for(self, rules: Rules) -> Encoding:
        if rules != self._fitted:
            self.encoding, self._fitted = self._fitting(rules), rules
        return self.encoding

    def _fitting(self, rules: Rules) -> Encoding:
        for encoding in encodings_of(
            rules, int(self._policy.action_space.n), self.encoding.version
        ):
            if self._space.shape == (encoding.layout.size,):
                return encoding
        raise CasinoError(
            f"{self._sizes}, which fits no encoding of {rules}: was it trained on other rules?"
            f" If not, {RESHAPED}"
        )

    def _weights(self, observations: Array, masks: Array) -> Array:
        policy = self._policy
        seen: Any = (
            dict(zip(self._keys, (observations, masks), strict=True))
            if self._keys
            else observations
        )
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        policy.set_training_mode(False)
        with torch.no_grad():
            inputs = policy.obs_to_tensor(seen)[0]
            if hasattr(policy, "q_net"):
                logits = policy.q_net(inputs)
            elif hasattr(policy, "quantile_net"):
                logits = policy.quantile_net(inputs).mean(dim=1)
            else:
                logits = policy.get_distribution(inputs).distribution.logits
        scores = np.where(masks != 0, logits.cpu().numpy().astype(np.float64), -np.inf)
        return np.asarray(np.exp(scores - scores.max(axis=1, keepdims=True)))

    def _warn_if_rescaled(self, last_seen: Any) -> None:
        """``last_seen`` is the last batch that the model trained on, if it has trained."""
        if last_seen is not None and self._keys:
            last_seen = last_seen[self._keys[0]]
        is_changed = last_seen is not None and ((last_seen % 1 != 0) | (last_seen < 0)).any()
        if self._normaliser is None and (is_changed or (self._space.low != 0).any()):
            warnings.warn(
                "this model was trained on normalised or rescaled observations, and will play badly"
                " without that. For a VecNormalize, give it or its saved file as normalize=...;"
                " other wrappers cannot be applied here.",
                stacklevel=3,
            )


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
    """
    policy = getattr(model, "policy", model)
    if hasattr(policy, "lstm_actor"):
        raise CasinoError("from_sb3 cannot play a recurrent model, since it keeps no LSTM state")
    if not any(hasattr(policy, part) for part in ("get_distribution", "q_net", "quantile_net")):
        raise CasinoError(
            f"cannot play a {type(policy).__name__}: from_sb3 takes a Stable-Baselines3 model that"
            " gives each action a probability or a value"
        )
    if is_vecenv_wrapped(getattr(model, "env", None), VecFrameStack):  # type: ignore[arg-type]
        # Its size may happen to be that of some game's observation with a history.
        raise CasinoError("from_sb3 cannot apply VecFrameStack, a wrapper that stacks observations")
    if normalize is None and hasattr(model, "get_vec_normalize_env"):
        normalize = model.get_vec_normalize_env()
    agent = Sb3Agent(policy, version, _normaliser(normalize), sample=sample, seed=seed)
    agent._warn_if_rescaled(getattr(model, "_last_obs", None))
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
    sizes = data["observation_space"], data["action_space"]
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*sizes, lambda _: 0.0, **data["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    model = SimpleNamespace(policy=policy, _last_obs=data.get("_last_obs"))
    agent = from_sb3(model, sample=sample, seed=seed, version=version, normalize=normalize)
    agent.sha256 = sha256_of(path)
    if normalize is not None:  # other statistics make another agent
        agent.sha256 = hashlib.sha256(f"{agent.sha256}{sha256_of(normalize)}".encode()).hexdigest()
    return agent
