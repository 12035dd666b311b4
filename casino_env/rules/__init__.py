"""The rules as data: ``Rules`` with its fields, presets and scoring, and the rules in words."""

from casino_env.rules.rules import PRESETS, Rules

__all__ = ["PRESETS", "Rules"]
