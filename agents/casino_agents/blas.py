"""Holding numpy's matrix products to one thread.

Our matrices are too small to gain from more, and the idle threads keep their cores busy. Sums also
round differently for each number of threads, which is enough to change the moves of a search.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_limit = contextlib.ExitStack()


@functools.cache
def _pools() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Give numpy one thread within the block.

    The limit applies to the whole process, so it is lifted only when the last such block ends.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_pools().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
