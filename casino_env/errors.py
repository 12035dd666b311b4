"""The errors that bad input raises."""

__all__ = ["CasinoError", "IllegalMove", "ResetNeeded"]


class CasinoError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalMove(CasinoError):
    """A well-formed move or action that the rules forbid in this position."""


class ResetNeeded(CasinoError, RuntimeError):
    """An environment was used before its first reset, or after its episode ended."""
