"""Names from records and from the command line, as they are shown."""

from casino_agents.reports import printable

__all__: list[str] = []

_LONGEST = 24


def label(name: str, seat: int | None = None) -> str:
    """A name, harmless and short, and its seat if one is given. Paths differ at either end."""
    text = printable(name if len(name) <= 2 * _LONGEST else name[:_LONGEST] + name[-_LONGEST:])
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2 - 2]}...{text[1 - _LONGEST // 2 :]}"
    return text if seat is None else f"{text} ({seat})"
