"""Algorithms compared over tasks and seeds, at equal budgets. ``runner.py`` is the way in."""

from pathlib import Path

SUITES = {file.stem: file for file in sorted(Path(__file__).parent.glob("suites/*.toml"))}
"""The files of the named suites. They are listed here, so that help needs no PyTorch."""
PUBLISHED = {file.stem: file for file in sorted(Path(__file__).parent.glob("published/*.csv"))}
"""The scores of our own runs, by suite."""
