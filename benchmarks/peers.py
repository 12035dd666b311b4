"""Other libraries' loops, made as like ours as each allows."""

import random

import numpy as np

from benchmarks.loops import aec, in_scan
from benchmarks.timing import Loop


def rlcard_uno() -> Loop:
    import rlcard

    env = rlcard.make("uno", config={"seed": 0})
    rng = random.Random(0)

    def episode() -> int:
        state = env.reset()[0]
        steps = 0
        while not env.is_over():
            state = env.step(rng.choice(list(state["legal_actions"])))[0]
            steps += 1
        return steps

    return episode


def tictactoe() -> Loop:
    import pettingzoo

    return aec(pettingzoo.make("aec", "classic/tictactoe-v3"))


def pgx_batch(name: str) -> Loop:
    """At its best: inside ``scan``, with its own ``auto_reset``."""
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    return in_scan(env, auto_reset(env.step, env.init))


def open_spiel_hearts() -> Loop:
    """Random playouts in C++. Each card dealt counts as a move too, which favours the peer."""
    import pyspiel

    game = pyspiel.load_game("hearts")
    rng = random.Random(0)
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]

    def playouts() -> int:
        moves = 0
        for _ in range(100):
            state = game.new_initial_state()
            pyspiel.evaluate_bots(state, bots, rng.getrandbits(30))
            moves += state.move_number()
        return moves

    return playouts


def envpool_batch(name: str, games: int = 1024) -> Loop:
    """C++ on one thread. Restarting a game takes a step, which counts, and so favours the peer."""
    import envpool

    env = envpool.make(name, env_type="gymnasium", num_envs=games, num_threads=1, seed=0)
    info = env.reset()[1]
    rng = np.random.default_rng(0)

    def step() -> int:
        nonlocal info
        mask = info["legal_action_mask"]
        actions = (mask + rng.random(mask.shape, np.float32)).argmax(axis=1)
        info = env.step(actions.astype(np.int32))[-1]
        return games

    return step
