"""An environment's arguments, and its observation's layout, as a record that kernels read."""

from typing import Any, TypeAlias

from casino_env._kernels.encoding.fields import BUILDS, DRAFT, HIDDEN, POSITION
from casino_env._kernels.game.state import record

Spec: TypeAlias = Any
"""A record of ``SPEC``."""

REWARDS = ("win", "points", "margin")
WIN, POINTS, MARGIN = range(len(REWARDS))

PLACED = (*(slot.name for slot in POSITION + BUILDS + DRAFT + HIDDEN), "summary", "rows")

SPEC = record(
    *((name, "u4") for name in PLACED),  # where each field starts
    ("row_size", "i8"),
    ("lookahead", "i8"),
    ("action_count", "i8"),
    ("reward", "i8"),
    ("max_rounds", "i8"),
    ("random_leader", "i8"),
    ("learner", "i8"),  # the single agent's seat, or NOBODY to draw it
    ("round_bound", "i8"),  # no side scores more in a round, carried points aside
)
