"""sb3-contrib's ``MaskablePPO``, with returns that are right for self-play."""

from typing import Any

import torch
from sb3_contrib import MaskablePPO

from casino_agents.training.sb3.vec_env import SeatsVecEnv
from casino_env import CasinoError, seat_returns

__all__: list[str] = []


class SelfPlayPPO(MaskablePPO):
    """``MaskablePPO`` for a ``SelfPlayVecEnv``: each seat's returns come from its own rewards."""

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, *args: Any, **kwargs: Any
    ) -> bool:
        games = env.unwrapped
        if not isinstance(games, SeatsVecEnv):
            raise CasinoError("SelfPlayPPO trains on a SelfPlayVecEnv; use MaskablePPO on others")
        log: list[Any] = []
        games._log = log
        try:
            if not super().collect_rollouts(env, callback, rollout_buffer, *args, **kwargs):
                return False
        finally:
            games._log = None
        with torch.no_grad():
            last_values = self.policy.predict_values(
                torch.as_tensor(self._last_obs, device=self.device)
            )
        seats, rewards, dones = zip(*log, strict=True)
        rollout_buffer.returns[:], rollout_buffer.advantages[:], _ = seat_returns(
            seats,
            rewards,
            dones,
            rollout_buffer.values,
            last_seats=games.seats,
            last_values=last_values.cpu().numpy()[:, 0],
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
        return True
