"""What the correction for luck gains and costs: ``python -m benchmarks.luck A B [RULES ...]``.

Without rules, it takes every preset for two players.
"""

import time
import warnings
from typing import Annotated

import numpy as np
import typer

from casino_agents import evaluate
from casino_agents.evaluation.intervals import ratio_interval
from casino_env.rules import PRESETS, Rules
from casino_env.support.checks import Array

_RESAMPLES = 2000


def _ratio(corrected: Array, plain: Array) -> str:
    """The ratio of the variances, with a bootstrap's 95% interval over the deals."""
    draws = np.random.default_rng(0).integers(len(plain), size=(_RESAMPLES, len(plain)))
    low, high = np.quantile([corrected[d].var() / plain[d].var() for d in draws], [0.025, 0.975])
    return f"{corrected.var() / plain.var():.2f} ({low:.2f} to {high:.2f})"


def main(
    a: str, b: str, rules: Annotated[list[str] | None, typer.Argument()] = None, rounds: int = 2048
) -> None:
    warnings.filterwarnings("ignore", "this network was trained on")
    for name in rules or [name for name in PRESETS if Rules.preset(name).players == 2]:
        evaluate(a, b, name, rounds=2, correct_luck=True, workers=1)  # so that loading is not timed
        started = time.process_time()
        result = evaluate(a, b, name, rounds=rounds, correct_luck=True, workers=1)
        milliseconds = 1000 * (time.process_time() - started) / (2 * rounds)
        assert result.corrected_margins is not None
        corrected = result.corrected_margins.mean(axis=1)
        plain = result.margins.mean(axis=1)
        mean, low, high = ratio_interval(plain - corrected, np.ones(rounds))
        print(
            f"{name}: variance left {_ratio(corrected, plain)}, mean correction {mean:+.3f}"
            f" ({low:+.3f} to {high:+.3f}), {milliseconds:.1f} ms a game in all",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
