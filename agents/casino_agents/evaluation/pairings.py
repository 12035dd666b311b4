"""Playing many pairings on shared deals, with a folder to resume from."""

import contextlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from casino_agents.evaluation.blocks import Duel, Terms, play_blocks
from casino_agents.evaluation.entrants import Entrant, Side
from casino_agents.evaluation.result import PROTOCOL
from casino_agents.evaluation.standings import Pairing
from casino_agents.evaluation.tournament_folder import TournamentFolder, fingerprint
from casino_agents.jobs import Workers
from casino_agents.specs import source_hash
from casino_env import CasinoError
from casino_env._model.setup import listed
from casino_env._support.checks import integer, shown

__all__: list[str] = []

MAX_AGENTS = 64


def identity(entrant: Entrant) -> dict[str, Any]:
    """What tells whether stored results are of this agent."""
    spec = None if entrant.spec is None else os.fspath(entrant.spec)
    hashes = {"sha256": entrant.sha256, "source_sha256": source_hash(spec)}
    return {"name": entrant.name, "spec": spec} | hashes


def named_entrants(agents: Any, allow_pickle: bool) -> dict[str, Entrant]:
    """From agents or specs, in a list or in a dict by name."""
    is_named = isinstance(agents, Mapping)
    given = list(agents.items()) if is_named else [(None, a) for a in listed("agents", agents)]
    integer("the number of agents", len(given), 2, MAX_AGENTS)
    found: dict[str, Entrant] = {}
    for name, agent in given:
        if is_named and not isinstance(name, str):
            raise CasinoError(f"an agent's name must be text, not {shown(name)}")
        entrant = Entrant.of(agent, allow_pickle=allow_pickle)
        if (name := entrant.name if name is None else name) in found:
            raise CasinoError(
                f"{shown(name)} is entered twice (in Python, a dict gives each agent its own name)"
            )
        found[name] = entrant
    return found


def settings_of(entrants: Mapping[str, Entrant], terms: Terms) -> dict[str, Any]:
    """All that fixes the results."""
    return {
        "protocol": PROTOCOL,
        "agents": [identity(entrant) | {"name": name} for name, entrant in entrants.items()],
        "rules": terms.rules.to_dict(),
        "unit": terms.unit,
        "deals": terms.deals,
        "seed": terms.seed,
        "max_rounds": terms.max_rounds,
        **({"correct_luck": True} if terms.correct_luck else {}),
    }


class Place(NamedTuple):
    """Where results go: the folder ``out``, a new one ``under`` another, or nowhere."""

    out: str | os.PathLike[str] | None
    under: str | os.PathLike[str] | None

    def checked(self) -> "Place":
        if self.out is not None and self.under is not None:
            raise CasinoError("give out or under, not both")
        for path in (path for path in self if not isinstance(path, str | os.PathLike | None)):
            raise CasinoError(f"a tournament's folder is named by a path, not by {shown(path)}")
        return self

    def folder(self, kind: str, settings: dict[str, Any]) -> TournamentFolder | None:
        out = self.out
        if self.under is not None:
            out = Path(self.under, f"{kind}-{fingerprint(settings)[:8]}")
        return None if out is None else TournamentFolder(Path(out), settings)


@dataclass(frozen=True)
class Schedule:
    """The two sides of each pairing, by the pair of agents' numbers that it is stored under."""

    sides: Mapping[tuple[int, int], tuple[Side, Side]]
    terms: Terms

    def play(
        self,
        folder: TournamentFolder | None,
        workers: Workers,
        progress: Callable[[int, int], None] | None,
    ) -> tuple[tuple[Pairing, ...], int]:
        """Every pairing, and how many of them the folder held already."""
        pairs, deals = list(self.sides), self.terms.deals
        done = {pair: found for pair in pairs if folder and (found := folder.load(*pair))}
        missing, outcomes = [pair for pair in pairs if pair not in done], []
        duels = [Duel(*self.sides[pair], self.terms) for pair in missing]
        with workers as pool, contextlib.closing(play_blocks(duels, pool)) as blocks:
            for block, played in blocks:
                outcomes.append(played.outcomes)
                if progress:
                    progress(len(done) * deals + block.end, len(pairs) * deals)
                if block.end < deals:
                    continue
                pair, result, outcomes = missing[block.duel], duels[block.duel].result(outcomes), []
                cut_off = result.to_dict()["games_cut_off"]
                wins, corrected = result.wins.mean(axis=1), result.corrected_margin
                done[pair] = Pairing(*pair, wins, result.margin, cut_off, corrected)
                if folder:
                    folder.store(done[pair])
        return tuple(done[pair] for pair in pairs), len(pairs) - len(missing)
