"""Locks between processes. The system frees one when its holder dies."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from casino_env.errors import CasinoError

FOREVER = -1.0


class Locked(CasinoError):
    """Another process holds a lock."""


@contextlib.contextmanager
def locked(path: Path, refusal: str = "", wait: float = 0) -> Iterator[None]:
    """Hold the lock file ``path``, or after ``wait`` seconds raise ``Locked(refusal)``."""
    import filelock  # here, since it is slow to import and most processes lock nothing

    lock = filelock.FileLock(path, thread_local=False)  # a server frees it in another thread
    try:
        lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise Locked(refusal) from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):  # network drives without locks
            raise
    try:
        yield
    finally:
        # Safe only since filelock 3.29.5, whose release no longer unlinks what may be a newer file.
        with contextlib.suppress(OSError):  # Windows refuses, and there filelock removes it
            path.unlink()
        lock.release()
