"""How much of a result the cards gave."""

__all__: list[str] = []
