"""Arithmetic on the 64-byte values of `lanes`, read as sixteen float32 numbers. None may be NaN."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from satred.bitsets.lanes import VECTOR_TYPE, define_intrinsic, define_operation, emit_broadcast, lanes_type

FLOAT_LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), FLOAT_LANES)


@define_intrinsic(lanes_type, types.float32)
def broadcast_float(builder: Any, value: Any) -> Any:
    return builder.bitcast(emit_broadcast(builder, value, FLOAT_LANES), VECTOR_TYPE)


def _emit_extremum(comparison: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


add_floats = define_operation(_FLOATS, ir.IRBuilder.fadd)
subtract_floats = define_operation(_FLOATS, ir.IRBuilder.fsub)
multiply_floats = define_operation(_FLOATS, ir.IRBuilder.fmul)
min_floats = define_operation(_FLOATS, partial(_emit_extremum, "<"))
max_floats = define_operation(_FLOATS, partial(_emit_extremum, ">"))
