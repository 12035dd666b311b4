"""A search in `States` that improves on `net`: it plays the network's best ideas out, and compares.

python examples/batched_search.py --rounds 400
"""

import numpy as np
import typer

import casino_agents
from casino_env import Encoding, Move, States, View

TASK = {"actions": "menu", "episode": "round", "reward": "margin"}
CANDIDATES = 3  # the most moves that are compared before the last deal
LEAST_ODDS = 0.02  # a move that the network finds less likely is not among them
FUTURES = 16  # how often the later deals are drawn for each world
PRIOR = 0.1  # in points, for each unit of a move's log-probability


class RolloutAgent:
    """Makes each candidate move in the same imagined worlds, and takes the best on average."""

    name = "rollouts"

    def __init__(self, worlds: int = 24) -> None:
        self.worlds = worlds
        self.net = casino_agents.load("net")
        self.proposer = casino_agents.load("net:sample=true")
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def choose(self, view: View) -> Move:
        menu = Encoding(view.rules, "menu").menu(view)
        if view.deck_size == 0 and view.rules.players == 2:  # no card is hidden any more
            return menu[self.values(view, np.arange(len(menu)), worlds=1).argmax()]
        policy = self.proposer.policy(view)
        odds = np.array([policy.get(move, 0) for move in menu])
        actions = np.argsort(-odds)[:CANDIDATES]
        actions = actions[odds[actions] >= min(LEAST_ODDS, odds.max())]
        if len(actions) == 1:
            return menu[actions[0]]
        values = self.values(view, actions, self.worlds) + PRIOR * np.log(odds[actions])
        return menu[actions[values.argmax()]]

    def values(self, view: View, actions: np.ndarray, worlds: int) -> np.ndarray:
        """For each action, the mean of the margin that the rest of the round brings."""
        seed = self.rng.integers(2**63)
        imagined = States.from_views(view, copies=worlds, seed=seed, **TASK)
        states = imagined.repeat(len(actions))
        rewards = states.step(np.tile(actions, worlds))
        for _ in range(sum(view.hand_sizes) - 1):  # the network plays the deal out in every seat
            rewards += states.step(self.net.act_batch(*states.observe()))

        # Later deals are mostly luck, so `greedy`, which is far faster, plays many of them.
        futures = states.repeat(FUTURES).resample(self.rng.integers(2**63))
        rewards += futures.play_out("greedy").reshape(len(states), FUTURES, -1).mean(axis=1)
        return rewards[:, view.seat].reshape(worlds, len(actions)).mean(axis=0)


def main(rules: str = "finnish", rounds: int = 400, worlds: int = 24, seed: int = 0):
    """Play the search against `net`."""
    print(casino_agents.evaluate(RolloutAgent(worlds), "net", rules, rounds=rounds, seed=seed))


if __name__ == "__main__":
    typer.run(main)
