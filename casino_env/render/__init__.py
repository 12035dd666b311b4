"""Showing a game to people."""
