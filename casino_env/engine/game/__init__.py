"""The rules: a game's state, its legal moves, playing and scoring."""
