"""``random`` and ``greedy``, and asking any agent for its moves in many games at once."""
