"""Arithmetic on the 64-byte values of `lanes`, read as thirty-two int16 numbers. Overflow wraps."""

from typing import Any

from llvmlite import ir
from numba import types

from satred.bitsets.lanes import (
    VECTOR_TYPE,
    define_intrinsic,
    define_llvm_operation,
    define_operation,
    emit_address,
    emit_broadcast,
    emit_call,
    emit_flags_to_mask,
    lanes_type,
)

SHORT_LANES = 32

_SHORTS, _INTS = (ir.VectorType(ir.IntType(width), SHORT_LANES) for width in (16, 32))


@define_intrinsic(lanes_type, types.int16)
def broadcast_short(builder: Any, value: Any) -> Any:
    return builder.bitcast(emit_broadcast(builder, value, SHORT_LANES), VECTOR_TYPE)


subtract_shorts = define_operation(_SHORTS, ir.IRBuilder.sub)
min_shorts = define_llvm_operation(_SHORTS, "llvm.smin.v32i16")
max_shorts = define_llvm_operation(_SHORTS, "llvm.smax.v32i16")


@define_intrinsic(types.uint64, lanes_type, types.int16)
def mask_shorts_above(builder: Any, vector: Any, limit: Any) -> Any:
    """A bit for each number that is greater than `limit`."""
    limits = emit_broadcast(builder, limit, SHORT_LANES)
    return emit_flags_to_mask(builder, builder.icmp_signed(">", builder.bitcast(vector, _SHORTS), limits))


@define_intrinsic(lanes_type, lanes_type, lanes_type)
def compare_shorts(builder: Any, left: Any, right: Any) -> Any:
    """-1 where `left` is greater than `right`, and 0 elsewhere."""
    flags = builder.icmp_signed(">", builder.bitcast(left, _SHORTS), builder.bitcast(right, _SHORTS))
    return builder.bitcast(builder.sext(flags, _SHORTS), VECTOR_TYPE)


@define_intrinsic(types.int32, lanes_type)
def sum_shorts(builder: Any, vector: Any) -> Any:
    widened = builder.sext(builder.bitcast(vector, _SHORTS), _INTS)
    return emit_call(builder, "llvm.vector.reduce.add.v32i32", _INTS.element, widened)


@define_intrinsic(types.void, None, types.int64, lanes_type)
def accumulate_shorts(builder: Any, data: Any, index: Any, vector: Any) -> None:
    """Add the numbers to the int32 elements that start at `index` of `data`."""
    address = emit_address(builder, data, index, _INTS)
    widened = builder.sext(builder.bitcast(vector, _SHORTS), _INTS)
    builder.store(builder.add(builder.load(address, align=1), widened), address, align=1)
