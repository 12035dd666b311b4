"""A recorded game, move by move: in the terminal, as a page, or as CSV."""
