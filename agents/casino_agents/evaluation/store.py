"""The folder in which a tournament or a benchmark keeps each result as it ends.

A stored result is reused only if it is shown to come from the same players and the same code.
That can be shown for our own agents and algorithms, which are our code and a few files. It cannot
for an agent object or for a user's code, which may read anything. What is made again is first
moved to ``outdated/``, so no result is ever lost.
"""

import itertools
import json
import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from casino_agents.evaluation.entrants import Entrant
from casino_agents.fingerprints import code_changed_since_import, code_hash
from casino_agents.registry import load, named_files, names_code
from casino_agents.reports import printable
from casino_env import CasinoError
from casino_env.support.checks import shown
from casino_env.support.files import (
    check_writable,
    remove_abandoned,
    sha256_of,
    sole_writer,
    write_file,
    writing_to,
)
from casino_env.support.reading import read_json

RESULT_FILE = "result.json"
_OUTDATED = "outdated"
_FIXED_AGENTS = ("random", "greedy", "counter")
_ADVICE = (
    "If nothing that bears on them has changed, --assume-unchanged reuses them"
    " (in Python, assume_unchanged=True)."
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    """What a result comes from, beside its settings and casino-env's code."""

    files: Mapping[str, str] = field(default_factory=dict)
    """The hash of each file that is known to be read, by its path."""
    unchecked: tuple[str, ...] = ()
    """The names of the agents, algorithms and networks that could change unseen."""
    is_fixed: bool = False
    """Whether only baselines take part that play alike in every release."""

    @classmethod
    def of(cls, entrant: Entrant) -> "Origin":
        """That of one agent's play."""
        if entrant.spec is None:
            return cls(unchecked=(entrant.name,))
        files = {str(file): sha256_of(file) for file in named_files(entrant.spec).values()}
        unchecked = (entrant.name,) if _runs_users_code(entrant) else ()
        return cls(files, unchecked, is_fixed=entrant.spec in _FIXED_AGENTS)

    @classmethod
    def joined(cls, origins: Iterable["Origin"]) -> "Origin":
        """That of a result in which all of these take part."""
        parts = list(origins)
        return cls(
            files={path: sha256 for part in parts for path, sha256 in part.files.items()},
            unchecked=tuple(dict.fromkeys(name for part in parts for name in part.unchecked)),
            is_fixed=all(part.is_fixed for part in parts),
        )


def _runs_users_code(entrant: Entrant) -> bool:
    """Whether its spec names a factory, or a file that loads only with ``allow_pickle``."""
    if entrant.spec is None or names_code(os.fspath(entrant.spec)):
        return True
    if entrant.allow_pickle:
        try:
            load(entrant.spec, 0)
        except CasinoError:
            return True
    return False


class Result(BaseModel):
    """What every result's file holds. A release before these fields left them out."""

    model_config = ConfigDict(allow_inf_nan=False)

    code: str | None = None
    files: dict[str, str] = {}


AnyResult = TypeVar("AnyResult", bound=Result)


class Layout(NamedTuple):
    """How one kind of folder is recognised, and what it holds."""

    kind: str
    """What messages call it, such as ``tournament``."""
    marker: str
    """The JSON file that shows a folder to be of this kind."""
    marker_format: str
    marker_version: int
    others: tuple[str, ...]
    """Its other names. A folder that has one of them, but no marker, is somebody else's."""
    folders: tuple[str, ...]
    """Those that it writes within."""
    result_format: str
    result_version: int


class Store:
    """Results by their *place* in the folder: a JSON file, or a folder with a ``result.json``.

    Every file appears whole or not at all. With ``assume_unchanged``, the user vouches for what
    cannot be checked, and for casino-env's code.
    """

    def __init__(self, path: Path, layout: Layout, *, assume_unchanged: bool = False) -> None:
        self.path = path
        self._layout = layout
        self._assume_unchanged = assume_unchanged
        self._outdated: dict[Path, str] = {}  # the cause, by place
        if path.exists() and not path.is_dir():
            raise CasinoError(f"{path} is a file, but a {layout.kind} needs a folder")
        self.read_marker()

    def refusal(self, reason: str) -> CasinoError:
        return CasinoError(f"{self.path} {reason}. Nothing was overwritten: choose another folder")

    def read_marker(self) -> dict[str, Any] | None:
        """What the marker holds, or ``None`` in a new folder. A foreign folder is refused."""
        layout = self._layout
        # These are listed first, since another process writes the marker before any of them.
        found = [name for name in layout.others if (self.path / name).exists()]
        marker = self.path / layout.marker
        if marker.exists():
            remedy = "move it, or choose another folder"
            return read_json(marker, layout.marker_format, layout.marker_version, remedy)
        if found:
            raise self.refusal(f"has {found[0]} but no {layout.kind}'s {layout.marker}")
        return None

    def prepare(self) -> None:
        """Before long work: check the folder, tidy it after a kill, and say what is done again."""
        for name in (self._layout.marker, *self._layout.others):
            if Path(name).suffix:
                check_writable(self.path / name)
        for folder in self._layout.folders:
            remove_abandoned(self.path, f"{folder}/**/*")
        causes = list(self._outdated.values())
        for cause in dict.fromkeys(causes):
            _log.warning(printable(f"Stored results not reused: {causes.count(cause)}. {cause}"))
        if causes:
            _log.warning(printable(f"They will be kept in {self.path / _OUTDATED}."))

    def load(self, place: Path, model: type[AnyResult], origin: Origin) -> AnyResult | None:
        """The result at a place, if there is one that may be reused."""
        file = self._file(place)
        if not file.exists():
            return None
        remedy = "delete it to make that result again"
        layout = self._layout
        stored = read_json(file, layout.result_format, layout.result_version, remedy)
        try:
            result = model.model_validate(stored)
        except ValidationError:
            raise CasinoError(f"{file} is damaged: {remedy}") from None
        if cause := self._doubt(result, origin):
            self.outdate(place, cause)
            return None
        return result

    def _doubt(self, result: Result, origin: Origin) -> str | None:
        """Why a result may not be reused, if it may not."""
        for path, sha256 in result.files.items():
            if origin.files.get(path, sha256) != sha256:
                return f"{path} has changed since."
        if self._assume_unchanged:
            return None
        if origin.unchecked:
            names = " or ".join(map(shown, origin.unchecked))
            return f"casino-env cannot see whether {names} has changed. {_ADVICE}"
        if code_changed_since_import():
            return "casino-env's files have changed while this program ran: start it anew."
        if result.code == code_hash() or (result.code is None and origin.is_fixed):
            return None
        return f"casino-env itself has changed since. {_ADVICE}"

    def outdate(self, place: Path, cause: str) -> None:
        """Note that any result at a place must make way for a new one."""
        if self._file(place).exists():
            self._outdated[place] = cause

    def set_aside(self) -> None:
        """Move the outdated results to a new folder in ``outdated/``, with copies of the reports.

        All go at once, so that a folder never mixes them with the results that replace them.
        """
        if not self._outdated:
            return
        with sole_writer(self.path):
            folders = (self.path / _OUTDATED / str(number) for number in itertools.count(1))
            target = next(folder for folder in folders if not folder.exists())
            with writing_to(target):
                target.mkdir(parents=True)
                for name in (self._layout.marker, *self._layout.others):
                    if (self.path / name).is_file():
                        shutil.copyfile(self.path / name, target / name)
                for place in self._outdated:
                    if (self.path / place).exists():  # or else another process has moved it
                        (target / place).parent.mkdir(exist_ok=True)
                        (self.path / place).rename(target / place)
        self._outdated.clear()

    def save(
        self,
        place: Path,
        result: Result,
        origin: Origin,
        beside: Mapping[str, bytes] | None = None,
    ) -> None:
        """Store a result, after any files ``beside`` it: it counts as done once it is there."""
        self.set_aside()
        for name, content in (beside or {}).items():
            write_file(self.path / place / name, content)
        stored = {
            "format": self._layout.result_format,
            "version": self._layout.result_version,
            **result.model_dump(exclude_none=True),
            "code": "unknown" if code_changed_since_import() else code_hash(),
            "files": origin.files,
        }
        write_file(self._file(place), json.dumps(stored, allow_nan=False) + "\n")

    def _file(self, place: Path) -> Path:
        return self.path / (place if place.suffix == ".json" else place / RESULT_FILE)
