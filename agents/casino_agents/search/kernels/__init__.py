"""The compiled search. Private, and bound by the same rules as ``casino_env.engine``."""
