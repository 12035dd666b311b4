"""A tournament's folder, which lets it outlive its process."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from casino_agents.evaluation.intervals import Interval
from casino_agents.evaluation.standings import FORMAT_VERSION, Pairing
from casino_agents.reports.tournament import REPORT_FILES
from casino_env import CasinoError
from casino_env._support.checks import integer, shown
from casino_env._support.files import check_writable, remove_abandoned, sole_writer, write_file
from casino_env._support.reading import read_json

__all__: list[str] = []

_SETTINGS, _PAIRING = "casino-tournament-settings", "casino-tournament-pairing"


class TournamentFolder:
    """The settings, and a file for each finished pairing. Each file appears whole or not at all."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path, self._settings = path, settings
        self._settings_file, self._fingerprint = path / "settings.json", fingerprint(settings)
        self._is_corrected = settings.get("correct_luck", False)
        if path.exists() and not path.is_dir():
            raise CasinoError(f"{path} is a file, but a tournament needs a folder")
        self._check_is_ours()
        for name in REPORT_FILES:
            check_writable(path / name)
        remove_abandoned(path, "pairings/*")

    def _check_is_ours(self) -> None:
        # Listed first, since another process writes the settings before any of these.
        found = [name for name in (*REPORT_FILES, "pairings") if (self.path / name).exists()]
        if not self._settings_file.exists():
            if found:
                raise self._refusal(f"has {found[0]} but no tournament's settings.json")
            return
        stored = read_json(self._settings_file, _SETTINGS, FORMAT_VERSION, "choose another folder")
        stored.setdefault("correct_luck", False)
        if _kind(stored) != _kind(self._settings):
            raise self._refusal(f"holds {_kind(stored)}, not {_kind(self._settings)}")
        for name, wanted in (self._settings | {"correct_luck": self._is_corrected}).items():
            if stored.get(name) != wanted:
                raise self._refusal(_difference(name, stored.get(name), wanted))

    def _refusal(self, reason: str) -> CasinoError:
        return CasinoError(f"{self.path} {reason}. Nothing was overwritten: choose another folder")

    def _file(self, a: int, b: int) -> Path:
        return self.path / "pairings" / f"{a}-{b}.json"

    def load(self, a: int, b: int) -> Pairing | None:
        if not (file := self._file(a, b)).exists():
            return None
        remedy = "delete it to play that pairing again"
        stored = read_json(file, _PAIRING, FORMAT_VERSION, remedy)
        if [stored.get(name) for name in ("settings", "a", "b")] != [self._fingerprint, a, b]:
            raise CasinoError(f"{file} is from another tournament or pairing: {remedy}")
        try:
            wins = np.array(stored["wins"], np.float64)
            margin = _interval(stored["margin"])
            corrected = _interval(stored["corrected_margin"]) if self._is_corrected else None
            cut_off = integer("games_cut_off", stored["games_cut_off"], 0)
            sound = wins.shape == (self._settings["deals"],) and ((wins >= 0) & (wins <= 1)).all()
        except (KeyError, TypeError, ValueError, OverflowError):
            sound = False
        if not sound or not np.isfinite([margin, corrected or margin]).all():
            raise CasinoError(f"{file} is damaged: {remedy}")
        return Pairing(a, b, wins, margin, cut_off, corrected)

    def store(self, pairing: Pairing) -> None:
        # The settings wait for a result, so that a mistyped first try does not claim the folder.
        with sole_writer(self.path):
            self._check_is_ours()
            if not self._settings_file.exists():
                _write(self._settings_file, _SETTINGS, self._settings, indent=2)
        fields = {
            "settings": self._fingerprint,
            "a": pairing.a,
            "b": pairing.b,
            **pairing._margins(),
            "games_cut_off": pairing.games_cut_off,
            "wins": pairing.wins.tolist(),
        }
        _write(self._file(pairing.a, pairing.b), _PAIRING, fields)


def _interval(stored: Any) -> Interval:
    return Interval(*(float(stored[part]) for part in Interval._fields))


def _write(file: Path, kind: str, fields: dict[str, Any], indent: int | None = None) -> None:
    stored = {"format": kind, "version": FORMAT_VERSION} | fields
    write_file(file, json.dumps(stored, indent=indent, allow_nan=False) + "\n")


def _kind(settings: dict[str, Any]) -> str:
    return "cross-play" if "against" in settings else "a round robin"


def _difference(name: str, stored: Any, wanted: Any) -> str:
    if name == "agents" and isinstance(stored, list) and all(isinstance(a, dict) for a in stored):
        if (names := [agent.get("name") for agent in stored]) != [a["name"] for a in wanted]:
            return f"holds a tournament of other agents, or in another order: {shown(names)}"
        changed = next(new for old, new in zip(stored, wanted, strict=True) if old != new)
        return f"holds results of {shown(changed['name'])}, which has changed since"
    if name == "against":
        return "holds cross-play against another side, or one that has changed since"
    return f"holds a tournament with {name} {shown(stored)}, not {shown(wanted)}"


def fingerprint(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
