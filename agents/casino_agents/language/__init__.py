"""Language models as agents: any function from prompts to replies, or a model on a server."""
