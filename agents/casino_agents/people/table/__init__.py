"""The table as HTML, which play in the browser and replays share."""

__all__: list[str] = []
