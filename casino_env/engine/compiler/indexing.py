"""Turning ``array[index]`` and ``struct.array`` into the few instructions that they need.

numba's own code for them allows for any layout, and for indexes that count from the end. That is
most of what it generates for a kernel, and costs time both in compiling and in running. So in a
kernel only a constant index may be negative, which ``NUMBA_BOUNDSCHECK=1`` checks.
"""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, types
from numba.core.lowering import Lower
from numba.np.arrayobj import load_item, store_item

_INT64 = llvm.IntType(64)


class DirectIndexing(Lower):  # type: ignore[misc]
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        for attribute in getattr(self.func_ir.func_id.func, "llvm_attributes", ()):
            self.function.attributes.add(attribute)

    def lower_expr(self, wanted: Any, expr: Any) -> Any:
        if expr.op == "getattr" and isinstance(owner := self.typeof(expr.value.name), types.Record):
            if isinstance(found := owner.typeof(expr.attr), types.NestedArray):
                start = self.builder.bitcast(self.loadvar(expr.value.name), cgutils.voidptr_t)
                data = self.builder.gep(start, [_INT64(owner.offset(expr.attr))], inbounds=True)
                array = self._array(found, data, [_INT64(size) for size in found.shape])
                return self.context.cast(self.builder, array, found, wanted)
        elif expr.op in ("getitem", "static_getitem") and self._is_plain(expr.value, expr, (1, 2)):
            kind = self.typeof(expr.value.name)
            place, rest = self._place(expr.value, expr)
            if rest:
                found = self.fndesc.calltypes[expr].return_type
                return self.context.cast(
                    self.builder, self._array(found, place, rest), found, wanted
                )
            item = load_item(self.context, self.builder, kind, place)
            return self.context.cast(self.builder, item, kind.dtype, wanted)
        return super().lower_expr(wanted, expr)

    def lower_inst(self, inst: Any) -> Any:
        if isinstance(inst, ir.SetItem | ir.StaticSetItem) and self._is_plain(
            inst.target, inst, (1,)
        ):
            kind = self.typeof(inst.target.name)
            item = self._value(inst.value, kind.dtype)
            store_item(self.context, self.builder, kind, item, self._place(inst.target, inst)[0])
            return None
        return super().lower_inst(inst)

    def _value(self, variable: Any, kind: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def _is_plain(self, array: Any, access: Any, dimensions: tuple[int, ...]) -> bool:
        """Whether this takes one integer into a contiguous array."""
        kind = self.typeof(array.name)
        index = _index_of(access)
        return (
            isinstance(kind, types.Array)
            and kind.layout == "C"
            and kind.ndim in dimensions
            and index is not None
            and isinstance(self.typeof(index.name), types.Integer)
            and not (isinstance(access.index, int) and access.index < 0)
        )

    def _place(self, array: Any, access: Any) -> tuple[Any, list[Any]]:
        """The address of an item or of a row, and the row's shape."""
        builder = self.builder
        whole = self.loadvar(array.name)
        field = self.context.data_model_manager[self.typeof(array.name)].get_field_position
        length, *rest = cgutils.unpack_tuple(builder, builder.extract_value(whole, field("shape")))
        index = self._value(_index_of(access), types.int64)
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, index, length)
        offset = builder.mul(index, rest[0]) if rest else index
        return builder.gep(builder.extract_value(whole, field("data")), [offset], True), rest

    def _array(self, kind: Any, data: Any, shape: list[Any]) -> Any:
        """A contiguous array that owns nothing."""
        builder = self.builder
        model = self.context.data_model_manager[kind]
        item = self.context.get_data_type(kind.dtype)
        strides = [_INT64(self.context.get_abi_sizeof(item))]
        count = shape[-1]
        for size in reversed(shape[:-1]):
            strides = [builder.mul(strides[-1], count), *strides]
            count = builder.mul(count, size)
        fields = {
            "nitems": count,
            "itemsize": strides[-1],
            "data": builder.bitcast(data, item.as_pointer()),
            "shape": _packed(builder, shape),
            "strides": _packed(builder, strides),
        }
        parts = [llvm.Constant(part, None) for part in model.get_value_type().elements]
        for name, value in fields.items():
            parts[model.get_field_position(name)] = value
        return _filled(builder, model.get_value_type(), parts)


def _index_of(access: Any) -> Any:
    """The variable that holds an index. Where that is a constant, numba keeps it apart."""
    return access.index if isinstance(access.index, ir.Var) else access.index_var


def _packed(builder: Any, values: list[Any]) -> Any:
    return _filled(builder, llvm.ArrayType(_INT64, len(values)), values)


def _filled(builder: Any, kind: Any, parts: list[Any]) -> Any:
    """An aggregate, with an instruction only for each part that is no constant."""
    known = [p if isinstance(p, llvm.Constant) else llvm.Constant(p.type, None) for p in parts]
    whole = llvm.Constant(kind, known)
    for place, part in enumerate(parts):
        if not isinstance(part, llvm.Constant):
            whole = builder.insert_value(whole, part, place)
    return whole
