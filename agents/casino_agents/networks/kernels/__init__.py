"""Compiled code that runs networks."""
