"""Names from records and from the command line, as they are shown."""

from collections.abc import Sequence

from casino_agents.reports.names import short_names

__all__: list[str] = []

_LONGEST = 24


def labels(names: Sequence[str], *, numbered: bool = False) -> list[str]:
    """Names that are harmless and short. ``numbered`` adds each one's seat."""
    short = short_names(names, _LONGEST, "...")
    return [f"{name} ({seat})" for seat, name in enumerate(short)] if numbered else short
