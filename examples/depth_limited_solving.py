"""Solve only the first deal of a small game by CFR+, and let the value network judge what follows.

python examples/depth_limited_solving.py --rules medium
"""

from dataclasses import dataclass

import numpy as np
import typer

from casino_agents.search import deal_values
from casino_env import States


@dataclass
class Turn:
    """One turn of the deal, in all its games at once. A branch is a game and one of its moves."""

    seat: int
    parents: np.ndarray  # for each branch: its game
    choices: np.ndarray  # for each branch: which pair of an information set and a move it is
    sets: np.ndarray  # for each such choice: its information set
    regrets: np.ndarray  # likewise

    def chances(self) -> np.ndarray:
        """For each branch, by regret matching."""
        weights = self.regrets + 1e-12
        return (weights / np.bincount(self.sets, weights)[self.sets])[self.choices]


def numbered(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each kind of row, and each row's kind."""
    _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return firsts, kinds.ravel()


def grow(states: States) -> tuple[list[Turn], np.ndarray]:
    """The turns of a deal, and seat 0's value at each of its ends."""
    turns: list[Turn] = []
    while not (turns and states.between_deals[0]):
        games, moves, _ = states.options()
        sets = numbered(states.information_keys())[1][games]
        firsts, choices = numbered(np.column_stack([sets, moves.codes]))
        turns.append(Turn(states.seat[0], games, choices, sets[firsts], np.zeros(len(firsts))))
        states = states[games]
        states.make(moves)
    return turns, deal_values(states)[:, 0]


def improve(turns: list[Turn], leaves: np.ndarray, seat: int) -> float:
    """Update one seat's regrets. Give seat 0's value under the strategies that were played."""
    reaches = [np.ones(turns[0].parents.max() + 1)]  # that the other seat plays to each game
    for turn in turns:
        reaches.append(reaches[-1][turn.parents] * (1 if turn.seat == seat else turn.chances()))
    values = leaves
    for turn, reach in zip(turns[::-1], reaches[::-1], strict=False):
        expected = np.bincount(turn.parents, turn.chances() * values)
        if turn.seat == seat:
            gains = (values - expected[turn.parents]) * (-1 if seat else 1)
            turn.regrets = np.maximum(turn.regrets + np.bincount(turn.choices, reach * gains), 0)
        values = expected
    return float(values.mean())


def main(rules: str = "medium", iterations: int = 200) -> None:
    deals, _ = States.from_seeds([0], rules).every_deal()
    turns, leaves = grow(deals)
    values = [improve(turns, leaves, step % 2) for step in range(2 * iterations)]
    value = np.average(values, weights=np.arange(len(values)))
    print(f"{len(deals):,} pairs of hands and {len(leaves):,} leaves: the value is {value:+.3f}")


if __name__ == "__main__":
    typer.run(main)
