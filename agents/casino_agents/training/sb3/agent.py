"""A user's Stable-Baselines3 model as an agent."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from casino_agents.agent import ObservingAgent
from casino_env import CasinoError, Encoding, Rules, View
from casino_env._batch.views import Views
from casino_env._kernels.game.state import Array
from casino_env._support.files import sha256_of

__all__: list[str] = []


class Sb3Agent(ObservingAgent):
    """An agent made by :func:`from_sb3`. Its encoding is the one that fits the model's spaces."""

    name = "sb3"
    sha256: str | None = None

    def __init__(self, policy: Any, version: int, **options: Any) -> None:
        super().__init__(Encoding(Rules(), version=version), **options)
        self._policy = policy
        self._fitted: Rules | None = None

    def _encoding_for(self, views: Views | View) -> Encoding:
        if views.rules != self._fitted:
            self.encoding, self._fitted = self._fitting(views.rules), views.rules
        return self.encoding

    def _fitting(self, rules: Rules) -> Encoding:
        spaces, version = (
            (self._policy.observation_space, self._policy.action_space),
            self.encoding.version,
        )
        size = int(getattr(spaces[1], "n", 0))
        encodings = [Encoding(rules, version=version)]
        with contextlib.suppress(CasinoError):  # no menu may be of that size
            menu = Encoding(rules, "menu", menu_size=size, version=version)
            encodings += [menu, dataclasses.replace(menu, lookahead=False)]
        for encoding in encodings:
            if (spaces[0].shape, size) == ((encoding.layout.size,), encoding.action_count):
                return encoding
        raise CasinoError(
            f"the model takes observations of shape {spaces[0].shape} and has {size} actions,"
            f" which fits no encoding of {rules}: was it trained on other rules?"
        )

    def _weights(self, observations: Array, masks: Array) -> Array:
        policy = self._policy
        policy.set_training_mode(False)
        with torch.no_grad():
            inputs = policy.obs_to_tensor(observations)[0]
            if hasattr(policy, "q_net"):
                logits = policy.q_net(inputs)
            else:
                logits = policy.get_distribution(inputs).distribution.logits
        scores = np.where(masks != 0, logits.cpu().numpy().astype(np.float64), -np.inf)
        return np.exp(scores - scores.max(axis=1, keepdims=True))


def from_sb3(
    model: Any, *, sample: bool = False, seed: int | None = None, version: int = 0
) -> Sb3Agent:
    """An agent from a MaskablePPO, PPO, A2C or DQN model. Illegal actions are masked.

    ``version`` is that of the environment that it was trained in.
    """
    policy = getattr(model, "policy", model)
    if not (hasattr(policy, "get_distribution") or hasattr(policy, "q_net")):
        raise CasinoError(
            f"{type(model).__name__} is no Stable-Baselines3 model of discrete actions"
        )
    return Sb3Agent(policy, version, sample=sample, seed=seed)


def load_sb3(
    path: Path, *, sample: bool = False, seed: int | None = None, version: int = 0
) -> Sb3Agent:
    """An agent from a saved model, whose pickles this runs. It reseeds nothing global."""
    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data:
        raise CasinoError(f"{path} is not a saved Stable-Baselines3 model")
    spaces = data["observation_space"], data["action_space"]
    with torch.random.fork_rng(devices=[]):
        policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    agent = from_sb3(policy, sample=sample, seed=seed, version=version)
    agent.sha256 = sha256_of(path)
    return agent
