"""The pairs of a tournament about which two of its tests disagree, and why they can."""

import itertools

from casino_agents.reports.cells import Results, aim_of, side_of
from casino_env import Rules

__all__: list[str] = []

_RATING_ALONE = (
    "The lead in rating is significant, but the pair's own win rate is not. A rating also draws on"
    " the games against all other agents, and a win rate's interval is the more cautious one."
)
_PAIR_ALONE = (
    "The pair's own win rate is significant, but the lead in rating is not. A rating also counts"
    " the games against all other agents, and one more tied game in each pairing."
)
_UPSET = (
    "The agent that is rated lower wins significantly more of the pair's own games. It does worse"
    " against the others, and one rating cannot show such a cycle."
)
_MARGIN_ALONE = (
    "The margin is significant, but the win rate is not. A margin counts by how much each round was"
    " won, so it usually needs fewer deals to show a difference."
)
_WINS_ALONE = (
    "The win rate is significant, but the margin is not, or favours the other agent. Many narrow"
    " wins can be outweighed in points by a few heavy losses."
)


def disagreements(results: Results) -> dict[str, list[tuple[str, str]]]:
    """Reasons, each with its pairs. A pair begins with the agent that a test finds better."""
    sides = Rules.from_dict(results["rules"]).sides
    cells = {(cell["agent"], cell["opponent"]): cell for cell in results["cross_table"]}
    margin = "corrected_margin" if "correct_luck" in results else "margin"
    found: dict[str, list[tuple[str, str]]] = {}
    for above, below in itertools.combinations(results["standings"], 2):
        pair = above["name"], below["name"]
        wins = side_of(cells[pair]["win_rate"], 1 / sides)
        points = side_of(cells[pair][margin], 0) * aim_of(results, margin)
        is_next = below["rank"] == above["rank"] + 1  # only neighbours' ratings are tested
        reasons = {
            _RATING_ALONE: int(is_next and above["lead_significant"] and not wins),
            _PAIR_ALONE: int(is_next and not above["lead_significant"] and wins > 0),
            _UPSET: min(wins, 0),
            _MARGIN_ALONE: 0 if wins else points,
            _WINS_ALONE: wins if wins != points else 0,
        }
        for reason, favoured in reasons.items():
            if favoured:
                found.setdefault(reason, []).append(pair if favoured > 0 else (pair[1], pair[0]))
    return found
