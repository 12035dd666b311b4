"""The classes for users' own Stable-Baselines3 code."""
