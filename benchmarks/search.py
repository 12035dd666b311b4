"""What limits ``master``: ``python -m benchmarks.search RULES``.

It plays ``pro`` at several budgets, and then once more while it is shown the other hand. That is no
agent, since an agent is never given the game. Margins are without luck.
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from casino_agents import load
from casino_agents.evaluation.intervals import Interval, ratio_interval
from casino_agents.evaluation.luck import measure_luck
from casino_agents.search import Search
from casino_env import Rules, States, View
from casino_env.engine.game.chance import EVALUATION
from casino_env.engine.packing import seed_series

_BUDGETS = [75, 750, 7500]


class _Seer:
    """A belief that is told the real game."""

    game: States

    def __call__(self, view: View, count: int, seed: int) -> tuple[States, list[float]]:
        return self.game, [1.0]


def _against_pro(agent: Search, seer: _Seer, rules: str, deals: int) -> tuple[Interval, float]:
    """The margin over duplicate rounds, and the milliseconds that a move took."""
    pro = load("pro")
    seeds = seed_series(0, EVALUATION, deals).view(np.uint64)
    states = States.from_seeds(seeds.repeat(2), Rules.preset(rules, rounds=1))
    start = states.copy()
    seats = np.tile([0, 1], deals)
    plies = []
    seconds = 0.0
    while not states.done.all():
        moves = list(states.options(pro).moves)
        for game in np.flatnonzero(states.seat == seats).tolist():
            seer.game = states[game]
            started = time.process_time()
            moves[game] = agent.choose(states.view(game))
            seconds += time.process_time() - started
        states.make(moves)
        plies.append(states.last_moves)
    lucks = measure_luck(start, plies, np.random.default_rng(0), (agent, pro), is_duplicate=True)
    leads = (states.scores[:, 0] - states.scores[:, 1] - lucks[:, 0]).reshape(-1, 2)
    margin = ratio_interval(leads @ [1, -1], np.full(deals, 2))
    return margin, 1000 * seconds / (len(plies) * deals)


def _draw(points: dict[int, tuple[Interval, float]], rules: str, file: Path) -> None:
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    means, lows, highs = np.transpose([margin for margin, _ in points.values()])
    times = [milliseconds for _, milliseconds in points.values()]
    axes.errorbar(times, means, [means - lows, highs - means], marker="o", capsize=3)
    for worlds, place in zip(points, zip(times, means, strict=True), strict=True):
        axes.annotate(f"{worlds:,} worlds", place, (6, -14), textcoords="offset points")
    axes.set(xlabel="Milliseconds a move", xlim=(0, 1.3 * max(times)))
    axes.set(ylabel="Points a round", ylim=(0, None))
    axes.set_title(f"master against pro in {rules}, with 95% intervals")
    figure.savefig(file)


def main(
    rules: str,
    deals: int = 300,
    worlds: Annotated[list[int], typer.Option(help="The budgets.")] = _BUDGETS,
    plot: Annotated[Path | None, typer.Option(help="Draw the curve into this file.")] = None,
) -> None:
    seer = _Seer()
    agents = {f"{count:,} worlds": load(f"master:worlds={count}", 0) for count in worlds}
    agents["shown the other hand"] = Search("pro", belief=seer, seed=0)
    found = []
    for name, agent in agents.items():
        found.append(_against_pro(agent, seer, rules, deals))
        (mean, low, high), milliseconds = found[-1]
        print(f"{name}: {mean:+.2f} ({low:+.2f} to {high:+.2f}), {milliseconds:.1f} ms", flush=True)
    if plot:
        _draw(dict(zip(worlds, found, strict=False)), rules, plot)


if __name__ == "__main__":
    typer.run(main)
