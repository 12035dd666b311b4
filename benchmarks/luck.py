"""What the correction for luck gains and costs: ``python -m benchmarks.luck A B RULES``."""

import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from casino_agents import evaluate
from casino_agents.evaluation.luck import measure_luck, require_model
from casino_env import Moves, States, read_records
from casino_env.support.checks import Array

_GAMES = 1024  # measured at once, as in an evaluation of agents that play batches
_RESAMPLES = 2000


def _ratio(corrected: Array, plain: Array) -> str:
    """The ratio of the variances, with a bootstrap's 95% interval over the rows."""
    draws = np.random.default_rng(0).integers(len(plain), size=(_RESAMPLES, len(plain)))
    low, high = np.quantile([corrected[d].var() / plain[d].var() for d in draws], [0.025, 0.975])
    return f"{corrected.var() / plain.var():.2f} ({low:.2f} to {high:.2f})"


def main(a: str, b: str, rules: str, rounds: int = 8192) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "games.jsonl")
        options = {"rounds": rounds, "workers": 1}
        result = evaluate(a, b, rules, correct_luck=True, record=file, **options)
        records = list(read_records(file))
    assert result.corrected_margins is not None
    print(result)
    print("A duplicate deal:", _ratio(result.corrected_margins.mean(1), result.margins.mean(1)))

    model = require_model(result.rules)
    lucks = []
    seconds = 0.0
    for first in range(0, len(records), _GAMES):
        some = records[first : first + _GAMES]
        plies = [
            Moves.of([record.moves[ply] for record in some]) for ply in range(len(some[0].moves))
        ]
        states = States.from_games([record.start() for record in some])
        players = np.resize([[0, 1], [1, 0]], (len(some), 2))
        started = time.process_time()
        measure_luck(model, states.copy(), plies, players, first_deals=False)
        seconds += time.process_time() - started
        lucks.append(measure_luck(model, states, plies, players, first_deals=True))
    whole = np.concatenate(lucks).reshape(-1, 2) * (1, -1)
    print("A single round:", _ratio(result.margins - whole, result.margins))
    print(f"{1000 * seconds / len(records):.2f} ms a game")


if __name__ == "__main__":
    typer.run(main)
