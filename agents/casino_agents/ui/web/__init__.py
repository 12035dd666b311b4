"""A person's match in the browser: ``casino play --web``."""
