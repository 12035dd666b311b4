"""Workers on this machine."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from casino_agents.jobs.task import Task, WorkerLost
from casino_env._support.checks import cause

__all__: list[str] = []

_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_IDLE_SECONDS = 300

# A death breaks a whole executor, so each has one process. Idle ones serve later calls too.
_idle: list[Any] = []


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


class Processes:
    """Starts a process whenever a job finds none idle."""

    def __init__(self) -> None:
        self._busy: dict[Future[bytes], Any] = {}
        self._cores = 0

    def capacity(self) -> int:
        import joblib

        self._cores = self._cores or joblib.cpu_count()
        return self._cores

    def share(self, function: Callable[[Any], Any], specs: Iterable[object]) -> Task:
        return Task(function, _SameMachine())

    def start(self, task: Task, job: bytes) -> Future[bytes]:
        with contextlib.suppress(IndexError, BrokenExecutor):  # none is idle, or it died idle
            return self._submit(_idle.pop(), task, job)
        return self._submit(_new_executor(), task, job)

    def _submit(self, executor: Any, task: Task, job: bytes) -> Future[bytes]:
        future: Future[bytes] = executor.submit(task.perform, job)
        self._busy[future] = executor
        return future

    def answer(self, future: Future[bytes]) -> bytes:
        executor = self._busy.pop(future)
        if (error := future.exception()) is not None:
            executor.shutdown(kill_workers=True)
            crashed = isinstance(error, BrokenExecutor)
            raise WorkerLost("it crashed, or was killed" if crashed else cause(error))
        _idle.append(executor)
        return future.result()

    def stop(self, future: Future[bytes]) -> None:
        if (executor := self._busy.pop(future, None)) is not None:
            executor.shutdown(kill_workers=True)

    def close(self) -> None:
        for future in list(self._busy):
            self.stop(future)
