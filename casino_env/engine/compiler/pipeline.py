"""The compilers of kernels and entries: numba's, with only the steps that plain code needs."""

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


# numba's own `min`, `max` and `int` are whole functions, compiled for each mix of types.
def _extreme(comparison: str) -> Any:
    def of(*numbers: Any) -> Any:
        raise TypeError("only compiled code calls this")

    def typer(context: Any) -> Any:
        return lambda a, b, c=None: context.unify_types(*filter(None, (a, b, c)))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        pairs = zip(args, signature.args, strict=True)
        best, *others = (context.cast(builder, *pair, kind) for pair in pairs)
        whole = builder.icmp_signed if getattr(kind, "signed", False) else builder.icmp_unsigned
        compare = builder.fcmp_ordered if isinstance(kind, types.Float) else whole
        for other in others:
            best = builder.select(compare(comparison, other, best), other, best)
        return best

    type_callable(of)(typer)
    lower_builtin(of, VarArg(types.Any))(lower)
    return of


def _whole(number: Any) -> Any:
    raise TypeError("only compiled code calls this")


type_callable(_whole)(lambda context: lambda number: types.int64)
lower_builtin(_whole, types.Any)(
    lambda context, builder, signature, args: context.cast(
        builder, args[0], signature.args[0], types.int64
    )
)
_REPLACEMENTS = {"min": _extreme("<"), "max": _extreme(">"), "int": _whole}


@register_pass(mutates_CFG=False, analysis_only=False)
class QuickBuiltins(FunctionPass):  # type: ignore[misc]
    _name = "casino_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for line in block.find_insts(ir.Assign):
                if isinstance(line.value, ir.Global) and line.value.name in _REPLACEMENTS:
                    line.value.value = _REPLACEMENTS[line.value.name]
        return True


require(JITCPUCodegen, "set_env")
require(JITCodeLibrary, "_optimize_final_module", "_finalize_final_module")
require(JITCodeLibrary, "get_pointer_to_function", "_optimize_functions", "finalize")


# All linking, optimising and machine code is left to the entries. numba would do them for every
# kernel, each time with all that it calls.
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


require(DirectIndexing.__base__, "lower_expr", "lower_inst", "loadvar", "typeof")
require(typed_passes.NativeLowering, "lowering_class")


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "casino_lowering"
    lowering_class = DirectIndexing


_PASSES = (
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
)


class KernelCompiler(CompilerBase):  # type: ignore[misc]
    _new_library = staticmethod(kernel_library)

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, self._new_library(target.codegen()), *arguments)

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("casino")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class EntryCompiler(KernelCompiler):
    _new_library = staticmethod(entry_library)
