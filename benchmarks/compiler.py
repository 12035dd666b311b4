"""What each of our changes to numba's compiler gains: ``python -m benchmarks.compiler``.

A new process undoes one of them, compiles a ``BatchEnv`` on the ``menu``, and then steps it.
"""

import tempfile

from benchmarks import processes

_UNDOING = {
    "nothing": "",
    "the short list of passes": """
def numbas_passes(compiler):
    passes = numba.core.compiler.DefaultPassBuilder.define_nopython_pipeline(compiler.state)
    passes.add_pass_after(pipeline.QuickBuiltins, numba.core.untyped_passes.IRProcessing)
    lowering = numba.core.typed_passes.NativeLowering
    passes.passes = [(pipeline._Lowering if kind is lowering else kind, name)
                     for kind, name in passes.passes]
    passes.finalize()
    return [passes]
pipeline.KernelCompiler.define_pipelines = numbas_passes
""",
    "linking only in entries": """
pipeline.KernelCompiler._new_library = staticmethod(lambda codegen: codegen.create_library(""))
""",
    "one round of optimising": "del pipeline._EntryLibrary._optimize_final_module",
    "direct indexing": "pipeline._Lowering.lowering_class = numba.core.lowering.Lower",
}
_SCRIPT = """
import time, numba, casino_env
from casino_env.engine.compiler import pipeline
{undoing}
started = time.process_time()
batch = casino_env.BatchEnv(1024, actions="menu")
batch.reset(seed=0)
batch.step(batch.sample_actions())
compiled = time.process_time()
for _ in range(960):
    batch.step(batch.sample_actions())
rate = 960 * 1024 / (time.process_time() - compiled)
print(f"compiles in {{compiled - started:.1f}} s, and makes {{rate:,.0f}} steps a second")
"""


def main() -> None:
    for name, undoing in _UNDOING.items():
        with tempfile.TemporaryDirectory() as cache:
            _, printed = processes.run(_SCRIPT.format(undoing=undoing), NUMBA_CACHE_DIR=cache)
        print(f"Without {name}: {printed}", end="", flush=True)


if __name__ == "__main__":
    main()
