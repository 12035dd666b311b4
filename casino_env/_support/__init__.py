"""Helpers that know nothing of the game: checks of arguments, and files."""
