"""``python -m casino_agents.cli``, the same as ``casino``."""

from casino_agents.cli import main

main()
