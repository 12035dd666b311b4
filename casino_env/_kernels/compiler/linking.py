"""A compiler for kernels that leaves optimising and machine code to the entries that call them.

numba would do both for every kernel, each time with all that it calls, which doubles the wait.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler

from casino_env._kernels.compiler.internals import require

require(JITCPUCodegen, "set_env")
require(JITCodeLibrary, "_optimize_final_module", "_finalize_final_module")
require(JITCodeLibrary, "get_pointer_to_function")


class _Unloaded:
    """numba's code generator, for a library that is never loaded and so has no environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class LinkingCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        library = _LinkedLibrary(_Unloaded(target.codegen()), "kernel")
        super().__init__(typing, target, library, *arguments)
