"""Lowering from Numba's IR to LLVM's, with fewer instructions for what kernels do most.

Numba copies an array's descriptor through the stack for every element access, and a named tuple of arrays
for every use. LLVM removes the copies, but generating, parsing and removing them dominates compilation.
"""

from collections import Counter
from operator import ipow, pow
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import BaseNativeLowering


class _KernelLower(Lower):  # type: ignore[misc]
    def _find_singly_assigned_variable(self) -> None:
        """The first block dominates all others, so what only it assigns needs no stack slot either."""
        super()._find_singly_assigned_variable()
        assignment_counts = Counter(
            statement.target.name
            for block in self.blocks.values()
            for statement in block.find_insts(ir.Assign)
        )
        names = (statement.target.name for statement in self.blocks[self.firstblk].find_insts(ir.Assign))
        self._singly_assigned_vars.update(name for name in names if assignment_counts[name] == 1)

    def _emit_element_pointer(self, array: ir.Var, index: ir.Var) -> Any:
        """The address of `array[index]`, or None unless that is one element of an array."""
        array_type, index_type = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_type, types.BaseTuple)
        index_types = list(index_type) if is_tuple else [index_type]
        if not (
            isinstance(array_type, types.Array)
            and array_type.aligned
            and array_type.ndim == len(index_types)
            and all(isinstance(axis_type, types.Integer) for axis_type in index_types)
            and not self.context.enable_boundscheck
        ):
            return None
        builder, model = self.builder, self.context.data_model_manager[array_type]
        descriptor, index_value = self.loadvar(array.name), self.loadvar(index.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, descriptor, "shape"))
        strides = None
        if array_type.layout == "A":
            strides = cgutils.unpack_tuple(builder, model.get(builder, descriptor, "strides"))
        indices = []
        values = cgutils.unpack_tuple(builder, index_value) if is_tuple else [index_value]
        for value, axis_type, length in zip(values, index_types, shape, strict=True):
            offset = self.context.cast(builder, value, axis_type, types.intp)
            if axis_type.signed:
                offset = builder.select(
                    cgutils.is_neg_int(builder, offset), builder.add(offset, length), offset
                )
            indices.append(offset)
        data = model.get(builder, descriptor, "data")
        return cgutils.get_item_pointer2(
            self.context, builder, data, shape, strides, array_type.layout, indices
        )

    def lower_getitem(
        self, result_type: Any, expression: Any, array: ir.Var, index: ir.Var, signature: Any
    ) -> Any:
        if (pointer := self._emit_element_pointer(array, index)) is None:
            return super().lower_getitem(result_type, expression, array, index, signature)
        element_type = self.typeof(array.name).dtype
        element = self.context.unpack_value(self.builder, element_type, pointer)
        return self.context.cast(self.builder, element, element_type, result_type)

    def lower_setitem(self, array: ir.Var, index: ir.Var, value: ir.Var, signature: Any) -> Any:
        if (pointer := self._emit_element_pointer(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        element_type = self.typeof(array.name).dtype
        element = self.context.cast(
            self.builder, self.loadvar(value.name), self.typeof(value.name), element_type
        )
        return self.context.pack_value(self.builder, element_type, element, pointer)

    def lower_binop(self, result_type: Any, expression: Any, operator: Any) -> Any:
        """Numba first looks for variants for constant operands, which on integers only `**` has."""
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        if operator in (pow, ipow) or not all(isinstance(type_, types.Integer) for type_ in signature.args):
            return super().lower_binop(result_type, expression, operator)
        try:
            emit = self.context.get_function(operator, signature)
        except NotImplementedError:
            return super().lower_binop(result_type, expression, operator)
        result = emit(self.builder, list(map(self._cast_var, operands, signature.args, strict=True)))
        return self.context.cast(self.builder, result, signature.return_type, result_type)


@register_pass(mutates_CFG=True, analysis_only=False)
class KernelLowering(BaseNativeLowering):  # type: ignore[misc]
    _name = "satred_kernel_lowering"
    lowering_class = _KernelLower
