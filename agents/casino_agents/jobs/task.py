"""A function as workers get it, and what comes back from each call."""

import contextlib
import pickle
import sys
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, cast

import cloudpickle

from casino_env import CasinoError
from casino_env._support.checks import cause

__all__: list[str] = []

Job = TypeVar("Job")
Value = TypeVar("Value")


class JobFailed(CasinoError):
    """A job raised something other than a ``CasinoError``, or kept killing its worker."""


class WorkerLost(Exception):
    """A worker died, or its answer did."""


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


class Setting(Protocol):
    """What a worker needs of the driver's surroundings."""

    def enter(self) -> None:
        """Make this process find the driver's modules and files."""


def pickled(thing: Any) -> bytes:
    """Functions and classes of a script or a notebook go whole, and others by name."""
    try:
        return bytes(cloudpickle.dumps(thing))
    except Exception as error:
        raise CasinoError(f"cannot send this to another process: {cause(error)}") from error


# A worker keeps its latest task's function, and so whatever that has loaded.
_kept: dict[uuid.UUID, Callable[[Any], Any]] = {}


class Task:
    """The function stays pickled until its setting is in place, as it may need the modules."""

    def __init__(self, function: Callable[[Any], Any], setting: Setting) -> None:
        self._id, self._function, self._setting = uuid.uuid4(), pickled(function), setting

    def perform(self, job: bytes) -> bytes:
        """In a worker: the pickled value, error and traceback of a pickled job."""
        try:
            with contextlib.redirect_stdout(sys.stderr):  # the driver's may be JSON
                if self._id not in _kept:
                    _kept.clear()
                    self._setting.enter()
                    _kept[self._id] = pickle.loads(self._function)
                return pickled((_kept[self._id](pickle.loads(job)), None, ""))
        except Exception as error:
            return pickled((None, _sendable(error), traceback.format_exc()))


def _sendable(error: Exception) -> CasinoError:
    with contextlib.suppress(Exception):  # not every error survives pickling
        if isinstance(error, CasinoError):
            return cast(CasinoError, pickle.loads(pickled(error)))
    return JobFailed(cause(error))
