"""What a training run stores."""

__all__: list[str] = []
