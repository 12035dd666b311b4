"""Seeded playthroughs, boiled down to hashes. Run as a module, it prints them as JSON.

`golden-v0.json` holds those of version 0. A change that alters one needs a new version.
"""

import hashlib
import json
import random
import sys

import gymnasium
import numpy as np

import casino_env
from casino_env.players.agents import GreedyAgent, RandomAgent
from tests.helpers import crowded_game, env_at, play_out

GAMES = {
    "finnish": {"rules": "finnish", "reward": "win"},
    "finnish-3": {"rules": "finnish", "players": 3, "reward": "margin", "episode": "round"},
    "classic": {"rules": "classic", "reward": "points"},
    "classic-teams": {"rules": "classic", "players": 4, "reward": "margin", "build_duty": False},
    "standard": {"rules": "standard", "reward": "margin", "free_trail": False, "episode": "round"},
    "mini": {"rules": "mini", "reward": "margin", "episode": "round"},
}


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def raw(*arrays):
    return [np.ascontiguousarray(array).tobytes() for array in arrays]


def aec(steps, **arguments):
    env, trace = casino_env.env(**arguments), []
    for seed in (7, None):
        env.reset(seed=seed)
        trace += [play_out(env, random.Random(1), steps), raw(env.state()), env.game.history]
    return digest(trace)


def batch(steps, **arguments):
    env = casino_env.BatchEnv(2, **arguments)
    return digest(
        [raw(*env.reset(7)), *(raw(*env.step(env.sample_actions())) for _ in range(steps))]
    )


def vector(steps, **arguments):
    trace = []
    for opponent in ("greedy", "random"):
        env = gymnasium.make_vec(
            "casino_env/Finnish-v0", 2, opponent=opponent, dtype="int8", **arguments
        )
        env.reset(seed=7)
        trace += [raw(*env.step(env.sample_actions())[:4]) for _ in range(steps // 4)]
    return digest(trace)


def crowded(preset, actions):
    game = crowded_game(preset)
    view = game.view(0)
    choices = GreedyAgent().choose(view), RandomAgent(0).choose(view), view.sample_game(0).hands
    assert game.is_legal(choices[0])
    return digest([choices, play_out(env_at(game, actions=actions), random.Random(1), 3)])


def playthroughs(names):
    """For names such as `classic menu aec`."""
    found = {}
    for name in names:
        game, actions, kind = name.split()
        if kind == "crowded":
            found[name] = crowded(game, actions)
        else:
            play = {"aec": aec, "batch": batch, "vector": vector}[kind]
            found[name] = play(300, actions=actions, **GAMES[game])
    return found


ALL = [
    f"{game} {actions} {kind}"
    for game in GAMES
    for actions in ("steps", "menu")
    for kind in ("aec", "batch", "vector", "crowded")
    if kind != "crowded" or game in ("finnish", "classic")
]

if __name__ == "__main__":
    print(json.dumps(playthroughs(sys.argv[1:] or ALL), indent=1))
