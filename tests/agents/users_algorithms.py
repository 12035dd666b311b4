"""Algorithms as a user would write them, for ``algo`` to name."""

import os
import pathlib
import random
import time
from typing import ClassVar

import numpy as np

from tests.agents.users_agents import Dice


class Wanderer:
    """It learns nothing, has an agent of its own, and goes wrong in the way that ``fault`` says."""

    defaults: ClassVar = {"stride": 64, "fault": "", "odds": [0.5], "rules": "mini"}

    @staticmethod
    def check(config):
        if config.stride < 1:
            raise ValueError("stride must be at least 1")

    def __init__(self, config, steps):
        self.config, self.steps, self.trail_odds = config, steps, config.odds[0]

    def update(self):
        fault = self.config.fault if self.config.seed == 1 else ""
        print("learning")
        if fault == "stalls" and (sign := os.environ.get("STALL_SIGN")):
            pathlib.Path(sign).touch()
            time.sleep(600)
        self.steps += self.config.stride * (fault != "idles")
        self.trail_odds = 1 / 0 if fault == "raises" else random.random() / 4
        if fault == "diverges" and self.steps > self.config.stride:
            self.trail_odds = float("nan")
        return {"steps" if fault == "names" else "odds": self.trail_odds, "gap": float("nan")}

    def agent(self):
        return None if self.config.fault == "empty" else Dice(0, self.trail_odds)

    def state(self):
        return {"odds": np.array(None if self.config.fault == "objects" else self.trail_odds)}

    def restore(self, state):
        self.trail_odds = float(state["odds"])


class Particular(Wanderer):
    """Its settings have the names of a pydantic model's own attributes."""

    defaults: ClassVar = Wanderer.defaults | {
        "json": 0.5,
        "copy": True,
        "model_size": 2,
        "tags": [],
        "table": {},
        "rules": "scopone",
    }
