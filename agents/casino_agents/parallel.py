"""Independent jobs, run in local processes or on a Ray cluster. For this package's own use.

::

    def play(seed):  # in a worker
        return evaluate(local_spec(spec), "greedy", seed=seed, workers=1).margin

    with Workers(count, ray=address) as workers:
        for done in workers.run(play, range(10), specs=[spec]):
            print(done.job, done.error or done.value)

A worker may be on another machine, and a job may run twice. So a job returns all that it makes,
files as bytes, and only the driver writes them.
"""

import contextlib
import itertools
import logging
import multiprocessing
import os
import pickle
import re
import signal
import socket
import sys
import threading
import time
import traceback
import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from typing import Any, Generic, Literal, Self, TypeVar, cast

import cloudpickle

from casino_agents.extras import imported
from casino_agents.fingerprints import code_hash
from casino_agents.shipping import Shipment, Spec, note_sources, users_modules
from casino_agents.shipping import local_spec as local_spec
from casino_env import CasinoError
from casino_env.support.checks import cause, integer, shown

Job = TypeVar("Job")
Value = TypeVar("Value")

ATTEMPTS = 3
_IDLE_SECONDS = 300
_RECOUNT_SECONDS = 2
_KNOCK_SECONDS = 10
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ADDRESS = re.compile(r"auto|(ray://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})")
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HTTP2_SETTINGS = b"\x04"

# In a worker: its latest task's function, and so whatever that has loaded.
_kept: dict[uuid.UUID, Callable[[Any], Any]] = {}
# Local workers that can serve a later call, by their driver's id: a forked child needs its own.
_idle: defaultdict[int, list[Any]] = defaultdict(list)


class JobFailed(CasinoError):
    """A job raised something other than a ``CasinoError``, or kept killing its worker."""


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
        self._place = _Processes() if ray is None else _Cluster(ray, gpus)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._place.close()
        note_sources()

    def run(
        self,
        function: Callable[[Job], Value],
        jobs: Iterable[Job],
        *,
        specs: Iterable[Spec] = (),
        in_order: bool = False,
    ) -> Generator[Done[Job, Value], None, None]:
        """Call ``function(job)`` in a worker for each job. Yield each as it ends, or ``in_order``.

        - All three of function, job and value are pickled. A worker unpickles the function once, so
          a method's object can keep what it loads from job to job.
        - A job that raises is yielded with its ``error``, and the others go on. One whose worker
          dies starts again, and fails if that happens three times.
        - Jobs are taken as workers fall free. Closing the generator, or leaving the ``with``, kills
          those that are running.
        - Workers get the user's modules as this process has them. To a cluster also go the files
          that the agent ``specs`` name, which a job finds with ``local_spec``.
        - A worker's numerical libraries use one thread, and what it prints never reaches the
          driver's standard output.
        """
        place = self._place
        place.begin(_Task(function, Shipment(specs, self.on_cluster), self.on_cluster))
        waiting = enumerate(jobs)
        running: dict[Future[bytes], tuple[int, Job, int]] = {}
        early: dict[int, Done[Job, Value]] = {}
        due = 0
        try:
            while True:
                capacity = place.capacity()
                room = (self.count or capacity) - len(running)
                for index, job in itertools.islice(waiting, max(room, 0)):
                    running[place.start(pickled(job))] = (index, job, place.retries)
                if not running:
                    return
                for future in futures.wait(running, _RECOUNT_SECONDS, futures.FIRST_COMPLETED).done:
                    index, job, retries = running.pop(future)
                    if (loss := place.finish(future)) is None:
                        done = Done(job, *pickle.loads(future.result()))
                    elif retries:
                        running[place.start(pickled(job))] = (index, job, retries - 1)
                        continue
                    else:
                        error = JobFailed(f"a job lost its worker {ATTEMPTS} times: {loss}")
                        done = Done(job, error=error)
                    early[index if in_order else due] = done
                    while due in early:
                        yield early.pop(due)
                        due += 1
        finally:
            place.end()


def pickled(thing: Any) -> bytes:
    """Functions and classes of a script or a notebook go whole, and others by name."""
    try:
        return bytes(cloudpickle.dumps(thing))
    except Exception as error:
        raise CasinoError(f"cannot send this to another process: {cause(error)}") from error


class _Task:
    """A function as workers get it. It stays pickled until the user's modules are in place."""

    def __init__(self, function: Callable[..., Any], shipment: Shipment, on_cluster: bool) -> None:
        self.id = uuid.uuid4()
        self._function = pickled(function)
        self._shipment = pickled(shipment)
        self._code_hash = code_hash()
        # These may have changed since an idle worker began.
        self._surroundings = None if on_cluster else (os.getcwd(), sys.path.copy(), _environment())

    def perform(self, job: bytes) -> bytes:
        """In a worker: the pickled value, error and traceback of a pickled job."""
        try:
            with contextlib.redirect_stdout(sys.stderr):  # the driver's may be JSON
                if self.id not in _kept:
                    _kept.clear()
                    self._prepare()
                    _kept[self.id] = pickle.loads(self._function)
                return pickled((_kept[self.id](pickle.loads(job)), None, ""))
        except Exception as error:
            sendable: CasinoError = JobFailed(cause(error))
            if isinstance(error, CasinoError):
                with contextlib.suppress(Exception):  # not every error survives pickling
                    sendable = pickle.loads(pickled(error))
            return pickled((None, sendable, traceback.format_exc()))

    def _prepare(self) -> None:
        if code_hash() != self._code_hash:
            raise CasinoError(
                "a worker has other code for casino-env than this process:"
                " install the same on every machine, and restart Python after changing it"
            )
        shipment = pickle.loads(self._shipment)
        if self._surroundings is None:
            # Ray kills its workers, so they cannot tidy up. They write beside the session's logs.
            context = imported("ray").get_runtime_context()
            shipment.unpack(os.path.join(context.get_temp_dir(), context.get_session_name()))
        else:
            folder, sys.path[:], environment = self._surroundings
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
        shipment.install()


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
    """joblib's workers. One's death breaks its whole executor, so each has its own."""

    retries = ATTEMPTS - 1

    def __init__(self) -> None:
        self._busy: dict[Future[bytes], Any] = {}
        self._free: list[Any] = []

    def begin(self, task: _Task) -> None:
        self._task = task
        self._cores: int = imported("joblib").cpu_count()

    def capacity(self) -> int:
        # A daemon is a member of a pool, whose others fill the other cores.
        return 1 if multiprocessing.current_process().daemon else self._cores

    def start(self, job: bytes) -> Future[bytes]:
        from joblib.externals.loky import ProcessPoolExecutor

        while ready := self._free or _idle[os.getpid()]:
            with contextlib.suppress(BrokenExecutor):  # it died while idle
                return self._submit(ready.pop(), job)
        executor = ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_obey, initargs=(os.getpid(),), env=_environment()
        )
        return self._submit(executor, job)

    def _submit(self, executor: Any, job: bytes) -> Future[bytes]:
        # Daemons may have no children, lest those outlive them. Ours end with their driver.
        process = multiprocessing.current_process()
        was_daemon = process.daemon
        process.daemon = False
        try:
            future: Future[bytes] = executor.submit(self._task.perform, job)
        finally:
            process.daemon = was_daemon
        self._busy[future] = executor
        return future

    def finish(self, future: Future[bytes]) -> str | None:
        """How the job lost its worker, if it did."""
        executor = self._busy.pop(future)
        if (error := future.exception()) is None:
            self._free.append(executor)
            return None
        executor.shutdown(kill_workers=True)
        return "it crashed, or was killed" if isinstance(error, BrokenExecutor) else cause(error)

    def end(self) -> None:
        """Kill the busy. Keep only workers that hold none of the user's code, as it may change."""
        while self._busy:
            self._busy.popitem()[1].shutdown(kill_workers=True)
        # A child of multiprocessing cannot exit before its own children have.
        may_keep = multiprocessing.parent_process() is None
        while self._free:
            executor = self._free.pop()
            with contextlib.suppress(BrokenExecutor):
                if may_keep and not executor.submit(users_modules).result():
                    _idle[os.getpid()].append(executor)
                else:
                    executor.shutdown()

    close = end


class _Cluster:
    """A connection to a running cluster. It never starts one."""

    retries = 0  # Ray does them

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
            self.close()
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

    def begin(self, task: _Task) -> None:
        self._task = self._ray.put(task)
        self._perform = self._ray.remote(
            num_cpus=1,
            num_gpus=self._gpus,
            max_retries=ATTEMPTS - 1,
            # An environment of its own gets new workers, which hold no earlier task's code.
            runtime_env={"env_vars": {"CASINO_TASK": task.id.hex}},
        )(lambda task, job: task.perform(job))

    def capacity(self) -> int:
        """More than can run, so that no worker waits for the driver and an autoscaler sees need."""
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._count_slots()
        return 2 * self._slots

    def start(self, job: bytes) -> Future[bytes]:
        reference = self._perform.remote(self._task, job)
        future: Future[bytes] = reference.future()
        self._running[future] = reference
        return future

    def finish(self, future: Future[bytes]) -> str | None:
        """How the job lost its worker, if it did."""
        del self._running[future]
        error = future.exception()
        # A task reports its job's errors as a value, so this one is from before it could begin.
        if isinstance(error, self._ray.exceptions.RayTaskError):
            reason = str(error.cause).strip().splitlines()[-1]
            raise CasinoError(f"a node of the cluster cannot run casino-env: {reason}")
        return None if error is None else cause(error).partition(". ")[0]

    def end(self) -> None:
        while self._running:
            with contextlib.suppress(ConnectionError):
                self._ray.cancel(self._running.popitem()[1], force=True)

    def close(self) -> None:
        self.end()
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
