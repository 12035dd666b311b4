"""Playing a round robin on shared deals."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from casino_agents.evaluation.blocks import Terms
from casino_agents.evaluation.pairings import Place, Schedule, named_entrants, settings_of
from casino_agents.evaluation.ratings import fit_ratings
from casino_agents.evaluation.standings import Tournament
from casino_agents.jobs import Workers
from casino_env import Rules

__all__: list[str] = []


def tournament(
    agents: Iterable[Any] | Mapping[str, Any],
    rules: Rules | str = "finnish",
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    correct_luck: bool = False,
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
    ``progress`` is told the deals done and their number, over all pairings. ``workers``,
    ``ray`` and ``correct_luck`` are as in ``evaluate``. Ratings go by wins, which keep their luck.
    """
    terms = Terms.of(rules, rounds, matches, seed, max_rounds, correct_luck=correct_luck)
    place, entrants = Place(out, under).checked(), named_entrants(agents, allow_pickle)
    settings, players = settings_of(entrants, terms), list(entrants.values())
    folder, sides = place.folder("tournament", settings), terms.rules.sides

    pairs_of = itertools.combinations if sides == 2 else itertools.permutations
    duels = {(a, b): ([players[a]], [players[b]]) for a, b in pairs_of(range(len(players)), 2)}
    pairings, resumed = Schedule(duels, terms).play(folder, Workers(workers, ray=ray), progress)

    wins = {(each.a, each.b): each.wins for each in pairings}
    ratings = fit_ratings(wins, sides=sides, seed=terms.seed)
    finished = Tournament(settings, pairings, ratings, folder.path if folder else None, resumed)
    if folder:
        finished.save(folder.path)
    return finished
