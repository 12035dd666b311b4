"""Timing loops side by side."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

Loop = Callable[[], int]
"""Does a few milliseconds of work, and gives how many steps that was."""

REPEATS = 7
TURNS = 4  # that each loop takes within a repeat


class Rate(NamedTuple):
    """Steps a second in each repeat."""

    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def over(self, other: "Rate") -> "Rate":
        """The ratio to another rate, repeat by repeat."""
        return Rate([a / b for a, b in zip(self.samples, other.samples, strict=True)])

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({min(self.samples):{spec}} to {max(self.samples):{spec}})"


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and the threads that it starts, on one core where the system allows."""
    if not hasattr(os, "sched_getaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure(
    loops: Mapping[str, Loop], seconds: float, clock: Callable[[], float] = time.process_time
) -> dict[str, Rate]:
    """Warm each loop up, then time them in turn, so that a slow spell hits all alike."""

    def repeat() -> list[float]:
        steps = [0] * len(loops)
        spent = [0.0] * len(loops)
        for turn in range(1, TURNS + 1):
            for index, loop in enumerate(loops.values()):
                while spent[index] < seconds * turn / TURNS:
                    started = clock()
                    steps[index] += loop()
                    spent[index] += clock() - started
        return [made / taken for made, taken in zip(steps, spent, strict=True)]

    for loop in loops.values():
        loop()
    _, *rounds = (repeat() for _ in range(REPEATS + 1))
    return {name: Rate([row[index] for row in rounds]) for index, name in enumerate(loops)}
