"""How large a round is to solve, and which rounds are solved."""

import math

from casino_env import Rules

MAX_DECK = 12
"""Two players' rules with so many cards are always solved, for an agent that forgets each deal."""
MAX_WHOLE_DECK = 7
"""Any rules with so many cards are solved, for any agent."""
MAX_LINES = 1e9
MAX_WHOLE_LINES = 1e8
"""Other rules are solved up to so many lines of play, by the estimate."""
# These two are rough. The second fits the presets small and medium.
_MOVES_A_CARD = 1.2
_REACHED = 0.05  # of the ways to share cards out among the table and the piles


def _hand_size(rules: Rules, cards: int) -> int:
    """How many cards each seat is dealt from so many."""
    return min(rules.hand_size, cards // rules.players)


def deals_of(rules: Rules, cards: int) -> int:
    """In how many ways the hands can be dealt from so many cards."""
    size = _hand_size(rules, cards)
    return math.prod(math.comb(cards - seat * size, size) for seat in range(rules.players))


def lines_of_play(rules: Rules, *, merged: bool) -> float:
    """About how many ways there are to play a deal out, added up over the positions before deals.

    Unless equal positions are ``merged``, each counts as often as there are ways to it.
    """
    deck = len(rules.deck)
    total = 0.0
    cards = deck - rules.table_size
    positions = float(math.comb(deck, rules.table_size))
    while size := _hand_size(rules, cards):
        orders = (math.factorial(size) * _MOVES_A_CARD**size) ** rules.players
        positions *= deals_of(rules, cards) * orders
        total = total + positions
        cards = cards - size * rules.players
        if merged:
            shares = _REACHED * (rules.sides + 1) ** (deck - cards)
            positions = min(positions, math.comb(deck, cards) * shares)
    return total


def is_solvable(rules: Rules, *, merged: bool = True) -> bool:
    """Whether a round is small enough, with or without merging the positions between deals."""
    if len(rules.deck) <= (MAX_DECK if merged and rules.players == 2 else MAX_WHOLE_DECK):
        return True
    return lines_of_play(rules, merged=merged) <= (MAX_LINES if merged else MAX_WHOLE_LINES)
