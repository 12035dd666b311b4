"""What lies behind the commands for people: ``casino play``, ``replay`` and ``stats``."""

__all__: list[str] = []
