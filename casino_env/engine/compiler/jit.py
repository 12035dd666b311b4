"""The decorators that compile kernels.

An ``entry`` is called from Python, and cached on disk. A ``kernel`` is called only from compiled
code. Under ``NUMBA_DISABLE_JIT=1`` both stay plain Python.
"""

import contextlib
import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite.binding import get_host_cpu_features
from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral
from numba.extending import overload

from casino_env.engine.compiler.cache import KernelCache
from casino_env.engine.compiler.pipeline import EntryCompiler, KernelCompiler, require
from casino_env.support.clock import clock_stopped

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_DISABLED = bool(vars(config)["DISABLE_JIT"])

# Without numba's runtime there is no reference counting, which would dominate small kernels.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}

require(CPUDispatcher, "compile", "get_call_template", "typeof_pyval")


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compiled version for all integers, not one for each width and each constant.
        widened = (types.int64 if isinstance(arg, types.Integer) else arg for arg in args)
        return super().get_call_template(tuple(map(unliteral, widened)), kws)

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.__name__} is a kernel: Python calls entries only")


class _Entry(CPUDispatcher):  # type: ignore[misc]
    def compile(self, signature: Any) -> Any:
        if (compiled := self.overloads.get(signature)) is not None:
            return compiled.entry_point
        with clock_stopped(), global_compiler_lock, contextlib.ExitStack() as turn:
            if gc.isenabled():  # compiling makes so many objects that collecting would dominate
                gc.disable()
                turn.callback(gc.enable)
            require(self, "_cache")
            self._cache = KernelCache(self.py_func, turn)
            return super().compile(signature)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function for other kernels and entries to call. ``options`` are numba's."""
    if JIT_DISABLED:
        return function
    # Left unset, forceinline would be inherited from whichever caller was compiled first.
    settings = {**_KERNEL_OPTIONS, "nopython": True, "forceinline": False, **options}
    return cast(Function, _Kernel(function, {}, settings, pipeline_class=KernelCompiler))


def inlined(function: Function) -> Function:
    """A kernel that is merged into its callers, for a hot one whose arrays are costly to pass."""
    return kernel(function, forceinline=True)


def rare(function: Function) -> Function:
    """A kernel that Casino seldom or never runs. It is kept small and apart, to compile quickly."""
    vars(function)["llvm_attributes"] = "noinline", "optsize"
    return kernel(function)


def entry(function: Function) -> Function:
    """Compile a function for Python to call. It runs without the interpreter's lock."""
    if JIT_DISABLED:
        return function
    settings = {**_OPTIONS, "nopython": True, "nogil": True}
    return cast(Function, _Entry(function, {}, settings, pipeline_class=EntryCompiler))


class Shortcut:
    """An entry whose arguments always have the same types, which ``call`` checks only once.

    For one game, checking them takes longer than the work.
    """

    def __init__(self, function: Any) -> None:
        self._entry = function
        self.call = function if JIT_DISABLED else self._first_call

    def _first_call(self, *args: Any) -> Any:
        self.call = self._entry.compile(tuple(map(self._entry.typeof_pyval, args)))
        return self.call(*args)


def by_field(field: str, present: Function, absent: Function) -> Function:
    """A kernel that is ``present`` if its first argument, a struct, has ``field``, else ``absent``.

    The choice is made while compiling, so the other one costs no time, even on first use.
    """

    def either(*args: Any) -> Any:
        return (present if field in args[0].dtype.names else absent)(*args)

    if not JIT_DISABLED:
        options = {**_KERNEL_OPTIONS, "pipeline_class": KernelCompiler}

        @overload(either, jit_options=options, strict=False)  # type: ignore[untyped-decorator]
        def choose(*args: Any) -> Any:
            return cast(Any, present if field in args[0].fields else absent).py_func

    return cast(Function, either)


def processor_has(feature: str) -> bool:
    """Whether this machine's processor has some instructions, by LLVM's name for them."""
    try:
        return bool(get_host_cpu_features().get(feature))
    except RuntimeError:  # LLVM cannot read every system's features
        return False
