"""A rollout buffer that copies observations only once. They are most of what a rollout holds."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples


class LeanBuffer(MaskableRolloutBuffer):
    """It gives the same minibatches as its base, without reordering all steps first."""

    def reset(self) -> None:
        kept = getattr(self, "observations", None)
        super().reset()
        if kept is not None:  # new memory would have to be mapped page by page
            self.observations = kept

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        order = np.random.permutation(self.buffer_size * self.n_envs)  # noqa: NPY002 - as seeded
        size = batch_size or len(order)
        for start in range(0, len(order), size):
            games, steps = np.divmod(order[start : start + size], self.buffer_size)
            parts = (
                *(self.observations, self.actions, self.values, self.log_probs),
                *(self.advantages, self.returns, self.action_masks),
            )
            yield MaskableRolloutBufferSamples(
                *(torch.from_numpy(part[steps, games]).to(self.device) for part in parts)
            )
