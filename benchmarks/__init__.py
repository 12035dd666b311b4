"""Measurements of speed and memory. Run each with ``python -m benchmarks.NAME``."""
