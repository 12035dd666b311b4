"""sb3-contrib's ``MaskablePPO``, with returns that are right for self-play."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecEnvWrapper

from casino_agents.training.sb3.vec_env import SEAT_SAFE_WRAPPERS, SelfPlayVecEnv
from casino_env import CasinoError, seat_returns
from casino_env.support.checks import Array


class SelfPlayPPO(MaskablePPO):
    """``MaskablePPO`` for a ``SelfPlayVecEnv``: each seat's returns come from its own rewards.

    A wrapper sees only the reward of the seat that acted. If it scales that, as ``VecNormalize``
    does, what the step paid the other seats is scaled alike. Any other change to rewards is
    refused, and so is any to observations but that of ``VecNormalize``.
    A truncated match is bootstrapped from the value of each seat's last observation.

    Its arguments are those of ``MaskablePPO``.
    """

    keeps_seats_apart = True
    """A ``SelfPlayVecEnv`` refuses algorithms without this attribute."""
    checks_wrappers = True
    """So a ``SelfPlayVecEnv`` need not refuse the wrappers that it does not know."""
    _reward_scale = 1.0

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, *args: Any, **kwargs: Any
    ) -> bool:
        if not isinstance(env.unwrapped, SelfPlayVecEnv):
            raise CasinoError("SelfPlayPPO trains on a SelfPlayVecEnv; use MaskablePPO on others")
        recorder: Any = _SeatRecorder(self, env, rollout_buffer, callback)
        return super().collect_rollouts(env, recorder, rollout_buffer, *args, **kwargs)

    def _as_wrapped(self, paid: Array, seats: Array, received: Array) -> Array:
        """All seats' rewards, scaled as wrappers scaled the movers' into those ``received``.

        ``paid`` and the result are steps × games × seats, and the others steps × games.
        """
        movers = (*np.indices(seats.shape), seats)
        own = paid[movers].astype(np.float64)
        if own.any():
            self._reward_scale = float((own * received).sum() / (own * own).sum())
        if not np.allclose(own * self._reward_scale, received, rtol=1e-4, atol=1e-6):
            raise CasinoError(
                "a wrapper or a callback changes rewards by more than a factor, which would reach"
                " only the seat that acted: leave it out, or train on a CasinoVecEnv"
            )
        return paid * self._reward_scale


class _SeatRecorder:
    """Stands in for the user's callback during a rollout, to note what each step paid to whom.

    At the rollout's end it puts the returns right, before the user's callback looks at them.
    """

    def __init__(self, model: SelfPlayPPO, env: Any, buffer: Any, callback: Any) -> None:
        self._model = model
        self._games: SelfPlayVecEnv = env.unwrapped
        self._unknown_wrappers = _unknown_wrappers(env)
        self._buffer = buffer
        self._callback = callback
        self._locals: dict[str, Any] = {}
        self._steps: list[tuple[Array, ...]] = []

    def on_rollout_start(self) -> None:
        self._callback.on_rollout_start()
        self._movers = self._games.seats

    def update_locals(self, names: dict[str, Any]) -> None:
        self._locals = names
        self._callback.update_locals(names | {"callback": self._callback})

    def on_step(self) -> bool:
        if self._unknown_wrappers:
            self._check_wrappers()
        goes_on = bool(self._callback.on_step())
        paid = self._games.seat_rewards
        if (normaliser := self._model.get_vec_normalize_env()) is not None:
            paid = normaliser.normalize_reward(paid)
        received = self._locals["rewards"].copy()
        dones = self._locals["dones"]
        self._steps.append((self._movers, paid, received, dones, self._cut_off_values()))
        self._movers = self._games.seats
        return goes_on

    def _check_wrappers(self) -> None:
        """Refuse wrappers that have changed what the last step showed, or where episodes end."""
        games = self._games
        if not np.array_equal(self._locals["new_obs"], self._normalised(games.observe())):
            harm = "changes observations, which may show a seat what another saw"
        elif not np.array_equal(self._locals["dones"], games.dones):
            harm = "changes where episodes end"
        elif not np.array_equal(self._locals["actions"], games._actions):
            harm = "changes actions"
        else:
            return
        names = " or ".join(self._unknown_wrappers)
        raise CasinoError(
            f"{names} on a SelfPlayVecEnv {harm}: leave it out, or train on a CasinoVecEnv"
        )

    def _normalised(self, observations: Array) -> Any:
        normaliser = self._model.get_vec_normalize_env()
        return observations if normaliser is None else normaliser.normalize_obs(observations)

    def _cut_off_values(self) -> Array:
        """Games × seats: what each seat could still expect in a match that was just truncated."""
        values = np.zeros_like(self._games.seat_rewards)
        for game, observations in self._games.cut_off.items():
            seats = len(observations)
            values[game, :seats] = self._model.gamma * self._values(self._normalised(observations))
        return values

    def _values(self, observations: Any) -> Array:
        policy: Any = self._model.policy
        with torch.no_grad():
            found = policy.predict_values(obs_as_tensor(observations, policy.device))
        return np.asarray(found.cpu().numpy()[:, 0])

    def on_rollout_end(self) -> None:
        model = self._model
        buffer = self._buffer
        seats, paid, received, dones, cut_off = map(np.stack, zip(*self._steps, strict=True))
        buffer.returns[:], buffer.advantages[:], _ = seat_returns(
            seats,
            model._as_wrapped(paid, seats, received) + cut_off,
            dones,
            buffer.values,
            last_seats=self._movers,
            last_values=self._values(self._locals["new_obs"]),
            gamma=model.gamma,
            gae_lambda=model.gae_lambda,
        )
        self._callback.on_rollout_end()


def _unknown_wrappers(env: Any) -> list[str]:
    """The names of the wrappers around the games that might mix the seats."""
    names = []
    while isinstance(env, VecEnvWrapper):
        if type(env) not in SEAT_SAFE_WRAPPERS:
            names.append(type(env).__name__)
        env = env.venv
    return names
