"""A round robin on shared deals, which a folder lets outlive its process."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.evaluation.blocks import Duel, Terms, play_blocks
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.intervals import Interval, rate_interval
from casino_agents.evaluation.ratings import Ratings, fit_ratings
from casino_agents.evaluation.result import PROTOCOL
from casino_agents.jobs import Workers
from casino_agents.reports import printable
from casino_agents.reports.tournament import REPORT_FILES, describe, write_reports
from casino_env import CasinoError, Rules
from casino_env._checks import integer, shown
from casino_env._files import check_writable, read_json, write_file
from casino_env._setup import listed

__all__ = ["Pairing", "Tournament", "tournament"]

FORMAT_VERSION = 1
MAX_AGENTS = 64
_SETTINGS, _PAIRING = "casino-tournament-settings", "casino-tournament-pairing"


@dataclass(frozen=True, eq=False)
class Pairing:
    """Agent ``a`` on each side in turn, against agent ``b`` on all the others."""

    a: int
    b: int
    wins: NDArray[np.float64] = field(repr=False)
    """For each deal, ``a``'s mean share of the win."""
    margin: Interval
    """``a``'s points less ``b``'s, per round."""
    games_cut_off: int

    @property
    def win_rate(self) -> Interval:
        """``a``'s share of the wins."""
        return rate_interval(self.wins)

    def mirrored(self) -> "Pairing":
        """The same games as ``b`` saw them, if there are two sides."""
        margin = Interval(0 - self.margin.mean, 0 - self.margin.high, 0 - self.margin.low)
        return Pairing(self.b, self.a, 1 - self.wins, margin, self.games_cut_off)


@dataclass(frozen=True, eq=False, repr=False)
class Tournament:
    """A finished round robin. Agents are numbered in the order in which they were given."""

    settings: dict[str, Any]
    """All that fixes the results: agents and their hashes, rules, unit, deals and seed."""
    pairings: tuple[Pairing, ...]
    ratings: Ratings
    folder: Path | None
    resumed: int
    """How many pairings were read from the folder instead of played."""

    @property
    def names(self) -> tuple[str, ...]:
        """The agents' names."""
        return tuple(agent["name"] for agent in self.settings["agents"])

    @functools.cached_property
    def cross_table(self) -> dict[tuple[int, int], Pairing]:
        """The pairing of every agent against every other, both ways round."""
        table = {(each.b, each.a): each.mirrored() for each in self.pairings}
        return table | {(each.a, each.b): each for each in self.pairings}

    @property
    def standings(self) -> list[dict[str, Any]]:
        """From the highest rating down: each agent's figures, and its lead over the next."""
        order = np.argsort(-self.ratings.elo.round(6), kind="stable").tolist()
        rows = []
        for rank, (agent, below) in enumerate(zip(order, [*order[1:], None], strict=True), 1):
            own = [each for each in self.cross_table.values() if each.a == agent]
            lead = None if below is None else self.ratings.lead(agent, below)
            rows.append(
                {
                    "rank": rank,
                    "name": self.names[agent],
                    "sha256": self.settings["agents"][agent]["sha256"],
                    "rating": self.ratings.interval(agent)._asdict(),
                    "win_rate": rate_interval(np.mean([each.wins for each in own], 0))._asdict(),
                    "lead": None if lead is None else lead._asdict(),
                    "lead_significant": None if lead is None else lead.low > 1e-6,
                }
            )
        return rows

    def to_dict(self) -> dict[str, Any]:
        """What ``casino tournament --json`` prints, and ``results.json`` holds."""
        cells = [
            {
                "agent": self.names[a],
                "opponent": self.names[b],
                "win_rate": pairing.win_rate._asdict(),
                "margin": pairing.margin._asdict(),
            }
            for (a, b), pairing in sorted(self.cross_table.items())
        ]
        return {
            "format": "casino-tournament",
            "version": FORMAT_VERSION,
            **self.settings,
            "resamples": len(self.ratings.resampled),
            "separated": self.ratings.separated,
            "games_cut_off": sum(pairing.games_cut_off for pairing in self.pairings),
            "standings": self.standings,
            "cross_table": cells,
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``results.json``, ``ratings.csv``, ``cross_table.csv`` and ``report.html``."""
        write_reports(self.to_dict(), Path(folder))

    def __str__(self) -> str:
        lines = [describe(self.settings)]
        for row in self.standings:
            rating = "{mean:.0f} ({low:.0f} to {high:.0f})".format(**row["rating"])
            lines.append(f"{row['rank']:>2}. {rating}  {printable(row['name'])}")
        return "\n".join(lines)

    __repr__ = __str__


class _Folder:
    """The settings, and a file for each finished pairing. Each file appears whole or not at all."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path, self._settings = path, settings
        self._settings_file, self._fingerprint = path / "settings.json", _fingerprint(settings)
        if path.exists() and not path.is_dir():
            raise CasinoError(f"{path} is a file, but a tournament needs a folder")
        self._check_is_ours()
        for name in REPORT_FILES:
            check_writable(path / name)

    def _check_is_ours(self) -> None:
        if not self._settings_file.exists():
            for name in (*REPORT_FILES, "pairings"):
                if (self.path / name).exists():
                    raise self._refusal(f"has {name} but no tournament's settings.json")
            return
        stored = read_json(self._settings_file, _SETTINGS, FORMAT_VERSION, "choose another folder")
        for name, wanted in self._settings.items():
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
            margin = Interval(*(float(stored["margin"][part]) for part in Interval._fields))
            cut_off = integer("games_cut_off", stored["games_cut_off"], 0)
            sound = wins.shape == (self._settings["deals"],) and ((wins >= 0) & (wins <= 1)).all()
        except (KeyError, TypeError, ValueError, OverflowError):
            sound = False
        if not sound or not np.isfinite(margin).all():
            raise CasinoError(f"{file} is damaged: {remedy}")
        return Pairing(a, b, wins, margin, cut_off)

    def store(self, pairing: Pairing) -> None:
        # The settings wait for a result, so that a mistyped first try does not claim the folder.
        self._check_is_ours()
        if not self._settings_file.exists():
            _write(self._settings_file, _SETTINGS, self._settings, indent=2)
        fields = {
            "settings": self._fingerprint,
            "a": pairing.a,
            "b": pairing.b,
            "margin": pairing.margin._asdict(),
            "games_cut_off": pairing.games_cut_off,
            "wins": pairing.wins.tolist(),
        }
        _write(self._file(pairing.a, pairing.b), _PAIRING, fields)


def _write(file: Path, kind: str, fields: dict[str, Any], indent: int | None = None) -> None:
    stored = {"format": kind, "version": FORMAT_VERSION} | fields
    write_file(file, json.dumps(stored, indent=indent, allow_nan=False) + "\n")


def _difference(name: str, stored: Any, wanted: Any) -> str:
    if name == "agents" and isinstance(stored, list) and all(isinstance(a, dict) for a in stored):
        if (names := [agent.get("name") for agent in stored]) != [a["name"] for a in wanted]:
            return f"holds a tournament of other agents, or in another order: {shown(names)}"
        changed = next(new for old, new in zip(stored, wanted, strict=True) if old != new)
        return f"holds results of {shown(changed['name'])}, which has changed since"
    return f"holds a tournament with {name} {shown(stored)}, not {shown(wanted)}"


def _fingerprint(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def _entrants(agents: Any, allow_pickle: bool) -> list[tuple[Entrant, dict[str, Any]]]:
    """Each agent, and what identifies it."""
    is_named = isinstance(agents, Mapping)
    given = list(agents.items()) if is_named else [(None, a) for a in listed("agents", agents)]
    integer("the number of agents", len(given), 2, MAX_AGENTS)
    found: dict[str, tuple[Entrant, dict[str, Any]]] = {}
    for name, agent in given:
        if is_named and not isinstance(name, str):
            raise CasinoError(f"an agent's name must be text, not {shown(name)}")
        entrant = Entrant.of(agent, allow_pickle=allow_pickle)
        if (name := entrant.name if name is None else name) in found:
            raise CasinoError(
                f"{shown(name)} is entered twice (in Python, a dict gives each agent its own name)"
            )
        spec = None if entrant.spec is None else os.fspath(entrant.spec)
        identity = {"name": name, "spec": spec, "sha256": entrant.sha256}
        found[name] = entrant, identity | {"source_sha256": _source_hash(spec)}
    return list(found.values())


def _source_hash(spec: str | None) -> str | None:
    """For ``package.module:factory``, the hash of that module's file."""
    module, _, factory = (spec or "").partition(":")
    if not factory or "=" in factory.partition(":")[0]:
        return None
    file = getattr(sys.modules.get(module), "__file__", None)
    is_there = file is not None and os.path.isfile(file)
    return hashlib.sha256(Path(str(file)).read_bytes()).hexdigest() if is_there else None


def tournament(
    agents: Iterable[Any] | Mapping[str, Any],
    rules: Rules | str = "finnish",
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    under: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    max_rounds: int = 50,
    allow_pickle: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Play every pairing on the same ``rounds`` (2,000 by default) or ``matches``, and rate them.

    ``agents`` are agents or specs, in a list or in a dict by name. With more than two sides, each
    pairing is played both ways round. The folder ``out`` gets each pairing as it finishes, and the
    reports; the same call resumes from it, and one with other settings is refused. ``under`` is
    instead a place for a folder named after the settings. With neither, nothing is written.
    ``progress`` is told the deals done and their number, over all pairings. ``workers`` and
    ``ray`` are as in ``evaluate``.
    """
    terms = Terms.of(rules, rounds, matches, seed, max_rounds)
    rules, deals, seed = terms.rules, terms.deals, terms.seed
    if out is not None and under is not None:
        raise CasinoError("give out or under, not both")
    if not isinstance(place := under if out is None else out, str | os.PathLike | None):
        raise CasinoError(f"a tournament's folder is named by a path, not by {shown(place)}")
    players, identities = zip(*_entrants(agents, allow_pickle), strict=True)
    settings = {
        "protocol": PROTOCOL,
        "agents": list(identities),
        "rules": rules.to_dict(),
        "unit": terms.unit,
        "deals": deals,
        "seed": seed,
        "max_rounds": terms.max_rounds,
    }
    if under is not None:
        out = Path(under, f"tournament-{_fingerprint(settings)[:8]}")
    folder = None if out is None else _Folder(Path(out), settings)

    schedule = itertools.combinations if rules.sides == 2 else itertools.permutations
    pairs = [(a, b) for a, b in schedule(range(len(players)), 2)]
    done = {pair: found for pair in pairs if folder and (found := folder.load(*pair))}
    resumed = len(done)
    missing, outcomes = [pair for pair in pairs if pair not in done], []
    duels = [Duel(players[a], players[b], terms) for a, b in missing]
    with Workers(workers, ray=ray) as pool, contextlib.closing(play_blocks(duels, pool)) as blocks:
        for block, played in blocks:
            outcomes.append(played.outcomes)
            if progress:
                progress(len(done) * deals + block.end, len(pairs) * deals)
            if block.end < deals:
                continue
            (a, b), result, outcomes = missing[block.duel], duels[block.duel].result(outcomes), []
            cut_off = result.to_dict()["games_cut_off"]
            done[a, b] = Pairing(a, b, result.wins.mean(axis=1), result.margin, cut_off)
            if folder:
                folder.store(done[a, b])

    ratings = fit_ratings({pair: done[pair].wins for pair in pairs}, sides=rules.sides, seed=seed)
    pairings = tuple(done[pair] for pair in pairs)
    finished = Tournament(settings, pairings, ratings, folder.path if folder else None, resumed)
    if folder:
        finished.save(folder.path)
    return finished
