"""Sharing the games of one compiled call among threads."""

import collections
import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

from casino_env.support.checks import Array

MAX_THREADS = 256
_LEAST_SHARE = 1024  # games. Handing a thread fewer would take longer than stepping them

Result = TypeVar("Result")


@functools.cache
def _workers(process: int) -> ThreadPoolExecutor:
    # One pool for each process, since threads do not survive a fork. It starts them as needed.
    return ThreadPoolExecutor(MAX_THREADS, "casino-env")


@functools.lru_cache(maxsize=64)
def _shares(games: int, threads: int) -> list[slice]:
    """A large share for each thread, then ever smaller ones for whichever is free.

    Threads then finish together even if one core is slower.
    """
    edges = [0]
    while left := games - edges[-1]:
        part = left if left < 4 * _LEAST_SHARE * threads else left * 2 // 3
        start = edges[-1]
        edges += [start + part * thread // threads for thread in range(1, threads + 1)]
    return [slice(*pair) for pair in pairwise(edges)]


def run_shared(
    threads: int, call: Callable[..., Result], shared: tuple[Any, ...], arrays: Sequence[Array]
) -> list[Result]:
    """Call an entry with ``shared`` and each share of the ``arrays``, in any order."""
    threads = min(threads, len(arrays[0]))
    if threads <= 1:
        return [call(*shared, *arrays)]
    shares = _shares(len(arrays[0]), threads)
    waiting = collections.deque([array[share] for array in arrays] for share in shares)
    results = []

    def work() -> None:
        while True:
            try:
                parts = waiting.popleft()
            except IndexError:
                return
            results.append(call(*shared, *parts))

    pending = [_workers(os.getpid()).submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        for future in pending:
            future.result()
    return results
