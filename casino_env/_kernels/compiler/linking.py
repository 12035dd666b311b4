"""Leaving all linking, optimising and machine code to the entries.

numba would do them for every kernel, each time with all that it calls, which doubles the wait.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

from casino_env._kernels.compiler.internals import require

require(JITCPUCodegen, "set_env")
require(JITCodeLibrary, "_optimize_final_module", "_finalize_final_module")
require(JITCodeLibrary, "get_pointer_to_function", "_optimize_functions", "finalize")


class _Unloaded:
    """numba's code generator, for a library that is never loaded and so has no environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One kernel's own code, and a list of the libraries that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    _linking_libraries: list[Any]
    _optimize_functions = _KernelLibrary._optimize_functions

    def finalize(self) -> None:
        # Callers go before those that they call, or linking would drop these as unused.
        called: dict[Any, None] = {}

        def visit(libraries: list[Any]) -> None:
            for library in libraries:
                if library not in called:
                    visit(library._linking_libraries if isinstance(library, _KernelLibrary) else [])
                    called[library] = None

        visit(self._linking_libraries)
        self._linking_libraries = list(reversed(called))
        super().finalize()

    def _optimize_final_module(self) -> None:
        # numba runs two rounds, the first only for the reference counts that kernels lack.
        made = self._codegen._module_pass_manager(opt=2)
        # Newer versions of numba return the passes together with a builder that they need.
        passes, *tools = made if isinstance(made, tuple) else (made,)
        passes.run(self._final_module, *tools)


def kernel_library(codegen: Any) -> Any:
    return _KernelLibrary(_Unloaded(codegen), "kernel")


def entry_library(codegen: Any) -> Any:
    library = _EntryLibrary(codegen, "entry")
    library.enable_object_caching()
    return library
