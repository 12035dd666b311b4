"""Showing a game to people."""

__all__: list[str] = []
