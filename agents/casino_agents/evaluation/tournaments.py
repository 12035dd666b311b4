"""Round robins and cross-play, on shared deals."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from casino_agents.evaluation.blocks import Terms
from casino_agents.evaluation.entrants import agents_in, entered, side_of
from casino_agents.evaluation.intervals import Interval, ratio_interval
from casino_agents.evaluation.pairings import (
    Schedule,
    entered_agents,
    identity,
    named_entrants,
    open_store,
    settings_of,
)
from casino_agents.evaluation.ratings import fit_ratings
from casino_agents.evaluation.replies import reply_figures
from casino_agents.evaluation.result import points_at_stake
from casino_agents.evaluation.standings import Pairing, Tournament
from casino_agents.parallel import Workers
from casino_agents.registry import rules_for
from casino_agents.reports import printable
from casino_agents.reports.tournament import (
    describe_cross_play,
    describe_gap,
    write_cross_play_reports,
)
from casino_env import CasinoError, Rules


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
    transcripts: str | os.PathLike[str] | None = None,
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
    ``assume_unchanged``. ``transcripts`` is a folder for the prompts and the replies of agents that
    are asked in words, with a file for each pairing that is played.

    ``progress`` is told the deals done and their number, over all pairings. ``workers``,
    ``ray`` and ``correct_luck`` are as in ``evaluate``. Ratings go by wins, which keep their luck.

    ``seed``, ``max_rounds`` and ``allow_pickle`` are also as in ``evaluate``.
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
    schedule = Schedule(sides, terms, settings, store, transcripts)
    pairings, resumed = schedule.play(Workers(workers, ray=ray), progress)

    wins = {(each.a, each.b): each.wins for each in pairings}
    ratings = fit_ratings(wins, sides=rules.sides, seed=terms.seed)
    finished = Tournament(settings, pairings, ratings, store.path if store else None, resumed)
    if store:
        finished.save(store.path)
    return finished


FORMAT_VERSION = 1
IN_TEAMS = {"players": 4, "teams": True}
"""The switches that cross-play implies."""


@dataclass(frozen=True, eq=False, repr=False)
class CrossPlay:
    """How each pair did. Agents are numbered in the order in which they were given."""

    settings: dict[str, Any]
    """All that fixes the results: as a tournament's, and the side that all played ``against``."""
    table: dict[tuple[int, int], Pairing]
    """By the agents in a side's first and second seat: that side's win rate and margin."""
    folder: Path | None
    resumed: int
    """How many pairs were read from the folder instead of played."""

    @property
    def names(self) -> tuple[str, ...]:
        """The agents' names."""
        return tuple(agent["name"] for agent in self.settings["agents"])

    @property
    def self_less_cross(self) -> dict[str, Interval]:
        """How much better agents do beside themselves than beside each other, deal by deal.

        It has ``win_rate``, and ``margin`` unless a stored pairing lacks its deals' margins.
        """
        stake = points_at_stake(Rules.from_dict(self.settings["rules"]))
        gaps = {"win_rate": self._gap("wins", stake=1.0)}
        if all(pairing.margins is not None for pairing in self.table.values()):
            gaps["margin"] = self._gap("margins", stake)
        return gaps

    def _gap(self, figures: str, stake: float) -> Interval:
        alike = [getattr(each, figures) for each in self.table.values() if each.a == each.b]
        mixed = [getattr(each, figures) for each in self.table.values() if each.a != each.b]
        gaps = np.mean(alike, axis=0) - np.mean(mixed, axis=0)
        return ratio_interval(gaps, np.ones(len(gaps)), stake=stake)

    def _replies(self) -> Iterator[tuple[str, list[int]]]:
        against = " + ".join(agent["name"] for agent in self.settings["against"])
        for (first, second), pairing in self.table.items():
            names = f"{self.names[first]} + {self.names[second]}", against
            yield from zip(names, pairing.replies or (), strict=False)

    def to_dict(self) -> dict[str, Any]:
        """What ``casino tournament --cross-play --json`` prints, and ``results.json`` holds."""
        cells = [
            {
                "first": self.names[first],
                "second": self.names[second],
                "win_rate": pairing.win_rate._asdict(),
                "margin": pairing.margin._asdict(),
            }
            for (first, second), pairing in self.table.items()
        ]
        return {
            "format": "casino-cross-play",
            "version": FORMAT_VERSION,
            **self.settings,
            "games_cut_off": sum(pairing.games_cut_off for pairing in self.table.values()),
            "cross_table": cells,
            "self_less_cross": {name: gap._asdict() for name, gap in self.self_less_cross.items()},
            **reply_figures(self._replies()),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``results.json``, ``cross_table.csv`` and ``report.html``."""
        write_cross_play_reports(self.to_dict(), Path(folder))

    def __str__(self) -> str:
        lines = [describe_cross_play(self.settings)]
        results = self.to_dict()
        for cell in results["cross_table"]:
            margin = "{mean:+.2f} ({low:+.2f} to {high:+.2f})".format(**cell["margin"])
            lines.append(f"{margin}  {cell['first']} + {cell['second']}")
        lines.append(describe_gap(results))
        return "\n".join(map(printable, lines))

    __repr__ = __str__


def cross_play(
    agents: Iterable[Any] | Mapping[str, Any],
    against: Any = "greedy",
    rules: Rules | str | None = None,
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    under: str | os.PathLike[str] | None = None,
    assume_unchanged: bool = False,
    transcripts: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    max_rounds: int = 50,
    allow_pickle: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> CrossPlay:
    """Play every pair of ``agents`` as partners, in both orders and each with itself too.

    All pairs play the same deals ``against`` one side: an agent, a spec or a tuple of two. The
    ``rules`` must have teams. By default they are those that the agents learned, or else
    ``finnish``, for four players in teams. The other arguments are as in ``tournament``.
    """
    given = entered_agents(agents, allow_pickle=allow_pickle)
    against = entered(against, allow_pickle=allow_pickle)
    everyone = [*(entrant for _, entrant in given), *agents_in(against)]
    implied = IN_TEAMS if rules is None else None
    rules = rules_for(everyone, rules, switches=implied)
    if not rules.teams:
        raise CasinoError(f"cross-play needs 4 players in teams, unlike {rules}")
    terms = Terms.of(rules, rounds, matches, seed, max_rounds)
    entrants = named_entrants(given, rules)
    fixed = side_of(against, rules)
    settings = settings_of(entrants, terms) | {"against": [identity(each) for each in fixed]}
    store = open_store(settings, out, under, assume_unchanged=assume_unchanged)

    players = list(entrants.values())
    sides = {}
    for first, second in itertools.product(range(len(players)), repeat=2):
        # An agent that partners itself is one entrant in both seats, as it is in `evaluate`.
        partners = [players[first]] if first == second else [players[first], players[second]]
        sides[first, second] = (partners, fixed)
    schedule = Schedule(sides, terms, settings, store, transcripts)
    pairings, resumed = schedule.play(Workers(workers, ray=ray), progress)

    table = dict(zip(sides, pairings, strict=True))
    finished = CrossPlay(settings, table, store.path if store else None, resumed)
    if store:
        finished.save(store.path)
    return finished
