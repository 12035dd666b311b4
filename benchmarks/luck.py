"""What the correction for luck gains and costs: ``python -m benchmarks.luck A B RULES``."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from casino_agents import evaluate
from casino_agents.search.luck.meter import measure_luck
from casino_agents.search.luck.model import require_model
from casino_env import Moves, States, read_records
from casino_env._support.arrays import Array

_GAMES = 1024  # measured at once, as in an evaluation of agents that play batches
_RESAMPLES = 2000


def _ratio(corrected: Array, plain: Array) -> str:
    """The ratio of the variances, with a bootstrap's 95% interval over the rows."""
    draws = np.random.default_rng(0).integers(len(plain), size=(_RESAMPLES, len(plain)))
    low, high = np.quantile([corrected[d].var() / plain[d].var() for d in draws], [0.025, 0.975])
    return f"{corrected.var() / plain.var():.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("a", "b", "rules"):
        parser.add_argument(name)
    parser.add_argument("--rounds", type=int, default=8192)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file, options = Path(folder, "games.jsonl"), {"rounds": given.rounds, "workers": 1}
        result = evaluate(given.a, given.b, given.rules, correct_luck=True, record=file, **options)
        records = list(read_records(file))
    assert result.corrected_margins is not None
    print(result)
    print("A duplicate deal:", _ratio(result.corrected_margins.mean(1), result.margins.mean(1)))

    model, lucks, seconds = require_model(result.rules), [], 0.0
    for first in range(0, len(records), _GAMES):
        some = records[first : first + _GAMES]
        plies = list(map(Moves.of, zip(*(record.moves for record in some), strict=True)))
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
    main()
