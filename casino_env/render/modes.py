"""The environments' render modes."""

from typing import Any

from casino_env._position import Position

__all__: list[str] = []

RENDER_MODES = ("ansi", "human")


def render(position: Position, mode: str) -> Any:
    """A game or a view as text (``ansi``), or printed (``human``)."""
    if mode == "human":
        print(position, end="\n\n")
        return None
    return str(position)
