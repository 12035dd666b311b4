"""The games as a pure JAX environment, with pgx's conventions. It needs the ``jax`` extra.

The rules stay in the kernels, so the games run on the CPU wherever the network is.
"""

from casino_env.envs.jax.env import Env, State, make

__all__ = ["Env", "State", "make"]
