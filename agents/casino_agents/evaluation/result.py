"""The result of an evaluation, as figures, as JSON and as a table of deals."""

import io
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_agents.evaluation.arena import Outcomes
from casino_agents.evaluation.intervals import Interval, rate_interval, ratio_interval
from casino_agents.evaluation.replies import reply_figures
from casino_agents.reports.results import describe_replies
from casino_env import Rules
from casino_env.rules.rules import round_points
from casino_env.support.checks import Array
from casino_env.support.files import write_file

PROTOCOL = "casino-duplicate-v1"
"""Names the deals that a seed gives, the seating, and how the figures are counted."""
FORMAT_VERSION = 1
DEAL_COLUMNS: tuple[str, ...] = (
    "version",
    "deal",
    "side_of_a",
    "rounds",
    "points_a",
    "points_b",
    "margin",
    "win",
)


def _own(by_side: Array) -> Array:
    """A's entries of an array that is deals × seatings × ... × sides."""
    return np.moveaxis(np.diagonal(by_side, axis1=1, axis2=-1), -1, 1)


def _rivals(by_side: Array) -> Array:
    """The mean of the other sides' entries."""
    return np.asarray((by_side.sum(axis=-1) - _own(by_side)) / (by_side.shape[-1] - 1))


def points_at_stake(rules: Rules) -> float:
    """By how much one round's margin may be expected to differ from the usual."""
    return round_points(rules) or rules.sweep_points


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How agent A did against agent B. Margins are in points a round; intervals are over deals."""

    names: tuple[str, ...]
    hashes: tuple[str | None, ...]
    """The SHA-256 of each agent's file, if it came from one."""
    rules: Rules
    unit: str
    """``rounds`` or ``matches``."""
    seed: int
    max_rounds: int
    error_rate: float
    """That of each interval: 0.05, or each look's share of it in a sequential test."""
    _outcomes: Outcomes = field()
    _seats: tuple[list[dict[str, Any]], ...] = ([], [])
    _is_corrected: bool = False

    @property
    def deals(self) -> int:
        """How many deals were played, each from every side."""
        return len(self._outcomes.rounds)

    @property
    def margins(self) -> NDArray[np.float64]:
        """A's points less the other sides' mean in each game: deals × A's sides."""
        points = self._outcomes.sheets.sum(axis=2)
        return np.asarray(_own(points) - _rivals(points))

    @property
    def wins(self) -> NDArray[np.float64]:
        """A's share of each game's win: deals × A's sides. A tie, or a match cut off, is shared."""
        points = self.rules.aim * self._outcomes.sheets.sum(axis=2)
        best = (points == points.max(axis=-1, keepdims=True)) | ~self._outcomes.finished[..., None]
        return np.asarray(_own(best) / best.sum(axis=-1))

    def _per_round(self, amounts: Array, seatings: Any = slice(None), stake: float = 0) -> Interval:
        """``amounts`` is deals × A's sides. By default all of a round's points are at stake."""
        rounds = self._outcomes.rounds[:, seatings].sum(axis=1)
        stake = stake or points_at_stake(self.rules)
        return ratio_interval(amounts[:, seatings].sum(axis=1), rounds, self.error_rate, stake)

    @property
    def margin(self) -> Interval:
        """A's points less B's, per round."""
        return self._per_round(self.margins)

    def margins_by_deal(self) -> NDArray[np.float64]:
        """A figure for each deal. Their mean is the margin, and their spread gives its interval.

        Matches differ in their rounds, so this is the delta method's linear form of that ratio.
        """
        points = self.margins.sum(axis=1)
        rounds = self._outcomes.rounds.sum(axis=1)
        mean = points.sum() / rounds.sum()
        return np.asarray(mean + (points - mean * rounds) / rounds.mean())

    @property
    def corrected_margins(self) -> NDArray[np.float64] | None:
        """``margins`` less A's luck, with ``correct_luck``."""
        return self.margins - self._outcomes.lucks * (1, -1) if self._is_corrected else None

    @property
    def corrected_margin(self) -> Interval | None:
        """The margin with the luck of the deals taken out, with ``correct_luck``."""
        margins = self.corrected_margins
        return None if margins is None else self._per_round(margins)

    @property
    def advantage(self) -> Interval:
        """The margin, corrected if it is, and negated under ``lowest_wins``: more is better."""
        margin = self.corrected_margin or self.margin
        return margin.negated() if self.rules.lowest_wins else margin

    @property
    def win_rate(self) -> Interval:
        """A's share of the wins. Equal agents get one over the number of sides."""
        return rate_interval(self.wins.mean(axis=1), self.error_rate)

    @property
    def stronger(self) -> int | None:
        """0 for A or 1 for B, or ``None`` if the difference is not significant.

        Rounds are judged by the ``advantage``, and matches by the win rate.
        """
        by_margin = self.unit == "rounds"
        _, low, high = self.advantage if by_margin else self.win_rate
        even = 0.0 if by_margin else 1 / self.rules.sides
        return 0 if low > even + 1e-12 else 1 if high < even - 1e-12 else None

    @property
    def by_seat(self) -> list[dict[str, Interval]]:
        """A's ``margin`` and ``win_rate`` from each side. Seat 0 leads the first round."""
        margins = self.margins
        wins = self.wins
        return [
            {
                "margin": self._per_round(margins, [side]),
                "win_rate": rate_interval(wins[:, side], self.error_rate),
            }
            for side in range(self.rules.sides)
        ]

    @property
    def by_category(self) -> dict[str, Interval]:
        """The part of the margin that each line of the score sheet gave."""
        sheets = self._outcomes.sheets  # deals × seatings × lines × sides
        margins = _own(sheets) - _rivals(sheets)
        # At stake in a line is the most that it gave in a round, to all sides together.
        given = np.abs(sheets).sum(axis=-1) / self._outcomes.rounds[..., None]
        stakes = given.max(axis=(0, 1))
        return {
            name: self._per_round(margins[..., line], stake=stakes[line])
            for line, name in enumerate(self.rules.categories)
        }

    @property
    def agents(self) -> list[dict[str, Any]]:
        """For A and for B: name, hash, a side's sweeps and builds per round, and time per move.

        A mixed side also has ``seats``: the name and the hash of the agent in each.
        """
        outcomes = self._outcomes
        rounds = outcomes.rounds.sum()
        seconds = outcomes.seconds.sum(axis=0) / outcomes.moves.sum(axis=(0, 1))
        return [
            {
                "name": self.names[agent],
                "sha256": self.hashes[agent],
                "sweeps_per_round": float(share(outcomes.sweeps).sum() / rounds),
                "builds_per_round": float(share(outcomes.builds).sum() / rounds),
                "seconds_per_move": float(seconds[agent]),
            }
            | ({"seats": self._seats[agent]} if len(self._seats[agent]) > 1 else {})
            for agent, share in enumerate((_own, _rivals))
        ]

    @property
    def replies(self) -> list[dict[str, Any]]:
        """For each side that was asked in words: its counts, and its rates of the last two.

        It counts the ``turns``, the ``replies``, the ``illegal`` ones and the ``fallbacks``.
        """
        named = zip(self.names, self._outcomes.replies.sum(axis=0), strict=True)
        return reply_figures(named).get("replies", [])  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """What ``casino eval --json`` prints."""
        stronger = self.stronger
        corrected = self.corrected_margin
        return {
            "format": "casino-evaluation",
            "version": FORMAT_VERSION,
            "protocol": PROTOCOL,
            "rules": self.rules.to_dict(),
            "unit": self.unit,
            "deals": self.deals,
            "seed": self.seed,
            "max_rounds": self.max_rounds,
            "games": int(self._outcomes.rounds.size),
            "rounds_played": int(self._outcomes.rounds.sum()),
            "games_cut_off": int((~self._outcomes.finished).sum()),
            "error_rate": self.error_rate,
            "margin": self.margin._asdict(),
            **({"corrected_margin": corrected._asdict()} if corrected else {}),
            "win_rate": self.win_rate._asdict(),
            "significant": stronger is not None,
            "stronger": None if stronger is None else "AB"[stronger],
            "by_seat": [{k: v._asdict() for k, v in seat.items()} for seat in self.by_seat],
            "by_category": {name: part._asdict() for name, part in self.by_category.items()},
            "agents": self.agents,
            **({"replies": self.replies} if self.replies else {}),
        }

    def save_deals(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV file to ``path``, with a row for each game.

        Its columns are ``version``, ``deal``, ``side_of_a``, ``rounds``, ``points_a``,
        ``points_b``, ``margin`` and ``win``.
        """
        outcomes = self._outcomes
        points = self._outcomes.sheets.sum(axis=2)
        deals, seatings = np.indices(outcomes.rounds.shape)
        version = np.full_like(deals, FORMAT_VERSION)
        scored = (_own(points), _rivals(points))
        columns: tuple[Any, ...] = (
            version,
            deals,
            seatings,
            outcomes.rounds,
            *scored,
            self.margins,
            self.wins,
        )
        names = DEAL_COLUMNS
        if (corrected := self.corrected_margins) is not None:
            names = (*names, "corrected_margin")
            columns = (*columns, corrected)
        rows = np.column_stack([column.ravel() for column in columns])
        content = io.BytesIO()
        np.savetxt(content, rows, "%.10g", ",", header=",".join(names), comments="")
        write_file(path, content.getvalue())

    def __str__(self) -> str:
        (a, b), margin, wins, stronger = self.names, self.margin, self.win_rate, self.stronger
        verdict = "The difference is not significant."
        if stronger is not None:
            verdict = f"{self.names[stronger]} is stronger."
        luckless = ""
        if corrected := self.corrected_margin:
            luckless = " without luck {:+.2f} ({:+.2f} to {:+.2f}),".format(*corrected)
        return (
            f"{a} against {b}, {self.deals:,} duplicate {self.unit}:"
            f" margin {margin.mean:+.2f} ({margin.low:+.2f} to {margin.high:+.2f}) points a round,"
            f"{luckless} win rate {wins.mean:.1%} ({wins.low:.1%} to {wins.high:.1%}). {verdict}"
        ) + "".join(f" {describe_replies(each)}" for each in self.replies)

    __repr__ = __str__
