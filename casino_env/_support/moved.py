"""Old names of modules, which saved models, pickles and run configs may still hold."""

import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Forwarder(MetaPathFinder, Loader):
    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = moves

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._moves else None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever this leaves in sys.modules.
        sys.modules[module.__name__] = importlib.import_module(self._moves[module.__name__])


def keep_importable(package: str, moves: Mapping[str, str]) -> None:
    """Make each old name within ``package`` import the module of the new one."""
    whole = {f"{package}.{old}": f"{package}.{new}" for old, new in moves.items()}
    sys.meta_path.append(_Forwarder(whole))
