"""The games in words, for language models and for people: the rules, a position, and a reply."""

from casino_env.envs.text.prompts import describe_rules, listed_moves, prompt
from casino_env.envs.text.replies import AmbiguousMove, read_move

__all__ = ["AmbiguousMove", "describe_rules", "listed_moves", "prompt", "read_move"]
