"""Playing a round robin on shared deals."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from casino_agents.evaluation.blocks import Duel, Terms, play_blocks
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.ratings import fit_ratings
from casino_agents.evaluation.result import PROTOCOL
from casino_agents.evaluation.standings import Pairing, Tournament
from casino_agents.evaluation.tournament_folder import TournamentFolder, fingerprint
from casino_agents.jobs import Workers
from casino_agents.specs import source_hash
from casino_env import CasinoError, Rules
from casino_env._model.setup import listed
from casino_env._support.checks import integer, shown

__all__: list[str] = []

MAX_AGENTS = 64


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
        found[name] = entrant, identity | {"source_sha256": source_hash(spec)}
    return list(found.values())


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
        out = Path(under, f"tournament-{fingerprint(settings)[:8]}")
    folder = None if out is None else TournamentFolder(Path(out), settings)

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
