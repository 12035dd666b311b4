"""A clock for timing agents and learners, which leaves out the wait for the compiler."""

import contextlib
import time
from collections.abc import Iterator

IMPORTED_AT = time.time()
"""When ``casino_env`` was imported. A file that is newer may differ from the code that runs."""

_seconds_stopped = 0.0


def working_clock() -> float:
    """Seconds on a clock that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - _seconds_stopped


@contextlib.contextmanager
def clock_stopped() -> Iterator[None]:
    """Leave the time that a block takes out of :func:`working_clock`."""
    global _seconds_stopped
    started = time.perf_counter()
    try:
        yield
    finally:
        _seconds_stopped += time.perf_counter() - started
