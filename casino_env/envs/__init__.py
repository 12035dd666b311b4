"""The environments. Import them from ``casino_env``."""

__all__: list[str] = []
