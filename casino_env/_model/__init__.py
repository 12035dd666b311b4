"""What lies between the kernels and the friendly ``Game`` and ``View``."""
