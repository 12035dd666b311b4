"""Shortening users' names, so that those that differ still do."""

from collections import Counter
from collections.abc import Sequence

from casino_agents.reports.text import printable

__all__: list[str] = []


def short_names(names: Sequence[str], longest: int, gap: str = "…") -> list[str]:
    """Each name as printable text of at most ``longest`` characters.

    A long one loses its middle, unless that is where it differs from another. Any that would still
    look alike are numbered.
    """
    whole = {name: printable(name) for name in names}
    ends = {name: _ends(text, longest, gap) for name, text in whole.items()}
    short = {}
    for name, text in whole.items():
        alike = [whole[other] for other in whole if other != name and ends[other] == ends[name]]
        if alike and len(text) > longest:
            parting = max(_parting(text, other) for other in alike)
            short[name] = _around(text, parting, longest, gap)
        else:
            short[name] = ends[name]
    if len(set(short.values())) < len(short):
        counts = Counter(short.values())
        for number, name in enumerate(short, 1):
            if counts[short[name]] > 1:
                mark = f" #{number}"
                short[name] = _ends(short[name], longest - len(mark), gap) + mark
    return [short[name] for name in names]


def _parting(text: str, other: str) -> int:
    """The first place at which two texts differ."""
    pairs = enumerate(zip(text, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(text), len(other)))


def _ends(text: str, longest: int, gap: str) -> str:
    if len(text) <= longest:
        return text
    head = (longest - len(gap)) // 2
    return text[:head] + gap + text[head + len(gap) - longest :]


def _around(text: str, place: int, longest: int, gap: str) -> str:
    """A text's beginning, and the part about a place further on."""
    head = longest // 4
    room = longest - head - 2 * len(gap)
    start = max(head, min(place - room // 2, len(text) - room))
    return text[:head] + gap + text[start : start + room] + gap * (start + room < len(text))
