"""A build, as users see it."""

from dataclasses import dataclass

from casino_env.cards import Card, format_cards


@dataclass(frozen=True, slots=True)
class Build:
    """A pile on the table, with its announced value and the seat that owns it."""

    cards: tuple[Card, ...]
    value: int
    owner: int
    is_multiple: bool

    def __str__(self) -> str:
        return f"{format_cards(self.cards)} ({self.value}, seat {self.owner})"
