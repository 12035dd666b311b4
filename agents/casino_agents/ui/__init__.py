"""What lies behind the commands for people: ``casino play``, ``replay`` and ``stats``."""
