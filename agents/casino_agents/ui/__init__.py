"""The user interface behind ``casino play``, ``casino replay`` and ``casino stats``."""
