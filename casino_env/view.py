"""What one seat knows. It is defined beside ``Game``."""

from casino_env.game import View

__all__ = ["View"]
