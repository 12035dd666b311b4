"""Handing jobs to workers, and their results back."""

import itertools
import os
import pickle
from collections.abc import Callable, Generator, Iterable
from concurrent import futures
from typing import Any, NamedTuple, Self

from casino_agents.jobs.cluster import Cluster
from casino_agents.jobs.processes import Processes
from casino_agents.jobs.task import Done, Job, JobFailed, Value, WorkerLost, pickled
from casino_env._support.checks import integer

__all__: list[str] = []

ATTEMPTS = 3
_PATIENCE = 2.0  # seconds, after which a cluster is asked whether it has grown


class _Attempt(NamedTuple):
    place: int
    job: Any
    number: int = 1


class Workers:
    """Local processes, or the Ray cluster at the address ``ray``. Use it in a ``with``.

    ``count`` is the most jobs to run at once: by default one for each core, here or in the cluster.
    A cluster is joined at once, so a bad address or a missing extra raises ``CasinoError`` before
    any work. Each job there reserves one CPU and ``gpus`` GPUs, which may be a fraction.
    """

    def __init__(
        self, count: int | None = None, *, ray: str | None = None, gpus: float = 0
    ) -> None:
        self.count = None if count is None else integer("workers", count, 1, 1024)
        self.on_cluster = ray is not None
        self._place = Processes() if ray is None else Cluster(ray, gpus)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._place.close()

    def run(
        self,
        function: Callable[[Job], Value],
        jobs: Iterable[Job],
        *,
        specs: Iterable[str | os.PathLike[str]] = (),
        in_order: bool = False,
    ) -> Generator[Done[Job, Value], None, None]:
        """Call ``function(job)`` in a worker for each job. Yield each as it ends, or ``in_order``.

        - All three of function, job and value are pickled. A worker unpickles the function once, so
          a method's object can keep what it loads from job to job.
        - A job that raises is yielded with its ``error``, and the others go on. One whose worker
          dies starts again, and fails if that happens three times.
        - Jobs are taken as workers fall free. Closing the generator, or leaving the ``with``, kills
          those that are running.
        - To a cluster go the user's modules that this process has imported, and the files that the
          agent ``specs`` name. A job finds those with ``local_spec``.
        - A worker's numerical libraries use one thread, and what it prints never reaches the
          driver's standard output.
        """
        ended = self._run(self._place.share(function, specs), jobs)
        early: dict[int, Done[Job, Value]] = {}
        due = 0
        try:
            for place, done in ended:
                early[place if in_order else due] = done
                while due in early:
                    yield early.pop(due)
                    due += 1
        finally:
            ended.close()

    def _run(
        self, task: Any, jobs: Iterable[Job]
    ) -> Generator[tuple[int, Done[Job, Any]], None, None]:
        waiting = itertools.starmap(_Attempt, enumerate(jobs))
        running: dict[futures.Future[bytes], _Attempt] = {}

        def start(attempt: _Attempt) -> None:
            running[self._place.start(task, pickled(attempt.job))] = attempt

        try:
            while True:
                room = (self.count or self._place.capacity()) - len(running)
                for attempt in itertools.islice(waiting, max(room, 0)):
                    start(attempt)
                if not running:
                    return
                for future in futures.wait(running, _PATIENCE, futures.FIRST_COMPLETED).done:
                    place, job, number = running.pop(future)
                    try:
                        done = Done(job, *pickle.loads(self._place.answer(future)))
                    except WorkerLost as lost:
                        if number < ATTEMPTS:
                            start(_Attempt(place, job, number + 1))
                            continue
                        error = JobFailed(f"a job lost its worker {number} times: {lost}")
                        done = Done(job, error=error)
                    yield place, done
        finally:
            for future in running:
                self._place.stop(future)
