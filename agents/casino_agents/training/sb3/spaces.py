"""Which of our encodings a model's spaces are, and if none, why not."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

from casino_env import CasinoError, Encoding, Rules
from casino_env.cards import DECK

__all__: list[str] = []

RESHAPED = (
    "a wrapper that stacks, flattens, reshapes or adds to observations would explain that."
    " Train without it"
)


def encodings_of(rules: Rules, action_count: int, version: int = 0) -> Iterator[Encoding]:
    """The encodings of some rules that have so many actions."""
    for history in (None, "deal", "round"):
        shared: dict[str, Any] = {"version": version, "history": history}
        if (steps := Encoding(rules, **shared)).action_count == action_count:
            yield steps
        for lookahead in (True, False):
            with contextlib.suppress(CasinoError):  # no menu may be of that size
                yield Encoding(rules, "menu", menu_size=action_count, lookahead=lookahead, **shared)


@functools.cache
def encodings_like(shape: tuple[int, ...] | None, action_count: int) -> list[Encoding]:
    """An encoding for each kind of game whose observations and actions are of these sizes."""
    seatings = [
        {"players": 2},
        {"players": 3},
        *({"players": 4, "teams": t} for t in (True, False)),
    ]
    return [
        encoding
        for preset in ("finnish", "classic", "scopa", "pasur", "royal")  # one of each layout
        for seating in seatings
        for encoding in encodings_of(Rules.preset(preset, hand_size=1, **seating), action_count)
        if _may_have(encoding, shape)
    ]


def _may_have(encoding: Encoding, shape: tuple[int, ...] | None) -> bool:
    """Whether its observations have a shape, under some size of hand and of deck."""
    if encoding.history is None or shape is None or len(shape) != 1:
        return (encoding.layout.size,) == shape
    moves, width = encoding.layout.field("history").shape
    rows, rest = divmod(shape[0] - encoding.layout.size + moves * width, width)
    return 0 < rows <= len(DECK) and not rest


def action_count(space: Any) -> int:
    """How many actions a space has, if it is a space of ours."""
    if not isinstance(space, spaces.Discrete):
        raise CasinoError(f"Casino's actions are Discrete, but the model's are {space}")
    return int(space.n)
