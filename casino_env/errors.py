"""The errors that bad input raises."""

__all__ = ["AgentError", "CasinoError", "IllegalMove", "ResetNeeded"]


class CasinoError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalMove(CasinoError):
    """A well-formed move or action that the rules forbid in this position."""


class ResetNeeded(CasinoError, RuntimeError):
    """An environment was used before its first reset, or after its episode ended."""


class AgentError(CasinoError):
    """An agent raised an error, or chose an illegal move."""

    record: str | None = None
    """From an evaluation: the game up to that turn, as a line of a record file."""


class NeedsUpgrade(CasinoError):
    """A file is sound, but a later release wrote it."""

    def __str__(self) -> str:
        return f"{self.args[0]}: upgrade casino-env"

    def in_file(self, path: object) -> "NeedsUpgrade":
        """The same error, naming the file."""
        return NeedsUpgrade(f"cannot load {path}: {self.args[0]}")


class NoSuchGame(CasinoError, IndexError):
    """An index is beyond the games of a batch."""
