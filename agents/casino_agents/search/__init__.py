"""Agents that search. ``ismcts`` needs the ``openspiel`` extra, so it is imported only by name."""

__all__: list[str] = []
