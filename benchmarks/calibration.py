"""Whether an agent's chances to win come true: ``python -m benchmarks.calibration FILE AGENT``.

It is asked about one random turn in each round of some recorded matches. The turns are grouped by
the chance that it states for the mover, and set against how often the mover went on to win.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import typer

from casino_agents import load
from casino_agents.evaluation.intervals import ratio_interval
from casino_env import Record, read_records

_GROUPS = 5


def claims(record: Record, agent: Any, rng: np.random.Generator) -> Iterator[tuple[float, bool]]:
    """For one turn of each round: the chance stated for the mover, and whether the mover won."""
    game = record.start()
    winner = record.game.winner
    moves_a_round = len(record.rules.deck) - record.rules.table_size
    asked = rng.integers(moves_a_round, size=len(record.decks))
    for number, move in enumerate(record.moves):
        if number % moves_a_round == asked[number // moves_a_round]:
            view = game.view(game.to_move)
            yield max(agent.move_values(view).values()), view.side == winner
        game.play(move)


def main(file: str, spec: str) -> None:
    agent = load(spec, seed=0)
    rng = np.random.default_rng(0)
    claims_made = [
        (match, chance, came_true)
        for match, record in enumerate(read_records(file))
        for chance, came_true in claims(record, agent, rng)
    ]
    matches, stated, won = np.array(claims_made, float).T
    groups = np.minimum(stated * _GROUPS, _GROUPS - 1).astype(int)
    for group in np.unique(groups):
        # The turns of one match share its result, so the interval counts matches.
        inside = groups == group
        _, units = np.unique(matches[inside], return_inverse=True)
        rate = ratio_interval(np.bincount(units, won[inside]), np.bincount(units))
        print(
            f"{inside.sum():5} turns: stated {stated[inside].mean():.1%},"
            f" won {rate.mean:.1%} ({rate.low:.1%} to {rate.high:.1%})"
        )


if __name__ == "__main__":
    typer.run(main)
