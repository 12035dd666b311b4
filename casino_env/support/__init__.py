"""The little plumbing that no library gives: checks of arguments, and safe reading and writing."""
