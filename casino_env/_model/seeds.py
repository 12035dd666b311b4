"""Series of seeds that follow from one, each for a purpose of its own."""

import numpy as np

from casino_env._kernels.entries.batch_calls import derive_seeds
from casino_env._kernels.game.chance import BATCH as BATCH
from casino_env._kernels.game.chance import EVALUATION as EVALUATION
from casino_env._kernels.game.chance import PRACTICE as PRACTICE
from casino_env._kernels.game.chance import RESAMPLE as RESAMPLE
from casino_env._support.arrays import Array
from casino_env._support.checks import seed_bits


def seed_series(seed: int | None, purpose: int, count: int, first: int = 0) -> Array:
    """So many seeds from number ``first`` on, as the signed integers that kernels hold."""
    seeds = np.empty(count, np.int64)
    derive_seeds(seed_bits(seed), purpose, first, seeds)
    return seeds
