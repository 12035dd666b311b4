"""The one implementation of the rules and encodings, compiled with numba. Private.

Kernels check nothing and allocate nothing: callers validate, and pass in every array.
"""
