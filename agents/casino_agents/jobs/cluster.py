"""Workers on a Ray cluster."""

import contextlib
import logging
import math
import os
import re
import socket
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from casino_agents.jobs.parcel import Parcel, Spec
from casino_agents.jobs.task import Task, WorkerLost
from casino_env import CasinoError
from casino_env._support.checks import cause, shown

__all__: list[str] = []

_ADDRESS = re.compile(r"auto|(ray://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})")
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_TIMEOUT = 10.0  # seconds
_RECOUNT = 2.0  # seconds


def _import_ray(host: str | None) -> Any:
    # Ray would swap a loopback host for the address by which it routes to a public one. It reads
    # the setting that stops this, on any system, as it is imported.
    setting = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
    if is_ours := host in _LOOPBACK and setting not in os.environ:
        os.environ[setting] = "0"
    try:
        import ray
    except ModuleNotFoundError as error:
        raise CasinoError(
            f"a cluster needs {error.name}: install casino-env with its ray extra,"
            " as in pip install '.[ray]'"
        ) from error
    finally:
        if is_ours:
            del os.environ[setting]
    return ray


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """Drop standard error, where Ray's C++ logs each failed try at joining, whatever its level."""
    with open(os.dup(2), "wb") as kept, open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _session_folder() -> str:
    """Where this node keeps its logs. Ray kills workers, so they cannot tidy up elsewhere."""
    import ray

    context = ray.get_runtime_context()
    return str(os.path.join(context.get_temp_dir(), context.get_session_name()))


def _knock(host: str, port: int) -> None:
    """Raise ``OSError`` unless a gRPC server answers. Ray itself would go on trying for minutes."""
    with socket.create_connection((host.strip("[]"), port), _TIMEOUT) as connection:
        if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
            return
        connection.sendall(_HTTP2_GREETING)
        with connection.makefile("rb") as reply:
            if reply.read(4)[3:] != _HTTP2_SETTINGS:
                raise OSError("something else answers there")


class Cluster:
    """A connection to a running cluster. It never starts one."""

    def __init__(self, address: str, gpus: float) -> None:
        parts = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
        if parts is None or int(parts["port"] or 0) > 65535:
            raise CasinoError(
                f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {shown(address)}"
            )
        self._ray = ray = _import_ray(parts["host"])
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            self._join(address, parts["host"], int(parts["port"] or 0))
        elif address != "auto":
            raise CasinoError('this process has joined a Ray cluster already: pass ray="auto"')
        self._needs = {"CPU": 1.0} | ({"GPU": gpus} if gpus else {})
        # Workers retries lost jobs, in the same way here as for local processes.
        self._perform = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=0)(
            lambda task, job: task.perform(job)
        )
        self._running: dict[Future[bytes], Any] = {}
        self._slots, self._counted = self._count_slots(), time.monotonic()
        if not self._slots:
            lacking = " and ".join(f"a {name}" for name in self._needs)
            warnings.warn(f"waiting for a node with {lacking} to join the cluster", stacklevel=1)

    def _join(self, address: str, host: str | None, port: int) -> None:
        has_answered = False
        try:
            if host:
                _knock(host, port)
                has_answered = True
            with _hushed():
                self._ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:
            reason = getattr(error, "strerror", None) or " ".join(str(error).split())
            # Its subclasses, such as Ray's for a wrong token, name their own cause.
            if has_answered and type(error) is ConnectionError:
                reason = "give the head's port on a node, and ray:// with its client port elsewhere"
            raise CasinoError(f"cannot join a Ray cluster at {address}: {reason}") from error

    def _count_slots(self) -> int:
        resources: dict[str, float] = self._ray.cluster_resources()
        return min(math.floor(resources.get(name, 0) / need) for name, need in self._needs.items())

    def capacity(self) -> int:
        """More than can run, so that no worker waits for the driver and an autoscaler sees need."""
        if time.monotonic() - self._counted > _RECOUNT:
            self._slots, self._counted = self._count_slots(), time.monotonic()
        return max(2 * self._slots, 1)

    def share(self, function: Callable[[Any], Any], specs: Iterable[Spec]) -> Any:
        return self._ray.put(Task(function, Parcel(specs, _session_folder)))

    def start(self, task: Any, job: bytes) -> Future[bytes]:
        reference = self._perform.remote(task, job)
        future: Future[bytes] = reference.future()
        self._running[future] = reference
        return future

    def answer(self, future: Future[bytes]) -> bytes:
        del self._running[future]
        if (error := future.exception()) is None:
            return future.result()
        # A task reports its job's errors as a value, so this one is from before it could begin.
        if isinstance(error, self._ray.exceptions.RayTaskError):
            reason = str(error.cause).strip().splitlines()[-1]
            raise CasinoError(f"a node of the cluster cannot run casino-env: {reason}")
        raise WorkerLost(cause(error).partition(". ")[0])

    def stop(self, future: Future[bytes]) -> None:
        if (reference := self._running.pop(future, None)) is not None:
            with contextlib.suppress(ConnectionError):
                self._ray.cancel(reference, force=True)

    def close(self) -> None:
        for future in list(self._running):
            self.stop(future)
        if not self._borrowed:
            self._ray.shutdown()
