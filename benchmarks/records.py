"""Speed and peak memory of reading record files, small and large.

    python -m benchmarks.records [--rounds 1000000]

Every round is a different one, so the reader's caches fill as they would in use. The large file
takes about 1 GB in the temporary folder, and is removed afterwards. Needs Linux or macOS.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from casino_env.records import read_records

SMALL = 1000


def read(path: str) -> None:
    """Read a file in this process, and print what that took."""
    records = read_records(path)
    next(records)  # loads the compiled kernels
    started = time.process_time()
    count = sum(1 for _ in records)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"rounds": count + 1, "rate": count / seconds, "peak": megabytes}))


def python(*arguments: object) -> str:
    """Each step has a process of its own, so that none inherits another's peak."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(rounds: int, path: Path) -> None:
    started = children_seconds()
    options = "--rounds", rounds // 2, "--workers", 1, "--record", path
    python("-m", "casino_agents.cli", "eval", "greedy", "random", *options)
    written = children_seconds() - started
    found = json.loads(python(__file__, "--only-read", path))
    print(
        f"{found['rounds']:>9,} rounds, {path.stat().st_size / 1e6:7.1f} MB:"
        f" played and written in {written:.0f} CPU-s, read at {found['rate']:,.0f} a CPU-second,"
        f" peak RSS {found['peak']:.1f} MiB",
        flush=True,
    )


def main(rounds: int = 1_000_000, only_read: str | None = None) -> None:
    """Measure a small file and one of so many rounds, or only read a given file."""
    if only_read:
        read(only_read)
        return
    with tempfile.TemporaryDirectory() as folder:
        for size in (SMALL, rounds):
            measure(size, Path(folder) / "records.jsonl")


if __name__ == "__main__":
    typer.run(main)
