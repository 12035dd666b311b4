"""The user's files and modules, packed for machines that share no disk with the driver."""

import functools
import hashlib
import importlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import casino_env
from casino_agents.specs import named_files, split_options
from casino_env import CasinoError

__all__: list[str] = []

Spec = str | os.PathLike[str]

_NEVER_SENT = ("casino_env", "casino_agents", "__main__", "__mp_main__")

# In a cluster's worker: where the copy of each file or run that came with the task is.
_copies: dict[str, Path] = {}


def local_spec(spec: Spec) -> Spec:
    """In a job, a spec given to ``Workers.run``, with its files where this worker has them."""
    if not _copies:
        return spec
    text = os.fspath(spec)
    target = text if text in _copies else split_options(text)[0]
    pairs = (pair.partition("=") for pair in text[len(target) :].split(","))
    options = (f"{key}{equals}{_copies.get(value.strip(), value)}" for key, equals, value in pairs)
    return str(_copies.get(target, target)) + ",".join(options)


class Parcel:
    """The files that some specs or their options name, and the source of the user's modules.

    A worker unpacks them within the folder that ``scratch`` gives there.
    """

    def __init__(self, specs: Iterable[Spec], scratch: Callable[[], str]) -> None:
        self._release, self._scratch = _release(), scratch
        self._places: dict[str, str] = {}
        files = {f"modules/{name}": file for name, file in _users_sources().items()}
        for spec in specs:
            for name, file in named_files(spec).items():
                folder = f"files/{len(files)}"
                files[copy := f"{folder}/{file.name}"] = file
                self._places[name] = folder if os.path.isdir(name) else copy
        self._contents = {name: file.read_bytes() for name, file in files.items()}

    def enter(self) -> None:
        """Unpack it in a worker."""
        if _release() != self._release:
            raise CasinoError(
                "a node of the cluster has other code for casino-env than this machine:"
                " install the same on all"
            )
        folder = _own_folder(self._scratch())
        for name, content in self._contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        _copies.clear()
        _copies.update({name: folder / place for name, place in self._places.items()})
        if (modules := str(folder / "modules")) not in sys.path:
            sys.path.insert(0, modules)
        importlib.invalidate_caches()


@functools.cache
def _own_folder(within: str) -> Path:
    """One for the life of the process, since its packages go on importing from there."""
    return Path(tempfile.mkdtemp(prefix="casino-", dir=within))


@functools.cache
def _release() -> str:
    """A hash of our code, since installs from different commits share a version number."""
    digest = hashlib.sha256()
    for package in (Path(casino_env.__file__).parent, Path(__file__).parents[1]):
        for _, file in sorted(_sources_in(package).items()):
            digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()


def _sources_in(package: Path) -> dict[str, Path]:
    """The modules in a package's folder, by their paths within it."""
    found = {}
    for folder, inner, files in os.walk(package):
        inner[:] = filter(str.isidentifier, inner)
        for file in (Path(folder, name) for name in files):
            if file.suffix == ".py" and file.stem.isidentifier() and file.is_file():
                found[file.relative_to(package).as_posix()] = file
    return found


def _users_sources() -> dict[str, Path]:
    """The imported modules that are not installed, with all of their packages, by import path."""
    found: dict[str, Path] = {}
    left_out = set(_NEVER_SENT)
    for name, module in sorted(sys.modules.copy().items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        top, path = name.partition(".")[0], name.replace(".", "/")
        if top in left_out or not isinstance(file, str) or not os.path.isfile(file):
            continue
        if _is_installed(source := Path(file)) or source.suffix != ".py":
            left_out.add(top)  # half of a package with compiled parts would hide the node's own
        elif source.name != "__init__.py":
            found[f"{path}.py"] = source
        elif f"{path}/__init__.py" not in found:
            found |= {f"{path}/{inner}": each for inner, each in _sources_in(source.parent).items()}
    return {
        path: source
        for path, source in found.items()
        if path.removesuffix(".py").partition("/")[0] not in left_out
    }


def _is_installed(file: Path) -> bool:
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return in_library or file.is_relative_to(sysconfig.get_path("stdlib"))
