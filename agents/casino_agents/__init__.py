"""Everything that plays, learns or measures Casino.

``__init__.pyi`` lists the names. Each is imported on first use.
"""

import lazy_loader

from casino_agents.extras import naming_missing_extra

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_missing_extra()(__getattr__)
