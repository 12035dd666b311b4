"""The compilers of kernels and entries: numba's, with only the passes that plain code needs."""

from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass

from casino_env._kernels.compiler.builtins import QuickBuiltins
from casino_env._kernels.compiler.indexing import DirectIndexing
from casino_env._kernels.compiler.internals import require
from casino_env._kernels.compiler.linking import entry_library, kernel_library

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
