"""A person's match against agents, and the file that keeps it."""
