"""The user's code and files, sent to workers so that they play just what the driver would.

A worker imports a module from the source that the driver first saw. It then takes the driver's copy
of each value that differs, and refuses the module if anything still does. Sending whole modules by
value would not do: it fails for any that holds a lock, a connection or an inference session.
"""

import functools
import hashlib
import importlib.util
import inspect
import os
import pickle
import random
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from casino_agents.registry import named_files, split_options
from casino_env import CasinoError
from casino_env.support.checks import cause

Spec = str | os.PathLike[str]

_NEVER_SENT = ("casino_env", "casino_agents", "__main__", "__mp_main__")
# Every process has its own. A copy of `random.choice` would not heed `random.seed`.
_OWN_STATE = (os.environ, sys.modules, sys.path, random.seed.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]

# In a driver: each module's source, beside the spec that a reload replaces.
_first_seen: dict[str, tuple[ModuleSpec, bytes]] = {}
# In a cluster's worker: where the copy is of each file or run that a spec names.
_copies: dict[str, Path] = {}
# In a worker: the user's modules that the import in progress has reached.
_importing: list[tuple["_DriversModule", ModuleType]] = []
# In a worker: the values taken from the driver, by their ids there, since modules may share one.
_received: dict[int, Any] = {}


def pickled(thing: Any) -> bytes:
    """Functions and classes of a script or a notebook go whole, and others by name."""
    try:
        return bytes(cloudpickle.dumps(thing))
    except Exception as error:
        raise CasinoError(f"cannot send this to another process: {cause(error)}") from error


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


def _members(owner: Any, path: str) -> Iterator[tuple[tuple[str, str], Any, Any]]:
    """For all in a module, its classes and its functions: (owner's path, name), owner and value."""
    for name, value in list(vars(owner).items()):
        if not name.startswith("__") and _is_data(value, f"{path}.{name}"):
            yield (path, name), owner, value
        if type(value) in (staticmethod, classmethod):
            value = value.__func__
        elif type(value) is property:
            value = value.fget
        value = inspect.getattr_static(value, "__wrapped__", value)
        if type(value) is FunctionType and not _is_installed(value.__code__.co_filename):
            for part in ("__code__", "__defaults__", "__kwdefaults__"):
                yield (f"{path}.{name}", part), value, getattr(value, part)
        elif issubclass(type(value), type) and isinstance(owner, ModuleType):
            file = getattr(sys.modules.get(value.__module__), "__file__", None)
            is_ours = value.__module__.partition(".")[0] in _NEVER_SENT
            if file and not is_ours and not _is_installed(file):
                yield from _members(value, f"{path}.{name}")


def _is_data(value: Any, path: str) -> bool:
    """Whether a copy could stand in for it. Lambdas and descriptors are checked by their code."""
    if type(value) is ModuleType:
        return value.__name__ != path  # a package's own modules come when they are imported
    if type(value) is FunctionType:
        return value.__name__ != "<lambda>" or value.__closure__ is not None
    if type(value) in (MethodType, BuiltinMethodType):
        value = value.__self__
    return not hasattr(type(value), "__get__") and not any(value is own for own in _OWN_STATE)


def _fingerprint(value: Any) -> bytes | str:
    """The hash of its pickle. If it has none, the name of its type."""
    try:
        return hashlib.sha256(pickled(value)).digest()
    except CasinoError:
        return type(value).__qualname__


class _DriversModule(SourceFileLoader):
    """Made in the driver from an imported module, which it loads again in a worker."""

    def __init__(self, name: str, source: bytes) -> None:
        module = sys.modules[name]
        super().__init__(name, str(module.__file__))
        self.source = source
        self._optimize = sys.flags.optimize
        values = {key: value for key, _, value in _members(module, name)}
        code = {key: values.pop(key) for key in list(values) if key[1] == "__code__"}
        # Other loaders, such as pytest's, rewrite the code.
        self._code = code if type(module.__loader__) in (SourceFileLoader, _DriversModule) else {}
        self._fingerprints = {key: _fingerprint(value) for key, value in values.items()}
        sendable = (key for key in values if isinstance(self._fingerprints[key], bytes))
        # In one pickle, values that refer to each other still do.
        self._values = pickled({key: (id(values[key]), values[key]) for key in sendable})

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True, optimize=self._optimize)

    def exec_module(self, module: ModuleType) -> None:
        is_outermost = not _importing
        _importing.append((self, module))
        try:
            super().exec_module(module)
            if is_outermost:  # only now, since a module may alter those that it imports
                for loader, imported in _importing:
                    loader._restore_values(imported)
                for loader, imported in _importing:
                    loader._check_code(imported)
        finally:
            if is_outermost:
                _importing.clear()

    def _restore_values(self, module: ModuleType) -> None:
        members = list(_members(module, self.name))
        owners = {self.name: module} | {path: owner for (path, _), owner, _ in members}
        own = {key: _fingerprint(value) for key, _, value in members if key in self._fingerprints}
        changed = [key for key, held in self._fingerprints.items() if own.get(key) != held]
        values = pickle.loads(self._values) if changed else {}
        for path, name in changed:
            if (path, name) in values and path in owners:
                drivers_id, value = values[path, name]
                setattr(owners[path], name, _received.setdefault(drivers_id, value))
            elif (path, name) not in values and not name.startswith("_"):
                raise CasinoError(
                    f"{path}.{name} was set after its module was imported, and cannot be sent to"
                    " workers: make it in the agent's factory, or if it is only a cache, begin"
                    " its name with an underscore"
                )

    def _check_code(self, module: ModuleType) -> None:
        for key, _, value in _members(module, self.name):
            if key in self._code and value != self._code[key]:
                raise CasinoError(
                    f"{key[0]} is not what its file now defines, so workers would play other"
                    f" code: reload {self.name}, or restart Python"
                )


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
