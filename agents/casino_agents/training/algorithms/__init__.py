"""The built-in algorithms, one file each. ``registry.py`` has their names."""
