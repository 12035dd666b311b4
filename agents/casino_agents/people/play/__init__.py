"""A person's match against agents, in the terminal."""

__all__: list[str] = []
