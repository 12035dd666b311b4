"""This checkout beside the first release. Each runs in a process of its own, and they take turns.

The loops here use only what both versions offer.
"""

import contextlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import casino_env
from benchmarks import loops, processes
from benchmarks.timing import REPEATS, TURNS, Loop, Rate

RELEASE = "768521d"
ROOT = Path(__file__).parent.parent
_SECONDS = 0.1  # a turn
_COLD_STARTS = 3
_TRAINING = """
import time
from casino_agents import evaluate
from casino_agents.training import TrainConfig, train
train(TrainConfig(rules={rules!r}, steps=1), {folder!r} + "/warm")
started = time.process_time()
steps = train(TrainConfig(rules={rules!r}), {folder!r} + "/timed").steps
rate = steps / (time.process_time() - started)
margin = evaluate({folder!r} + "/timed", "greedy", {rules!r}, rounds=8000, seed=1, workers=1).margin
print(rate, margin.mean, margin.high - margin.mean)
"""


PATHS: dict[str, Callable[[str], Loop]] = {
    "menu": lambda rules: loops.batch(1024, rules, actions="menu"),
    "net": lambda rules: loops.choosing(1024, rules),
    "aec": lambda rules: loops.aec(casino_env.env(rules)),
    "steps": lambda rules: loops.batch(1024, rules),
}


def versions() -> list[dict[str, str]]:
    """The variables under which Python imports this checkout, and the release, on one thread."""
    packages = ["casino_env", "agents"]
    archive = subprocess.run(
        ["git", "archive", RELEASE, *packages], cwd=ROOT, capture_output=True, check=True
    )
    release = ROOT / "build" / RELEASE  # kept, for its compiled code
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release, filter="data")
    return [
        {
            "PYTHONPATH": os.pathsep.join(map(str, (root, root / "agents", ROOT))),
            "PYTHONSAFEPATH": "1",
            "OMP_NUM_THREADS": "1",
        }
        for root in (ROOT, release)
    ]


def ratios(tasks: list[tuple[str, str]]) -> list[Rate]:
    """For each path and rules, this checkout's steps per CPU-second over the release's."""
    command, pipe = [sys.executable, "-m", "benchmarks.release"], subprocess.PIPE
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen(command, env=os.environ | own, stdin=pipe, stdout=pipe, text=True)
            )
            for own in versions()
        ]

        def rate(worker: subprocess.Popen[str], task: tuple[str, str]) -> float:
            assert worker.stdin is not None
            assert worker.stdout is not None
            print(*task, file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        def repeat(task: tuple[str, str]) -> float:
            turns = [[rate(worker, task) for worker in workers] for _ in range(TURNS)]
            ours, released = map(sum, zip(*turns, strict=True))
            return float(ours / released)

        return [Rate([repeat(task) for _ in range(REPEATS + 1)][1:]) for task in tasks]


def cold_start(rules: str) -> Rate:
    """How many times sooner this checkout gets from an empty cache to a batch's first menu step."""
    script, both = processes.FIRST_BATCH.format(rules=rules, actions="menu"), versions()
    pairs = [[processes.cold_start(script, **own) for own in both] for _ in range(_COLD_STARTS)]
    return Rate([released / ours for ours, released in pairs])


def training(rules: str) -> list[list[float]]:
    """For each version's default run: steps per CPU-second, margin, and half its interval."""
    results = []
    for own in versions():
        with tempfile.TemporaryDirectory() as folder:
            printed = processes.run(_TRAINING.format(rules=rules, folder=folder), **own)[1]
        results.append(list(map(float, printed.splitlines()[-1].split())))
    return results


def _serve() -> None:
    """Answer each line that names a path and rules with one turn's steps per CPU-second."""
    made: dict[str, Loop] = {}
    for line in sys.stdin:
        if line not in made:
            path, rules = line.split()
            made[line] = PATHS[path](rules)
        made[line]()
        steps, started = 0, time.process_time()
        while (spent := time.process_time() - started) < _SECONDS:
            steps += made[line]()
        print(steps / spent, flush=True)


if __name__ == "__main__":
    _serve()
