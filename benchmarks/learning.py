"""The default ``train.py`` beside another commit's: ``python -m benchmarks.learning COMMIT``.

Each runs on all cores with a warm cache. They take turns, since a machine's speed drifts.
With ``--fresh``, it times ``make train`` in new clones.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.release import ROOT, versions
from casino_agents import evaluate

_SEEDS = (0, 1, 2)
_DEALS = 10_000


def _timed(command: list[str], variables: dict[str, str]) -> tuple[float, float]:
    """A command's wall seconds, and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def _train(version: dict[str, str], out: Path, *options: str) -> tuple[float, float]:
    variables = os.environ | version
    del variables["OMP_NUM_THREADS"]
    return _timed([sys.executable, str(ROOT / "train.py"), "--out", str(out), *options], variables)


def _compare(commit: str, games: list[str], folder: Path) -> None:
    ours, theirs = versions(commit)
    for name, version in ("ours", ours), ("theirs", theirs):
        _train(version, folder / f"warm-{name}", "--steps", "1")
    for rules in games:
        margins = []
        ratios = []
        for seed in _SEEDS:
            options = "--rules", rules, "--seed", str(seed)
            run = folder / f"{rules}-{seed}"
            their_seconds, their_peak = _train(theirs, folder / f"theirs-{run.name}", *options)
            seconds, peak = _train(ours, run, *options)
            mean, low, high = evaluate(run, "greedy", rules, rounds=_DEALS).margin
            margins.append(mean)
            ratios.append(seconds / their_seconds)
            print(
                f"{rules}, seed {seed}: {mean:+.3f} ({low:+.2f} to {high:+.2f}) against greedy,"
                f" {seconds:.1f} s and {peak:.0f} MB;"
                f" at {commit}, {their_seconds:.1f} s and {their_peak:.0f} MB",
                flush=True,
            )
        print(
            f"{rules}, means: {statistics.mean(margins):+.3f}, in {statistics.mean(ratios):.2f}"
            f" ({min(ratios):.2f} to {max(ratios):.2f}) of the time"
        )


def _first_use(commit: str, clone: Path) -> float:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", commit], check=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return _timed(["make", "-C", str(clone), "train"], variables)[0]


def main(
    commit: str,
    rules: Annotated[list[str] | None, typer.Option(help="Else finnish and classic.")] = None,
    fresh: bool = False,
) -> None:
    """Print the time, the memory and the strength of default runs, or the time of a first use."""
    if fresh and rules:
        raise typer.BadParameter("--fresh times make train with its default rules")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not fresh:
            _compare(commit, rules or ["finnish", "classic"], folder)
            return
        ours = _first_use("HEAD", folder / "ours")
        theirs = _first_use(commit, folder / "theirs")
        print(f"make train: {ours:.0f} s, and at {commit} {theirs:.0f} s ({ours / theirs:.2f})")


if __name__ == "__main__":
    typer.run(main)
