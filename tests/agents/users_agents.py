"""Agents as a user would write them, for specs to name."""

import os
import random

import numpy as np

from casino_agents import from_function, load
from casino_env import Encoding, Rules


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


class Tally:
    """A recurrent agent. Its state adds up all that it has seen, and picks its action."""

    def __init__(self, actions="menu", history=None):
        self.encoding = Encoding(Rules(), actions, history=history)

    def initial_state(self, count):
        return np.zeros((count, 1), np.int64)

    def act_with_state(self, observations, masks, states):
        states = states + observations.sum(axis=1, keepdims=True, dtype=np.int64)
        wanted = states % masks.sum(axis=1, keepdims=True)
        return (masks.cumsum(axis=1) > wanted).argmax(axis=1), states
