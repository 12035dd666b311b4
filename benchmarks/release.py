"""This checkout beside another commit: ``python -m benchmarks.release COMMIT [PATH ...]``.

It prints how many times as fast each path is now. Each version runs in a process of its own, on one
core, and they take turns. Both run this checkout's loops, which use only the public interface.
"""

import contextlib
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import casino_env
from benchmarks import loops, processes
from benchmarks.timing import REPEATS, TURNS, Loop, Rate, one_core

ROOT = Path(__file__).parent.parent
_SECONDS_A_TURN = 0.1
_TRAINING = """
import time
from casino_agents.training import TrainConfig, train
train(TrainConfig(rules={rules!r}, steps=1, evaluations=1), {folder!r} + "/warm")
started = time.process_time()
train(TrainConfig(rules={rules!r}, steps=200_000, evaluations=1), {folder!r} + "/timed")
print(time.process_time() - started)
"""

Variables = dict[str, str]
"""The environment variables under which Python imports one version."""

LOOPS: dict[str, Callable[[str], Loop]] = {
    "aec": lambda rules: loops.aec(casino_env.env(rules)),
    "steps": partial(loops.batch, 1024),
    "history": partial(loops.batch, 1024, history="deal"),
    "menu": partial(loops.batch, 1024, actions="menu"),
    "vector": partial(loops.vector, 1024),
    "states": partial(loops.states, 1024),
    "worlds": partial(loops.worlds, 4096),
    "playouts": loops.states_played_out,
    "records": loops.reading_records,
    "net": partial(loops.choosing, 1024),
    **{name: partial(loops.searching, name) for name in ("search", "champion", "master")},
}


def _warm_start(rules: str, variables: Variables) -> float:
    return processes.run(processes.FIRST_BATCH.format(rules=rules, actions="menu"), **variables)[0]


def _cold_start(rules: str, variables: Variables) -> float:
    script = processes.FIRST_BATCH.format(rules=rules, actions="menu")
    return processes.cold_start(script, **variables)


def _training(rules: str, variables: Variables) -> float:
    with tempfile.TemporaryDirectory() as folder:
        _, printed = processes.run(_TRAINING.format(rules=rules, folder=folder), **variables)
    return float(printed.splitlines()[-1])


# Each gives the seconds of a new process, and is repeated so many times.
PROCESSES = {
    "warm-start": (_warm_start, REPEATS),
    "cold-start": (_cold_start, 3),
    "training": (_training, 3),
}


def versions(commit: str) -> list[Variables]:
    """For this checkout, and for a commit."""
    git = partial(subprocess.check_output, cwd=ROOT)
    full_name = git(["git", "rev-parse", "--verify", f"{commit}^{{commit}}"]).decode().strip()
    archive = git(["git", "archive", full_name, "casino_env", "agents"])
    other = ROOT / "build" / full_name
    if not other.exists():  # it is kept, for its compiled code
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(other, filter="data")
    return [
        {
            "PYTHONPATH": os.pathsep.join(map(str, (root, root / "agents", ROOT))),
            "PYTHONSAFEPATH": "1",
            "OMP_NUM_THREADS": "1",
        }
        for root in (ROOT, other)
    ]


@contextlib.contextmanager
def _timed_elsewhere(path: str, rules: str, variables: Variables) -> Iterator[Callable[[], float]]:
    """Give a function that has another process take one turn, and gives its steps a CPU-second."""
    script = f"from benchmarks.release import take_turns; take_turns({path!r}, {rules!r})"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as worker:

        def one_turn() -> float:
            assert worker.stdin is not None
            assert worker.stdout is not None
            print(file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield one_turn


def take_turns(path: str, rules: str) -> None:
    """In that process: answer each line of input with one turn's steps a CPU-second."""
    loop = LOOPS[path](rules)
    for _ in sys.stdin:
        loop()
        steps = 0
        started = time.process_time()
        while (spent := time.process_time() - started) < _SECONDS_A_TURN:
            steps += loop()
        print(steps / spent, flush=True)


def speed_up(path: str, rules: str, ours: Variables, theirs: Variables) -> Rate:
    """How many times as fast a path is in our version as in theirs."""
    if path in PROCESSES:
        seconds, repeats = PROCESSES[path]
        return Rate([seconds(rules, theirs) / seconds(rules, ours) for _ in range(repeats)])
    ratios = []
    with (
        _timed_elsewhere(path, rules, ours) as our_turn,
        _timed_elsewhere(path, rules, theirs) as their_turn,
    ):
        for _ in range(REPEATS + 1):
            rates = [(our_turn(), their_turn()) for _ in range(TURNS)]
            ratios.append(sum(rate for rate, _ in rates) / sum(rate for _, rate in rates))
    return Rate(ratios[1:])  # the first repeat warms up


def main(
    commit: str,
    paths: Annotated[
        list[str] | None, typer.Argument(help=f"Among {', '.join([*LOOPS, *PROCESSES])}.")
    ] = None,
    rules: Annotated[list[str] | None, typer.Option(help="Else finnish and classic.")] = None,
) -> None:
    """Print how many times as fast this checkout is as a commit: the median, and the range."""
    if unknown := set(paths or ()) - {*LOOPS, *PROCESSES}:
        raise typer.BadParameter(f"there is no path {min(unknown)}")
    ours, theirs = versions(commit)
    with one_core():
        for path in paths or [*LOOPS, *PROCESSES]:
            for game in rules or ["finnish", "classic"]:
                print(f"{path:<11} {game:<8} {speed_up(path, game, ours, theirs):.2f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
