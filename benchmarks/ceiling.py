"""What ``search`` gains by cheating: ``python -m benchmarks.ceiling RULES SHOWN``.

It plays the deals of ``casino eval search greedy``, but is shown the other ``hands``, or ``all``:
the order of the deck too. It is no agent, since an agent is never given the game.
"""

from typing import Any

import numba
import numpy as np
import typer

from casino_agents import load
from casino_agents.evaluation.intervals import Interval, ratio_interval
from casino_agents.search.kernels.playouts import play_out
from casino_agents.search.searcher import SearchAgent
from casino_env import Game, Rules, View
from casino_env.engine.compiler.structs import copy_struct
from casino_env.engine.entries.batch_calls import derive_seeds
from casino_env.engine.game.chance import EVALUATION, derive, shuffle
from casino_env.engine.game.state import spare_states
from casino_env.support.checks import Array


@numba.njit
def _playouts(
    rule_tables: Array, states: Array, moves: Array, seed: int, worlds: int, last_stock: int
) -> Any:
    """Each move's mean value with the true hands, in so many shuffles or else the true deck."""
    world = spare_states()[0]
    game = spare_states()[0]
    totals = np.zeros(len(moves))
    copy_struct(world, states[0])
    for index in range(max(worlds, 1)):
        if worlds:
            shuffle(world.deck, world.stock, derive(seed, index))
            world.dealt = 0
        for move in range(len(moves)):
            copy_struct(game, world)
            totals[move] += play_out(game, rule_tables[0], moves[move], False, last_stock)[0]
    return totals / max(worlds, 1)


class _Cheat(SearchAgent):
    game: Game
    sees_deck: bool

    def _estimate(self, view: View, moves: Array, budget: int) -> tuple[Array, int]:
        # With nothing hidden one playout tells all, and it may as well go to the round's end.
        worlds = 0 if self.sees_deck else -(-budget // len(moves))
        last_stock = 0 if self.sees_deck else self._last_stock(view)
        seed = int(self._rng.integers(2**63))
        values = _playouts(view._rule_tables, self.game._states, moves, seed, worlds, last_stock)
        return values, max(worlds, 1)


def ceiling(rules: str, shown: str, deals: int) -> Interval:
    """Points a round against ``greedy``."""
    cheat = _Cheat(seed=0)
    greedy = load("greedy")
    seeds = np.empty(deals, np.int64)
    cheat.sees_deck = shown == "all"
    derive_seeds(0, EVALUATION, 0, seeds)
    margins = np.zeros(deals)
    for deal, seed in enumerate(seeds.tolist()):
        for seat in (0, 1):
            game = Game(Rules.preset(rules, rounds=1), seed=seed % 2**64)
            cheat.game = game
            while not game.is_over:
                mover = cheat if game.to_move == seat else greedy
                game.play(mover.choose(game.view(game.to_move)))
            margins[deal] += game.scores[seat] - game.scores[1 - seat]
    return ratio_interval(margins, np.full(deals, 2))


def main(rules: str, shown: str, deals: int = 400) -> None:
    if shown not in ("hands", "all"):
        raise typer.BadParameter(f"the search is shown hands or all, not {shown}")
    print("{:+.2f} ({:+.2f} to {:+.2f})".format(*ceiling(rules, shown, deals)))


if __name__ == "__main__":
    typer.run(main)
