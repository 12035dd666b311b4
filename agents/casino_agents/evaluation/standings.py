"""What a tournament found: its pairings, its cross table and its standings."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.evaluation.intervals import Interval, rate_interval
from casino_agents.evaluation.ratings import Ratings
from casino_agents.evaluation.replies import reply_figures
from casino_agents.reports import printable
from casino_agents.reports.results import spread
from casino_agents.reports.tournament import describe, write_reports

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Pairing:
    """Agent ``a`` on each side in turn, against agent ``b`` on all the others.

    In cross-play, ``a`` and ``b`` are partners instead, and the figures are their side's.
    """

    a: int
    b: int
    wins: NDArray[np.float64] = field(repr=False)
    """For each deal, ``a``'s mean share of the win."""
    margin: Interval
    """``a``'s points less ``b``'s, per round."""
    games_cut_off: int
    corrected_margin: Interval | None = None
    """The margin with the luck of the deals taken out, with ``correct_luck``."""
    margins: NDArray[np.float64] | None = field(default=None, repr=False)
    """In cross-play, a margin for each deal. Some stored pairings lack them."""
    replies: list[list[int]] | None = field(default=None, repr=False)
    """For the two sides, if either was asked in words: the counts of ``Evaluation.replies``."""

    @property
    def win_rate(self) -> Interval:
        """``a``'s share of the wins."""
        return rate_interval(self.wins)

    def mirrored(self) -> "Pairing":
        """The same games as ``b`` saw them, if there are two sides."""
        margin = self.margin.negated()
        corrected = self.corrected_margin
        corrected = None if corrected is None else corrected.negated()
        return Pairing(self.b, self.a, 1 - self.wins, margin, self.games_cut_off, corrected)

    def _margins(self) -> dict[str, Any]:
        """The margins that it has, ready for JSON."""
        margins = {"margin": self.margin, "corrected_margin": self.corrected_margin}
        return {name: margin._asdict() for name, margin in margins.items() if margin}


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
        """From the highest rating down: each agent's figures, and its lead over the next.

        An end of a rating or a lead is ``None`` if the games put no bound on it.
        """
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
                    "rating": self.ratings.interval(agent).to_dict(),
                    "win_rate": rate_interval(np.mean([each.wins for each in own], 0))._asdict(),
                    "lead": None if lead is None else lead.to_dict(),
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
                **pairing._margins(),
            }
            for (a, b), pairing in sorted(self.cross_table.items())
        ]
        return {
            "format": "casino-tournament",
            "version": FORMAT_VERSION,
            **self.settings,
            "resamples": self.ratings.resamples,
            "separated": self.ratings.separated,
            "games_cut_off": sum(pairing.games_cut_off for pairing in self.pairings),
            "standings": self.standings,
            "cross_table": cells,
            **reply_figures(
                (self.names[agent], counts)
                for each in self.pairings
                for agent, counts in zip((each.a, each.b), each.replies or (), strict=False)
            ),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``results.json``, ``ratings.csv``, ``cross_table.csv`` and ``report.html``."""
        write_reports(self.to_dict(), Path(folder))

    def __str__(self) -> str:
        lines = [describe(self.settings)]
        for row in self.standings:
            rating = f"{row['rating']['mean']:.0f} ({spread(row['rating'], '.0f')})"
            lines.append(f"{row['rank']:>2}. {rating}  {printable(row['name'])}")
        return "\n".join(lines)

    __repr__ = __str__
