"""What ``Rules`` is made of: its limits, presets, fields and scoring categories."""
