"""How kernels are compiled and cached. No other part of the project imports numba."""
