"""How large a small game is: ``python -m benchmarks.solving RULES [AGENT ...]``.

For each agent it gives the exact exploitability, the decisions that the solver asked about, and its
CPU time and peak memory. ``--stakes`` adds what seeing the other hand would gain a best response,
and how the agent's own rounds are decided.
"""

import resource
import time
import warnings
from typing import Annotated

import numpy as np
import typer

from casino_agents import exploitability, load
from casino_agents.search.exact_response import Solver, _Worlds
from casino_agents.search.rival import Rival
from casino_env import Rules, States
from casino_env.rules.scoring import CATEGORIES
from casino_env.support.checks import Array

_ROUNDS = 20_000


class _Seer(Solver):
    """Chooses in each world apart, as if it saw the other hand."""

    def _values(self, worlds: _Worlds) -> Array:
        return super()._values(worlds._replace(public_states=np.arange(len(worlds.states))))


def _print_stakes(spec: str, rules: Rules, fair: float) -> None:
    seeing = np.mean([_Seer(Rival(load(spec, 0)), seat).round_value(rules) for seat in range(2)])
    print(f"  Seeing the other hand would gain the best response {seeing - fair:.2f} more.")
    states = States.from_seeds(np.arange(_ROUNDS), rules)
    states.play_out(load(spec, 0))
    leads = dict(zip(CATEGORIES, (states.sheets[:, :, 0] - states.sheets[:, :, 1]).T, strict=True))
    for name, lead in leads.items():
        print(f"  {name}: the leader {np.mean(lead > 0):.0%}, the other {np.mean(lead < 0):.0%}")


def main(
    rules: str, agents: Annotated[list[str] | None, typer.Argument()] = None, stakes: bool = False
) -> None:
    warnings.filterwarnings("ignore", "this network was trained on")
    for spec in agents or ["net:sample=true"]:
        exploitability(spec, "mini")  # so that compiling is not timed
        started = time.process_time()
        result = exploitability(spec, rules)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF)
        print(
            f"{result}\n  {result.decisions:,} decisions, {seconds:.1f} s,"
            f" {peak.ru_maxrss / 1024:.0f} MB",
            flush=True,
        )
        if stakes:
            _print_stakes(spec, result.rules, result.exploitability)


if __name__ == "__main__":
    typer.run(main)
