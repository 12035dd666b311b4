"""Workers on this machine."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from casino_agents.jobs.task import Task, WorkerLost
from casino_env._support.checks import cause

__all__: list[str] = []

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_IDLE_SECONDS = 300

# A worker's death breaks its whole executor, so each has just one. Idle ones serve later calls.
# They are kept by the id of their driver, since a forked child cannot use its parent's.
_idle: defaultdict[int, list[Any]] = defaultdict(list)


class _SameMachine:
    """The driver's folder and import path, which may have changed since a worker began."""

    def __init__(self) -> None:
        self._folder, self._path = os.getcwd(), sys.path.copy()

    def enter(self) -> None:
        os.chdir(self._folder)
        sys.path[:] = self._path


def _obey(driver: int) -> None:
    """Leave Ctrl-C to the driver, and do not outlive it even if it is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # where a process keeps its dead parent's id
        threading.Thread(target=watch, daemon=True).start()


def _new_executor() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    threads = {name: os.environ.get(name, os.environ.get(_THREADS[0], "1")) for name in _THREADS}
    return ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=_obey, initargs=(os.getpid(),), env=threads
    )


@contextlib.contextmanager
def _allowed_children() -> Iterator[None]:
    """Let a member of a ``multiprocessing.Pool`` start workers.

    Such daemons may have no children, lest those outlive them. Ours end with their driver.
    """
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = was_daemon


class Processes:
    """Starts a process whenever a job finds none idle."""

    def __init__(self) -> None:
        self._busy: dict[Future[bytes], Any] = {}
        self._idle, self._cores = _idle[os.getpid()], 0

    def capacity(self) -> int:
        import joblib

        if multiprocessing.current_process().daemon:  # the rest of its pool fills the other cores
            return 1
        self._cores = self._cores or joblib.cpu_count()
        return self._cores

    def share(self, function: Callable[[Any], Any], specs: Iterable[object]) -> Task:
        return Task(function, _SameMachine())

    def start(self, task: Task, job: bytes) -> Future[bytes]:
        with contextlib.suppress(IndexError, BrokenExecutor):  # none is idle, or it died idle
            return self._submit(self._idle.pop(), task, job)
        return self._submit(_new_executor(), task, job)

    def _submit(self, executor: Any, task: Task, job: bytes) -> Future[bytes]:
        with _allowed_children():
            future: Future[bytes] = executor.submit(task.perform, job)
        self._busy[future] = executor
        return future

    def answer(self, future: Future[bytes]) -> bytes:
        executor = self._busy.pop(future)
        if (error := future.exception()) is not None:
            executor.shutdown(kill_workers=True)
            crashed = isinstance(error, BrokenExecutor)
            raise WorkerLost("it crashed, or was killed" if crashed else cause(error))
        self._idle.append(executor)
        return future.result()

    def stop(self, future: Future[bytes]) -> None:
        if (executor := self._busy.pop(future, None)) is not None:
            executor.shutdown(kill_workers=True)

    def close(self) -> None:
        for future in list(self._busy):
            self.stop(future)
        # A child of multiprocessing cannot exit before its own children have.
        while self._idle and multiprocessing.parent_process() is not None:
            self._idle.pop().shutdown()
