"""Other forms of the Gymnasium environment, for libraries that ask for them."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from casino_env._support.checks import shown
from casino_env.envs.single_agent import CasinoEnv
from casino_env.errors import CasinoError


class MaskInObservation(
    gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """Observes a dict of the flat array and the action mask, under the two keys given.

    Tianshou reads ``obs`` and ``mask``. The mask has the observation's dtype, so that wrappers may
    normalise the whole dict.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        observation: str = "observation",
        mask: str = "action_mask",
    ) -> None:
        game = getattr(env, "unwrapped", None)
        if not isinstance(game, CasinoEnv):
            raise CasinoError(f"expected a Casino environment of gymnasium.make, not {shown(env)}")
        if observation == mask:
            raise CasinoError(f"the observation and the mask cannot both be {shown(mask)}")
        gymnasium.utils.RecordConstructorArgs.__init__(self, observation=observation, mask=mask)
        gymnasium.ObservationWrapper.__init__(self, env)
        self._game = game
        self._keys = (observation, mask)
        self._dtype = np.dtype(game.observation_space.dtype)
        masks = spaces.Box(0, 1, (game.encoding.action_count,), self._dtype.type)
        self.observation_space = spaces.Dict({observation: env.observation_space, mask: masks})

    def observation(self, observation: Any) -> dict[str, Any]:
        mask = self._game.action_masks().astype(self._dtype)
        return dict(zip(self._keys, (observation, mask), strict=True))
