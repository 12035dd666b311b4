"""Responses to a known agent: the best one in a small game, and a searched one in a large."""
