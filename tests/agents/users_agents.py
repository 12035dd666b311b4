"""Agents as a user would write them, for specs to name."""

import os
import random

from casino_agents import from_function, load


class Dice:
    def __init__(self, seed=None, trail_odds=0.0):
        self.rng, self.trail_odds = random.Random(seed), trail_odds

    def choose(self, view):
        moves = list(view.legal_moves())
        trails = self.rng.random() < self.trail_odds
        return self.rng.choice([m for m in moves if (m.verb == "trails") == trails] or moves)


class Wrapper:
    """Its random stream lies in another agent. It notes in ``log`` which process made it."""

    def __init__(self, log=os.devnull):
        self.inner = load("random")
        with open(log, "a") as file:
            print(os.getpid(), file=file)

    def reseed(self, seed):
        self.inner.reseed(seed)

    def choose(self, view):
        return self.inner.choose(view)


class Breaks:
    def __init__(self, how="raise"):
        self.how = how

    def choose(self, view):
        print("thinking")
        if view.deck_size == 24 and self.how != "never":
            return 1 / 0 if self.how == "raise" else f"{view.unseen[0]} trails"
        return next(view.legal_moves())


def first_on_menu():
    return from_function(lambda observations, masks: masks.argmax(axis=1), "menu", batched=True)
