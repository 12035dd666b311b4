"""Independent jobs, run by joblib's processes or on a Ray cluster. For this package's own use.

A worker may be on another machine, and a job may run twice. So a job returns all that it makes,
files as bytes, and only the driver writes them.
"""

import contextlib
import functools
import itertools
import logging
import multiprocessing
import os
import pickle
import re
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar, cast

from casino_agents.extras import imported
from casino_agents.fingerprints import code_hash
from casino_agents.shipping import Shipment, Spec, note_sources, pickled, users_modules
from casino_env import CasinoError
from casino_env.support.checks import cause, integer, shown

Job = TypeVar("Job")
Value = TypeVar("Value")

_RAY_ATTEMPTS = 3
_QUEUED = 8  # jobs handed over for each worker, so that none waits for the driver
_IDLE_SECONDS = 300
_RECOUNT_SECONDS = 2
_KNOCK_SECONDS = 10
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ADDRESS = re.compile(r"auto|(ray://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})")
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HTTP2_SETTINGS = b"\x04"

# Local workers that can serve a later call, by their driver's id and their number.
_idle: dict[tuple[int, int], Any] = {}


class JobFailed(CasinoError):
    """A job raised something other than a ``CasinoError``, or its worker died."""


@dataclass(frozen=True)
class Done(Generic[Job, Value]):
    """A job that has ended, with a value or with an error."""

    job: Job
    _value: Value | None = None
    error: CasinoError | None = None
    """The ``CasinoError`` that the job raised, or a ``JobFailed`` that names any other cause."""
    trace: str = ""
    """The error's traceback in the worker, if there was one."""

    @property
    def value(self) -> Value:
        """What the job returned. If it failed, this raises its error."""
        if self.error is not None:
            raise self.error
        return cast(Value, self._value)


class Workers:
    """Local processes, or the Ray cluster at the address ``ray``. Use it in a ``with``.

    ``count`` is the most jobs to run at once: by default one for each core, here or in the cluster.
    A cluster is joined at once, so one that cannot serve raises ``CasinoError`` before any work.
    Each job there reserves one CPU and ``gpus`` GPUs: a number, or ``auto`` for one if it has any.
    """

    def __init__(
        self, count: int | None = None, *, ray: str | None = None, gpus: float | Literal["auto"] = 0
    ) -> None:
        self.count = None if count is None else integer("workers", count, 1, 1024)
        self.on_cluster = ray is not None
        note_sources()
        self._cluster = None if ray is None else _Cluster(ray, gpus)
        self._at_exit = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._at_exit.close()
        if self._cluster:
            self._cluster.leave()
        note_sources()

    def run(
        self,
        function: Callable[[Job], Value],
        jobs: Sequence[Job],
        *,
        specs: Iterable[Spec] = (),
        in_order: bool = False,
    ) -> Generator[Done[Job, Value], None, None]:
        """Call ``function(job)`` in a worker for each job. Yield each as it ends, or ``in_order``.

        - A worker unpickles the function once, so it can keep what it loads from job to job.
        - A job that raises is yielded with its ``error``, and the others go on. If a local worker
          dies, this raises ``JobFailed``. Ray tries such a job three times, and then it fails.
        - Closing the generator, or leaving the ``with``, kills the jobs that are running.
        - Workers get the user's modules as this process has them. To a cluster also go the files
          that the agent ``specs`` name, which a job finds with ``shipping.local_spec``.
        """
        if not jobs:
            return
        shipment = pickled(Shipment(specs, self.on_cluster))
        surroundings = None if self.on_cluster else (os.getcwd(), sys.path, _environment())
        task = pickled((code_hash(), surroundings, shipment, pickled(function)))
        waiting = iter(jobs)
        running: dict[Future[bytes], Job] = {}
        pool = self._cluster or _Processes(self.count, len(jobs))
        with self._at_exit as stack:
            submit = stack.enter_context(pool.serving(task))
            while True:
                room = max(pool.capacity(self.count) - len(running), 0)
                for job in itertools.islice(waiting, room):
                    running[submit(pickled(job))] = job
                if not running:
                    return
                awaited = list(running)[:1] if in_order else running
                ended = futures.wait(awaited, _RECOUNT_SECONDS, futures.FIRST_COMPLETED).done
                for future in sorted(ended, key=lambda each: each.exception() is not None):
                    yield Done(running.pop(future), *pool.outcome(future))


def _perform(task: bytes | Path, job: bytes) -> bytes:
    """In a worker: the job's value, error and traceback, and whether any user's code has run."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # the driver's may be JSON
            value = _function_of(task)(pickle.loads(job))
        return pickled((value, None, "", bool(users_modules())))
    except Exception as error:
        sendable: CasinoError = JobFailed(cause(error))
        if isinstance(error, CasinoError):
            with contextlib.suppress(Exception):  # not every error survives pickling
                sendable = pickle.loads(pickled(error))
        return pickled((None, sendable, traceback.format_exc(), bool(users_modules())))


@functools.lru_cache(maxsize=1)
def _function_of(task: bytes | Path) -> Any:
    """In a worker: take on the driver's surroundings and modules, and then load its function."""
    content = task.read_bytes() if isinstance(task, Path) else task
    drivers_hash, surroundings, shipment, function = pickle.loads(content)
    if code_hash() != drivers_hash:
        raise CasinoError(
            "a worker has other code for casino-env than this process:"
            " install the same on every machine, and restart Python after changing it"
        )
    shipment = pickle.loads(shipment)
    if surroundings is None:
        # Ray kills its workers, so they cannot tidy up. They write beside the session's logs.
        context = imported("ray").get_runtime_context()
        shipment.unpack(os.path.join(context.get_temp_dir(), context.get_session_name()))
    else:
        folder, sys.path[:], environment = surroundings
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
    shipment.install()
    return pickle.loads(function)


def _environment() -> dict[str, str]:
    """A local worker's variables: the driver's, with one thread unless they ask for more."""
    return dict.fromkeys(_THREADS, os.environ.get(_THREADS[0], "1")) | dict(os.environ)


def _obey(driver: int) -> None:
    """Leave Ctrl-C to the driver, and do not outlive it even if it is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # where a process keeps its dead parent's id
        threading.Thread(target=watch, daemon=True).start()


class _Processes:
    """One executor of joblib's. It serves a later call too, unless it has run a user's code."""

    def __init__(self, count: int | None, jobs: int) -> None:
        # A daemon is a member of a pool, whose others fill the other cores.
        cores = 1 if multiprocessing.current_process().daemon else imported("joblib").cpu_count()
        self._size: int = min(count or cores, jobs)
        self._jobs_left = jobs
        # A child of multiprocessing cannot exit before its own children have.
        self._may_keep = multiprocessing.parent_process() is None

    def _executor(self) -> Any:
        for driver, size in list(_idle):
            if driver == os.getpid():  # a forked child must leave its parent's alone
                executor = _idle.pop((driver, size))
                with contextlib.suppress(BrokenExecutor):  # a worker died while idle
                    if size == self._size and executor.submit(os.getpid).result():
                        return executor
                executor.shutdown(kill_workers=True)
        return imported("joblib.externals.loky").ProcessPoolExecutor(
            self._size,
            timeout=_IDLE_SECONDS,
            initializer=_obey,
            initargs=(os.getpid(),),
            env=_environment(),
        )

    @contextlib.contextmanager
    def serving(self, task: bytes) -> Iterator[Callable[[bytes], Future[bytes]]]:
        executor = self._executor()
        # Daemons may have no children, lest those outlive them. Ours end with their driver.
        process = multiprocessing.current_process()
        was_daemon = process.daemon
        process.daemon = False
        with tempfile.TemporaryDirectory(prefix="casino-") as folder:
            try:
                file = Path(folder, "task")  # it may be large, so it does not go with every job
                file.write_bytes(task)
                yield functools.partial(executor.submit, _perform, file)
            except BrokenExecutor as error:
                raise JobFailed(
                    "a worker process crashed, or was killed. If memory ran out, use fewer workers."
                    " A tournament or a benchmark resumes from what it has stored"
                ) from error
            finally:
                process.daemon = was_daemon
                if self._may_keep and not self._jobs_left:
                    _idle[os.getpid(), self._size] = executor
                else:
                    executor.shutdown(kill_workers=bool(self._jobs_left))

    def capacity(self, count: int | None) -> int:
        return _QUEUED * self._size

    def outcome(self, future: Future[bytes]) -> Sequence[Any]:
        *outcome, has_users_code = pickle.loads(future.result())
        self._jobs_left -= 1
        self._may_keep &= not has_users_code
        return tuple(outcome)


class _Cluster:
    """A connection to a running cluster. It never starts one."""

    def __init__(self, address: str, gpus: float | Literal["auto"]) -> None:
        self._is_borrowed = bool(sys.modules.get("ray")) and sys.modules["ray"].is_initialized()
        if not self._is_borrowed:
            _join(address)
        elif address != "auto":
            raise CasinoError('this process has joined a Ray cluster already: pass ray="auto"')
        self._ray = imported("ray")
        self._running: dict[Future[bytes], Any] = {}
        self._gpus = int("GPU" in self._ray.cluster_resources()) if gpus == "auto" else gpus
        try:
            self._count_slots()
        except CasinoError:
            self.leave()
            raise

    def _count_slots(self) -> None:
        """Ray would let a job wait for ever for a node that has what it needs."""
        self._slots = 0
        for node in self._ray.nodes():
            if node["Alive"]:
                cpus = node["Resources"].get("CPU", 0)
                gpus = node["Resources"].get("GPU", 0)
                self._slots += int(min(cpus, gpus / self._gpus) if self._gpus else cpus)
        self._counted = time.monotonic()
        if not self._slots:
            needs = "a CPU and a GPU" if self._gpus else "a CPU"
            raise CasinoError(f"no node of the cluster has {needs}: add one, and try again")

    @contextlib.contextmanager
    def serving(self, task: bytes) -> Iterator[Callable[[bytes], Future[bytes]]]:
        stored = self._ray.put(task)
        perform = self._ray.remote(
            num_cpus=1,
            num_gpus=self._gpus,
            max_retries=_RAY_ATTEMPTS - 1,
            # An environment of its own gets new workers, which hold no earlier task's code.
            runtime_env={"env_vars": {"CASINO_TASK": uuid.uuid4().hex}},
        )(_perform)

        def submit(job: bytes) -> Future[bytes]:
            reference = perform.remote(stored, job)
            future: Future[bytes] = reference.future()
            self._running[future] = reference
            return future

        try:
            yield submit
        finally:
            while self._running:
                with contextlib.suppress(ConnectionError):
                    self._ray.cancel(self._running.popitem()[1], force=True)

    def capacity(self, count: int | None) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._count_slots()
        return count or _QUEUED * self._slots

    def outcome(self, future: Future[bytes]) -> Sequence[Any]:
        del self._running[future]
        error = future.exception()
        if error is None:
            return list(pickle.loads(future.result())[:-1])
        # A job's own errors come as values, so this one is from before it could begin.
        if isinstance(error, self._ray.exceptions.RayTaskError):
            reason = str(error.cause).strip().splitlines()[-1]
            raise CasinoError(f"a node of the cluster cannot run casino-env: {reason}")
        reason = cause(error).partition(". ")[0]
        return None, JobFailed(f"a job lost its worker {_RAY_ATTEMPTS} times: {reason}")

    def leave(self) -> None:
        if not self._is_borrowed:
            self._ray.shutdown()


def _join(address: str) -> None:
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    ray = _import_ray(_host_and_port(address)[0])
    has_answered = False
    try:
        if address == "auto":  # the last cluster that was started here, which may be dead
            address = ray._private.services.get_ray_address_from_environment(address, None)
        _knock(*_host_and_port(address))
        has_answered = True
        with _hushed():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        # Its subclasses, such as Ray's for a wrong token, name their own cause.
        if has_answered and type(error) is ConnectionError:
            reason = "give the head's port on a node, and ray:// with its client port elsewhere"
        raise CasinoError(f"cannot join a Ray cluster at {address}: {reason}") from error


def _host_and_port(address: str) -> tuple[str, int]:
    parts = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    if parts is None or int(parts["port"] or 0) > 65535:
        raise CasinoError(
            f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {shown(address)}"
        )
    return (parts["host"] or "").strip("[]"), int(parts["port"] or 0)


def _import_ray(host: str) -> Any:
    # Ray would swap a loopback host for the address by which it routes to a public one. It reads
    # the setting that stops this, on any system, as it is imported.
    setting = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
    if host not in ("127.0.0.1", "localhost", "::1") or setting in os.environ:
        return imported("ray")
    os.environ[setting] = "0"
    try:
        return imported("ray")
    finally:
        del os.environ[setting]


def _knock(host: str, port: int) -> None:
    """Raise ``OSError`` unless a gRPC server answers. Ray itself would go on trying for minutes."""
    with socket.create_connection((host, port), _KNOCK_SECONDS) as connection:
        if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
            return
        connection.sendall(_HTTP2_GREETING)
        with connection.makefile("rb") as reply:
            if reply.read(4)[3:] != _HTTP2_SETTINGS:
                raise OSError("something else answers there")


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Drop standard error, where Ray's C++ logs each failed try at joining, whatever its level."""
    with open(os.dup(2), "wb") as kept, open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)
