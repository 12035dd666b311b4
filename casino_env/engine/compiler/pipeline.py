"""The compilers of kernels and entries: numba's, with only the steps that plain code needs.

They differ from numba's own in four ways, which this file gives in order: a short list of passes,
libraries that leave all optimising to the entries, direct indexing, and quick builtins.
"""

from typing import Any

import numba
from numba.core import ir, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.types.misc import VarArg
from numba.extending import lower_builtin, type_callable

from casino_env.engine.compiler.indexing import DirectIndexing


def require(owner: object, *names: str) -> None:
    """Fail loudly if numba has renamed something that we call or override.

    Otherwise an override would be passed over in silence, and every process would compile anew.
    """
    for name in names:
        if not hasattr(owner, name):
            kind = owner if isinstance(owner, type) else type(owner)
            raise unsupported(f"its {kind.__name__} has no {name}")


def unsupported(reason: str) -> ImportError:
    """The error for a numba that works otherwise than we expect."""
    return ImportError(
        f"casino-env does not work with numba {numba.__version__}: {reason}."
        " Install a version that casino-env's requirements allow"
    )


require(JITCPUCodegen, "set_env")
require(JITCodeLibrary, "_optimize_final_module", "_finalize_final_module")
require(JITCodeLibrary, "get_pointer_to_function", "_optimize_functions", "finalize")
require(DirectIndexing.__base__, "lower_expr", "lower_inst", "loadvar", "typeof")
require(typed_passes.NativeLowering, "lowering_class")


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    """Compiles a kernel as far as LLVM's instructions, for entries to link."""

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, self._new_library(target.codegen()), *arguments)

    @staticmethod
    def _new_library(codegen: Any) -> Any:
        return _KernelLibrary(_Unloaded(codegen), "kernel")

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("casino")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            QuickBuiltins,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class EntryCompiler(KernelCompiler):
    """Compiles an entry, with all the kernels that it calls, to machine code that can be cached."""

    @staticmethod
    def _new_library(codegen: Any) -> Any:
        library = _EntryLibrary(codegen, "entry")
        library.enable_object_caching()
        return library


# All linking, optimising and machine code is left to the entries. numba would do them for every
# kernel, each time with all that it calls.
class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One kernel's own code, and a list of the libraries that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Unloaded:
    """numba's code generator, for a library that is never loaded and so has no environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """An entry's code, which is linked with that of its kernels and then optimised once."""

    _linking_libraries: list[Any]
    _optimize_functions = _KernelLibrary._optimize_functions

    def finalize(self) -> None:
        self._linking_libraries = _callers_first(self._linking_libraries)
        super().finalize()

    def _optimize_final_module(self) -> None:
        # numba runs two rounds, the first only for the reference counts that kernels lack.
        made = self._codegen._module_pass_manager(opt=2)
        # Newer versions of numba return the passes together with a builder that they need.
        passes, *tools = made if isinstance(made, tuple) else (made,)
        passes.run(self._final_module, *tools)


def _callers_first(libraries: list[Any]) -> list[Any]:
    """Some libraries and all that they call. In any other order, linking drops some as unused."""
    callees_first: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library in callees_first:
            return
        if isinstance(library, _KernelLibrary):
            for callee in library._linking_libraries:
                visit(callee)
        callees_first[library] = None

    for library in libraries:
        visit(library)
    return list(reversed(callees_first))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    """numba's pass from typed code to LLVM's instructions, with ``DirectIndexing``."""

    _name = "casino_lowering"
    lowering_class = DirectIndexing


@register_pass(mutates_CFG=False, analysis_only=False)
class QuickBuiltins(FunctionPass):  # type: ignore[misc]
    """Replaces ``min``, ``max`` and ``int`` by a few instructions.

    numba's own are whole functions, compiled for each mix of types.
    """

    _name = "casino_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for line in block.find_insts(ir.Assign):
                if isinstance(line.value, ir.Global) and line.value.name in _REPLACEMENTS:
                    line.value.value = _REPLACEMENTS[line.value.name]
        return True


def _quick_extreme(comparison: str) -> Any:
    """A ``min`` (for ``<``) or a ``max`` (for ``>``) of two or three numbers."""

    def extreme(*numbers: Any) -> Any:
        raise TypeError("only compiled code calls this")

    def result_type(context: Any) -> Any:
        return lambda a, b, c=None: context.unify_types(*filter(None, (a, b, c)))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        if isinstance(kind, types.Float):
            compare = builder.fcmp_ordered
        elif getattr(kind, "signed", False):
            compare = builder.icmp_signed
        else:
            compare = builder.icmp_unsigned
        best, *others = (
            context.cast(builder, number, own_kind, kind)
            for number, own_kind in zip(args, signature.args, strict=True)
        )
        for other in others:
            best = builder.select(compare(comparison, other, best), other, best)
        return best

    type_callable(extreme)(result_type)
    lower_builtin(extreme, VarArg(types.Any))(lower)
    return extreme


def _quick_int() -> Any:
    """An ``int`` that is one cast to int64."""

    def as_int(number: Any) -> Any:
        raise TypeError("only compiled code calls this")

    def result_type(context: Any) -> Any:
        return lambda number: types.int64

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.int64)

    type_callable(as_int)(result_type)
    lower_builtin(as_int, types.Any)(lower)
    return as_int


_REPLACEMENTS = {"min": _quick_extreme("<"), "max": _quick_extreme(">"), "int": _quick_int()}
