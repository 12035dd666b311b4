"""Playing a round robin on shared deals."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from casino_agents.evaluation.blocks import Terms
from casino_agents.evaluation.pairings import (
    Schedule,
    entered_agents,
    named_entrants,
    open_store,
    settings_of,
)
from casino_agents.evaluation.ratings import fit_ratings
from casino_agents.evaluation.standings import Tournament
from casino_agents.jobs import Workers
from casino_agents.specs import rules_for
from casino_env import Rules


def tournament(
    agents: Iterable[Any] | Mapping[str, Any],
    rules: Rules | str | None = None,
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    correct_luck: bool = False,
    out: str | os.PathLike[str] | None = None,
    under: str | os.PathLike[str] | None = None,
    assume_unchanged: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    max_rounds: int = 50,
    allow_pickle: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Play every pairing on the same ``rounds`` (2,000 by default) or ``matches``, and rate them.

    ``agents`` are agents or specs, in a list or in a dict by name. The ``rules`` are by default
    those that they learned, or else ``finnish``. With more than two sides, each pairing is played
    both ways round.

    The folder ``out`` gets each pairing as it finishes, and the reports; the same call resumes from
    it, and one with other settings is refused. ``under`` is instead a place for a folder named
    after the settings. With neither, nothing is written. The pairings of agent objects and of
    your own code are played again, as are all once casino-env has changed, unless you
    ``assume_unchanged``.

    ``progress`` is told the deals done and their number, over all pairings. ``workers``,
    ``ray`` and ``correct_luck`` are as in ``evaluate``. Ratings go by wins, which keep their luck.
    """
    given = entered_agents(agents, allow_pickle=allow_pickle)
    rules = rules_for([entrant for _, entrant in given], rules)
    terms = Terms.of(rules, rounds, matches, seed, max_rounds, correct_luck=correct_luck)
    entrants = named_entrants(given, rules)
    settings = settings_of(entrants, terms)
    store = open_store(settings, out, under, assume_unchanged=assume_unchanged)

    players = list(entrants.values())
    pairs_of = itertools.combinations if rules.sides == 2 else itertools.permutations
    sides = {(a, b): ([players[a]], [players[b]]) for a, b in pairs_of(range(len(players)), 2)}
    schedule = Schedule(sides, terms, settings, store)
    pairings, resumed = schedule.play(Workers(workers, ray=ray), progress)

    wins = {(each.a, each.b): each.wins for each in pairings}
    ratings = fit_ratings(wins, sides=rules.sides, seed=terms.seed)
    finished = Tournament(settings, pairings, ratings, store.path if store else None, resumed)
    if store:
        finished.save(store.path)
    return finished
