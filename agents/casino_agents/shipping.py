"""The user's code and files, sent to workers so that they play just what the driver would.

A file may have been edited since the driver imported it. So a worker imports a module from the
source that the driver first saw, gives it the driver's plain values, and refuses it if any function
then differs from the driver's.
"""

import copy
import functools
import importlib.util
import inspect
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from casino_agents.registry import named_files, split_options
from casino_env import CasinoError

Spec = str | os.PathLike[str]

_NEVER_SENT = ("casino_env", "casino_agents", "__main__", "__mp_main__")
_DEEPEST_VALUE = 8

# In a driver: each module's source, beside the spec that a reload replaces.
_first_seen: dict[str, tuple[ModuleSpec, bytes]] = {}
# In a cluster's worker: where the copy is of each file or run that a spec names.
_copies: dict[str, Path] = {}
# In a worker: the user's modules that the import in progress has reached.
_importing: list[tuple["_DriversModule", ModuleType]] = []


def local_spec(spec: Spec) -> Spec:
    """In a job, a spec given to ``Workers.run``, with its files where this worker has them."""
    if not _copies:
        return spec
    text = os.fspath(spec)
    target = text if text in _copies else split_options(text)[0]
    pairs = (pair.partition("=") for pair in text[len(target) :].split(","))
    options = (f"{key}{equals}{_copies.get(value.strip(), value)}" for key, equals, value in pairs)
    return str(_copies.get(target, target)) + ",".join(options)


@functools.cache
def _is_installed(file: str) -> bool:
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return in_library or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def users_modules() -> dict[str, Path]:
    """The files of the imported modules that are neither installed nor ours, by name."""
    found = {}
    for name, module in sys.modules.copy().items():
        file = getattr(module, "__dict__", {}).get("__file__")
        is_ours = name.partition(".")[0] in _NEVER_SENT
        if isinstance(file, str) and not is_ours and not _is_installed(file):
            found[name] = Path(file)
    return found


def note_sources() -> dict[str, bytes]:
    """Each of the user's modules as its file was when first seen here, since it was (re)loaded."""
    sources = {}
    for name, file in users_modules().items():
        spec = getattr(sys.modules[name], "__spec__", None)
        if name in _first_seen and _first_seen[name][0] is spec:
            sources[name] = _first_seen[name][1]
        elif spec is not None and file.suffix == ".py" and file.is_file():
            sources[name] = file.read_bytes()
            _first_seen[name] = (spec, sources[name])
    return sources


def _is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it is a number, a text or None, or a built-in container of such."""
    if type(value) in (tuple, list, set, frozenset, dict):
        parts = value.items() if type(value) is dict else value
        return depth < _DEEPEST_VALUE and all(_is_plain(part, depth + 1) for part in parts)
    return type(value) in (bool, int, float, str, bytes, type(None))


def _members(owner: Any, path: str) -> Iterator[tuple[str, Any, str]]:
    """The dotted path, the owner and the name of all in a module, its classes and its functions."""
    for name, value in list(vars(owner).items()):
        if not name.startswith("_") or name.isupper():  # others are Python's own, or caches
            yield f"{path}.{name}", owner, name
        if type(value) in (staticmethod, classmethod):
            value = value.__func__
        value = inspect.getattr_static(value, "__wrapped__", value)
        if type(value) is FunctionType and not _is_installed(value.__code__.co_filename):
            for part in "__code__", "__defaults__", "__kwdefaults__":
                yield f"{path}.{name}.{part}", value, part
        elif issubclass(type(value), type) and isinstance(owner, ModuleType):
            file = getattr(sys.modules.get(value.__module__), "__file__", None)
            is_ours = value.__module__.partition(".")[0] in _NEVER_SENT
            if file and not is_ours and not _is_installed(file):
                yield from _members(value, f"{path}.{name}")


class _DriversModule(SourceFileLoader):
    """Made in the driver from an imported module, which it loads again in a worker."""

    def __init__(self, name: str, source: bytes) -> None:
        module = sys.modules[name]
        super().__init__(name, str(module.__file__))
        self.source = source
        self._optimize = sys.flags.optimize
        # Other loaders, such as pytest's, rewrite the code.
        has_own_code = type(module.__loader__) in (SourceFileLoader, _DriversModule)
        self._held = {}
        for path, owner, member in _members(module, name):
            value = _value(owner, member)
            if has_own_code if member == "__code__" else _is_plain(value):
                self._held[path] = value

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True, optimize=self._optimize)

    def exec_module(self, module: ModuleType) -> None:
        is_outermost = not _importing
        _importing.append((self, module))
        try:
            super().exec_module(module)
            self._restore_values(module)
            if is_outermost:  # only now, since a module may alter those that it imports
                for loader, imported in _importing:
                    loader._restore_values(imported)
                    loader._check_code(imported)
        finally:
            if is_outermost:
                _importing.clear()

    def _restore_values(self, module: ModuleType) -> None:
        for path, owner, member in _members(module, self.name):
            if member != "__code__" and path in self._held:
                value = _value(owner, member)
                if not _is_plain(value) or value != self._held[path]:
                    setattr(owner, member, copy.deepcopy(self._held[path]))

    def _check_code(self, module: ModuleType) -> None:
        for path, owner, member in _members(module, self.name):
            if member == "__code__" and owner.__code__ != self._held.get(path, owner.__code__):
                raise CasinoError(
                    f"{path.removesuffix('.__code__')} is not what its file now defines, so"
                    f" workers would play other code: reload {self.name}, or restart Python"
                )


def _value(owner: Any, member: str) -> Any:
    """Without running a class's descriptors."""
    return getattr(owner, member) if type(owner) is FunctionType else vars(owner)[member]


class Shipment:
    """The user's modules. For a cluster, also their packages and the files that ``specs`` name."""

    def __init__(self, specs: Iterable[Spec], to_cluster: bool) -> None:
        sources = note_sources()
        self._modules = {name: _DriversModule(name, source) for name, source in sources.items()}
        self._contents: dict[str, bytes] = {}
        self._places: dict[str, str] = {}
        if to_cluster:
            self._pack_modules()
            self._pack_files(specs)

    def _pack_modules(self) -> None:
        # Half of a package with compiled parts would hide the node's own.
        compiled = {n.partition(".")[0] for n, f in users_modules().items() if f.suffix != ".py"}
        for name, module in sorted(self._modules.items()):
            if name.partition(".")[0] in compiled:
                del self._modules[name]
                continue
            file = Path(module.path)
            place = "modules/" + name.replace(".", "/")
            module.path = f"{place}/__init__.py" if file.stem == "__init__" else f"{place}.py"
            if file.stem == "__init__" and module.path not in self._contents:
                for inner in file.parent.rglob("*.py"):
                    within = inner.relative_to(file.parent)
                    if all(part.isidentifier() for part in within.with_suffix("").parts):
                        self._contents[f"{place}/{within.as_posix()}"] = inner.read_bytes()
            self._contents[module.path] = module.source

    def _pack_files(self, specs: Iterable[Spec]) -> None:
        for spec in specs:
            for name, file in named_files(spec).items():
                folder = f"files/{len(self._contents)}"
                place = f"{folder}/{file.name}"
                self._contents[place] = file.read_bytes()
                self._places[name] = folder if os.path.isdir(name) else place

    def unpack(self, within: str) -> None:
        """On a cluster's node, write the files to a new folder."""
        folder = Path(tempfile.mkdtemp(prefix="casino-", dir=within))
        for name, content in self._contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        _copies.update({name: folder / place for name, place in self._places.items()})
        sys.path.insert(0, str(folder / "modules"))
        for module in self._modules.values():
            module.path = str(folder / module.path)

    def install(self) -> None:
        """In a worker, have the user's modules imported from here."""
        others = [finder for finder in sys.meta_path if not isinstance(finder, Shipment)]
        sys.meta_path[:] = [self, *others]
        importlib.invalidate_caches()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """What Python asks of each entry of ``sys.meta_path``."""
        if name not in self._modules:
            return None
        module = self._modules[name]
        return importlib.util.spec_from_file_location(name, module.path, loader=module)
