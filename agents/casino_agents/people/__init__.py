"""What lies behind the commands for people: ``casino play`` and ``casino replay``."""

__all__: list[str] = []
