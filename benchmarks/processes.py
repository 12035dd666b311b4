"""Measurements that need a new process: starting up, and memory."""

import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import REPEATS, Rate

BARE = "import numba, gymnasium, pettingzoo"
FIRST_STEP = """
import casino_env
env = casino_env.env(actions={actions!r})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
FIRST_BATCH = """
import casino_env
batch = casino_env.BatchEnv(1024, {rules!r}, actions={actions!r})
batch.reset(seed=0)
batch.step(batch.sample_actions())
"""
MEMORY = """
import json, re, casino_env
def peak():  # not getrusage, whose peak a new process inherits from its parent
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
def run(batch, steps):
    for _ in range(steps // len(batch)):
        batch.step(batch.sample_actions())
    return peak()
def started(games):
    batch = casino_env.BatchEnv(games, "classic", actions={actions!r}, episode="round")
    batch.reset(seed=0)
    return batch
before, batch = run(started(1), 100), started(65_536)
early = run(batch, {first})
print(json.dumps([(early - before) / len(batch), early, run(batch, {more})]))
"""


def run(script: str, **environment: str) -> tuple[float, str]:
    """The seconds that a script takes, and what it prints."""
    started = time.perf_counter()
    command = [sys.executable, "-c", script]
    variables = os.environ | environment
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def warm_start() -> tuple[Rate, Rate]:
    """The seconds to import, reset and step, and those of the bare imports."""
    ours = FIRST_STEP.format(actions="steps")
    run(ours)
    pairs = [(run(ours)[0], run(BARE)[0]) for _ in range(REPEATS)]
    return Rate([pair[0] for pair in pairs]), Rate([pair[1] for pair in pairs])


def cold_start(script: str, **environment: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return run(script, NUMBA_CACHE_DIR=cache, **environment)[0]


def memory(actions: str, more_steps: int) -> list[float]:
    """Bytes a game, and the process's peak bytes once every game has ended and after more steps."""
    script = MEMORY.format(actions=actions, first=100 * 65_536, more=more_steps)
    run(MEMORY.format(actions=actions, first=0, more=0))  # compiling would raise the peak
    return list(json.loads(run(script)[1]))
