"""The one implementation of the rules and encodings, compiled with numba.

It is internal, and shared only with the kernels of ``casino_agents``.

Kernels check nothing and allocate nothing: callers validate, and pass in every array.
"""
