"""The card game Casino, Finnish and classic, as a reinforcement-learning environment.

``__init__.pyi`` lists the names. Each is imported on first use.
"""

import lazy_loader

from casino_env.envs import register_environments
from casino_env.support import clock  # noqa: F401  (it notes the time of this import)

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_environments()
