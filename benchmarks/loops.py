"""The loops that are timed: random legal actions, with observation and mask at every step."""

import functools
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import casino_agents
import casino_env
from benchmarks.timing import Loop


def aec(env: Any) -> Loop:
    """PettingZoo's own loop, for ours and theirs alike. Steps of finished agents do not count."""
    rng = random.Random(0)
    env.reset(seed=0)

    def episodes() -> int:
        steps = 0
        while steps < 500:
            env.reset()
            for _ in env.agent_iter():
                seen, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    env.step(rng.choice(seen["action_mask"].nonzero()[0].tolist()))
                    steps += 1
        return steps

    return episodes


def batch(games: int, rules: str, **arguments: Any) -> Loop:
    env = casino_env.BatchEnv(games, rules, **arguments)
    env.reset(seed=0)

    def step() -> int:
        env.step(env.sample_actions())
        return games

    for _ in range(60):  # past the first round
        step()
    return step


def in_scan(env: Any, step: Any, games: int = 1024, length: int = 16) -> Loop:
    """A JAX environment, ours or pgx's, in one jitted ``scan`` that samples, steps and restarts.

    One random number for each game is spread over its actions by multiplying, and the legal action
    with the greatest product is taken. A number for every action would cost more than the step.
    """
    import jax
    import jax.numpy as jnp

    places = np.arange(env.num_actions, dtype=np.uint32)
    factors = np.random.default_rng(0).integers(2**32, size=len(places), dtype=np.uint32) | 1
    # XLA finds the greatest of 32 numbers quickly, and that of more slowly, so they go in parts.
    # The last part overlaps the one before it, since padding would copy the masks.
    width = min(len(places), 32)
    starts = [*range(0, len(places) - width, width), len(places) - width]
    spans = [slice(start, start + width) for start in starts]

    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, games)
        legal = state.legal_action_mask
        parts = (
            jnp.where(legal[:, span], (keys[:, :1] * factors[span]) >> 8 << 8 | places[span], 0)
            for span in spans
        )
        actions = functools.reduce(jnp.maximum, parts).max(axis=1) & 0xFF
        return jax.vmap(step)(state, actions.astype(np.int32), keys), None

    @functools.partial(jax.jit, donate_argnums=0)
    def run(state: Any, key: Any) -> Any:
        keys = jax.random.split(key, length + 1)
        return jax.lax.scan(advance, state, keys[1:])[0], keys[0]

    key = jax.random.PRNGKey(0)
    carried = jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), key

    def steps() -> int:
        nonlocal carried
        carried = jax.block_until_ready(run(*carried))
        return games * length

    for _ in range(4):  # past the first round
        steps()
    return steps


def jax_batch(rules: str, **arguments: Any) -> Loop:
    from casino_env.envs.jax import make

    env = make(rules, auto_reset=True, **arguments)
    return in_scan(env, env.step)


def choosing(games: int, rules: str) -> Loop:
    """``net`` in every seat of a batch. Each step observes the games for its next choice."""
    env = casino_env.BatchEnv(games, rules, actions="menu")
    agent = casino_agents.load("net")
    seen = env.reset(seed=0)

    def step() -> int:
        nonlocal seen
        seen = env.step(agent.act_batch(seen.observation, seen.action_mask))
        return games

    for _ in range(60):
        step()
    return step


def vector(games: int, rules: str) -> Loop:
    """Against ``greedy``, with observations of bytes as in the other loops."""
    env = casino_env.CasinoVectorEnv(games, rules, dtype="int8")
    env.reset(seed=0)

    def step() -> int:
        env.step(env.sample_actions())
        return games

    return step


def _states_in_play(games: int, rules: str, **arguments: Any) -> "casino_env.States":
    """Matches at all stages, as a batch comes to hold them."""
    env = casino_env.BatchEnv(games, rules, **arguments)
    env.reset(seed=0)
    for _ in range(60):
        env.step(env.sample_actions())
    return env.states()


def states(games: int, rules: str, **arguments: Any) -> Loop:
    """``step`` with ``observe``. No finished game is counted: all begin again before one ends."""
    start = _states_in_play(games, rules, **arguments | {"max_rounds": 1000, "target": 1000})
    playing = start.copy()

    def step() -> int:
        nonlocal playing
        if playing.done.any():
            playing = start.copy()
        playing.step(playing.sample_actions())
        playing.observe()
        return games

    return step


def worlds(games: int, rules: str, **arguments: Any) -> Loop:
    """``repeat`` with ``resample``: 64 worlds for each of some positions."""
    positions = _states_in_play(games // 64, rules, **arguments)
    return lambda: len(positions.repeat(64).resample(0))


def bytes_a_state(rules: str, **arguments: Any) -> float:
    """The memory that a copy of a game takes."""
    original = _states_in_play(4096, rules, **arguments)
    tracemalloc.start()
    copy = original.copy()
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return taken / len(copy)


def writing_alone(games: int, rules: str, **arguments: Any) -> Loop:
    """Only filling a batch's output arrays."""
    arrays = casino_env.BatchEnv(games, rules, **arguments).reset(seed=0)

    def fill() -> int:
        for array in arrays:
            array.fill(0)
        return games

    return fill


def moves_per_step(rules: str) -> float:
    """The share of random ``steps`` actions that end a move."""
    env = casino_env.BatchEnv(1024, rules)
    env.reset(seed=0)
    steps = (env.step(env.sample_actions()).observation for _ in range(1000))
    return 1 - float(np.mean([env.layout.read(seen, "move_verb").any(axis=1) for seen in steps]))


def playouts() -> Loop:
    """Whole rounds under ``greedy``, each with its own shuffle."""
    from casino_env.engine.entries.batch_calls import greedy_playouts
    from casino_env.engine.game.rule_table import rule_table
    from casino_env.engine.game.state import STATE

    rule_tables = rule_table(casino_env.Rules())
    states = np.zeros(1, STATE)
    rng = np.random.default_rng(0)
    return lambda: greedy_playouts(rule_tables, states, rng.integers(2**63, size=1000))


def states_played_out(rules: str) -> Loop:
    """Whole rounds under ``greedy``, through ``States``. A step is a round."""
    starts = casino_env.States.from_seeds(range(1024), rules, episode="round")
    return lambda: len(starts.copy().play_out("greedy"))


def reading_records(rules: str) -> Loop:
    """Lines of a record file, read and checked. A step is a match."""
    states = casino_env.States.from_seeds(range(64), rules, whole_history=True)
    states.play_out("greedy")
    lines = [casino_env.Record.from_game(states.game(i)).to_json() for i in range(len(states))]
    return lambda: len(list(map(casino_env.Record.from_json, lines)))


def searching(spec: str, rules: str) -> Loop:
    """An agent's move at each turn of a round, each time in another game."""
    agent = casino_agents.load(spec, seed=0)
    net = casino_agents.load("net")
    views = []
    for plies in range(48):
        game = casino_env.Game(rules, seed=plies)
        for _ in range(plies):
            game.play(net.choose(game.view(game.to_move)))
        views.append(game.view(game.to_move))
    return lambda: len(list(map(agent.choose, views)))


def in_two_threads(own: Loop, other: Loop) -> Loop:
    """Two loops that share nothing, each in a thread."""
    pool = ThreadPoolExecutor(1)

    def both() -> int:
        elsewhere = pool.submit(lambda: sum(other() for _ in range(10)))
        return sum(own() for _ in range(10)) + elsewhere.result()

    return both
