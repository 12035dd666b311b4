"""``min``, ``max`` and ``int`` as single instructions.

numba compiles a whole function for each of them and each mix of types, which takes seconds in all.
"""

from typing import Any

from numba.core import ir, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.types.misc import VarArg
from numba.extending import lower_builtin, type_callable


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
