"""The bounds that all rules keep to, and that the kernels' arrays are sized by."""

MAX_VALUE = 16
MAX_BUILD_VALUE = 14
USUAL_BUILD_VALUE = 10
"""Observations and actions have room for builds up to this, even where no card is that high."""
MAX_HAND = 13
MAX_CARD_POINTS = 15
MAX_TOTAL = 1_000_000
