"""``counter``: a heuristic that counts cards and looks one move ahead."""

import numpy as np

from casino_agents._rows import RowScoringAgent
from casino_env import Encoding, Rules
from casino_env._support.arrays import Array

__all__: list[str] = []

_TALLY_WORTH = np.array([0.20, 0.15, 1.0], np.float32)  # of a card, a spade and a point
_OBSERVED_WORTH = 0.05

# How much each consideration counts, beside the worth that a move captures.
LOSS = 0.8  # what the next seat can be expected to take, sweeps included
FOLLOW_UP = 0.2  # what the hand could take next turn
SAFE_BUILD = 0.9  # a build, and the card that will take it, as far as no rival can
KEPT = 0.4  # a card kept in the hand may yet be saved
LAST_CAPTURE = 0.8  # the table, to whoever captures late in the final deal


class CounterAgent(RowScoringAgent):
    """Weighs what each move takes against what the unseen cards could take after it."""

    def __init__(self) -> None:
        super().__init__(Encoding(Rules(), "menu"), seed=0)

    def _scores(self, summaries: Array, rows: Array, games: Array) -> Array:
        def row(name: str) -> Array:
            return rows[:, self._row[name].start].astype(np.float32)

        def worth(name: str) -> Array:
            return rows[:, self._row[name]].astype(np.float32) @ _TALLY_WORTH

        captures, cards_left = row("verb"), row("hand_tally")
        final_deal = summaries[games, self._summary["final_deal"].start]
        safety = (1 - row("build_risk") / 100) * (1 - row("raise_risk") / 100)
        builds = worth("own_builds") + _TALLY_WORTH[0] * (row("own_builds") > 0)
        stays_last = (1 - row("capture_risk") / 100) / (1 + cards_left) ** 2
        # On the final deal, a card that could still capture is a claim on the leftovers too.
        claim = np.maximum(captures * stays_last, 0.25 * (row("own_capturers") > 0))
        return np.asarray(
            captures * worth("tally")
            + row("sweep")
            - LOSS * _OBSERVED_WORTH * row("expected_loss")
            + FOLLOW_UP * _OBSERVED_WORTH * row("own_best")
            + SAFE_BUILD * safety * builds
            + KEPT * worth("hand_tally")
            + LAST_CAPTURE * final_deal * claim * 2 * worth("table_tally")
        )
