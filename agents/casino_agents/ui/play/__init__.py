"""A person's match against agents, and its dialogue in the terminal."""
