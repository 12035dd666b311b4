"""An environment's arguments, and its observation's layout, as a struct that kernels read."""

from typing import Annotated, Protocol

import numpy as np

from casino_env._kernels.compiler.structs import Int64, struct_type
from casino_env._kernels.encoding.fields import BUILDS, DRAFT, HIDDEN, IN_GAME, POSITION, PRIMIERA
from casino_env._support.arrays import Array

REWARDS = ("win", "points", "margin")
WIN, POINTS, MARGIN = range(len(REWARDS))

_SLOTS = POSITION + PRIMIERA + BUILDS + DRAFT + HIDDEN
PLACED = (*(slot.name for slot in _SLOTS), "history", "summary", "rows")


class Spec(Protocol):
    row_size: Int64
    lookahead: Int64
    history_is_deal: Int64  # whether `history` holds this deal's moves, rather than the round's
    reward: Int64  # WIN, POINTS or MARGIN
    max_rounds: Int64
    random_leader: Int64
    learner: Int64  # the single agent's seat, or NOBODY to draw it
    round_bound: Int64  # no side scores more in a round, carried points aside
    game: Annotated[Array, np.int8, IN_GAME.end]  # that field, where the observation has it

    def __getattr__(self, field: str) -> int:
        """Where a field of the observation starts. Each name in ``PLACED`` is an attribute."""


SPEC = struct_type(Spec, [(name, np.uint32) for name in PLACED])
