"""The networks that learn, in torch: one file each."""

__all__: list[str] = []
