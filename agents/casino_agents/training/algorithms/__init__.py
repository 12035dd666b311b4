"""The built-in algorithms: one file each, beside a TOML file of its defaults."""

__all__: list[str] = []
