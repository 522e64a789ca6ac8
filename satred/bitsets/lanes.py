"""Eight 64-bit words as one value, for kernels.

Numba's auto-vectoriser does not handle early exits or compaction, so kernels use explicit vector
operations. These are portable LLVM vectors: one register with AVX-512, several elsewhere.

`&`, `|`, `^`, `~`, `+` and `<<` work lane by lane. A *mask* is an int whose bit i corresponds to lane i.
Arrays must be C-contiguous, are indexed as if flat, and are not bounds-checked: pad them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
ALL_LANES = (1 << LANES) - 1

_BIT, _INT, _WORD = ir.IntType(1), ir.IntType(32), ir.IntType(64)
VECTOR_TYPE = ir.VectorType(_WORD, LANES)
_ZEROS = ir.Constant(VECTOR_TYPE, [0] * LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


lanes_type = _LanesType("satred.lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR_TYPE)


def define_intrinsic(
    result_type: Any, *parameter_types: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an intrinsic from a function that emits its instructions. A parameter type of None is an array."""

    def register_intrinsic(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                value
                if declared_type is not None
                else context.make_array(actual_type)(context, builder, value).data
                for declared_type, actual_type, value in zip(
                    parameter_types, signature.args, arguments, strict=True
                )
            ]
            builder.has_compress = "+avx512f" in context.codegen().magic_tuple()[2]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result_type == types.void else emitted

        def infer_signature(*actual_types: Any) -> Any:
            pairs = zip(parameter_types, actual_types, strict=True)
            argument_types = [actual if declared is None else declared for declared, actual in pairs]
            return result_type(*argument_types), generate_code

        # Numba reads the number of arguments from the signature.
        by_arity = {
            1: lambda _, a: infer_signature(a),
            2: lambda _, a, b: infer_signature(a, b),
            3: lambda _, a, b, c: infer_signature(a, b, c),
            4: lambda _, a, b, c, d: infer_signature(a, b, c, d),
        }
        definition = by_arity[len(parameter_types)]
        definition.__name__, definition.__doc__ = emit.__name__, emit.__doc__
        dispatcher: Callable[..., Any] = intrinsic(definition)
        return dispatcher

    return register_intrinsic


def define_operation(vector_type: Any, emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Make an intrinsic from `emit`, a binary operation on two values that are read as `vector_type`."""

    def emit_operation(builder: Any, left: Any, right: Any) -> Any:
        result = emit(builder, builder.bitcast(left, vector_type), builder.bitcast(right, vector_type))
        return builder.bitcast(result, VECTOR_TYPE)

    return define_intrinsic(lanes_type, lanes_type, lanes_type)(emit_operation)


def define_llvm_operation(vector_type: Any, name: str) -> Callable[..., Any]:
    return define_operation(vector_type, lambda builder, a, b: emit_call(builder, name, vector_type, a, b))


def emit_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def emit_broadcast(builder: Any, value: Any, lane_count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lane_count), ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(_INT, lane_count), [0] * lane_count)
    )


def emit_address(builder: Any, data: Any, index: Any, value_type: Any = VECTOR_TYPE) -> Any:
    return builder.bitcast(builder.gep(data, [index]), value_type.as_pointer())


def _emit_mask_to_flags(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(LANES)), ir.VectorType(_BIT, LANES))


def emit_flags_to_mask(builder: Any, flags: Any) -> Any:
    packed = builder.bitcast(flags, ir.IntType(flags.type.count))
    return packed if packed.type == _WORD else builder.zext(packed, _WORD)


def _overload_operators(operators: tuple[Any, ...], emit: Callable[..., Any], arity: int = 2) -> None:
    def infer_unary_type(a: Any) -> Any:
        return lanes_type if a == lanes_type else None

    def infer_binary_type(a: Any, b: Any) -> Any:
        return lanes_type if a == b == lanes_type else None

    for symbol in operators:
        type_callable(symbol)(lambda _: infer_unary_type if arity == 1 else infer_binary_type)
        lower_builtin(symbol, *[_LanesType] * arity)(lambda _, builder, __, values: emit(builder, *values))


_overload_operators((operator.and_, operator.iand), ir.IRBuilder.and_)
_overload_operators((operator.or_, operator.ior), ir.IRBuilder.or_)
_overload_operators((operator.xor, operator.ixor), ir.IRBuilder.xor)
_overload_operators((operator.add, operator.iadd), ir.IRBuilder.add)
_overload_operators((operator.lshift,), ir.IRBuilder.shl)
_overload_operators((operator.invert,), ir.IRBuilder.not_, arity=1)


@define_intrinsic(types.int64, types.uint64)
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@define_intrinsic(types.int64, types.uint64)
def find_lowest_bit(builder: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return builder.cttz(word, _BIT(0))


@define_intrinsic(types.int64, types.uint64)
def find_highest_bit(builder: Any, word: Any) -> Any:
    """The position of the highest set bit; -1 if there is none."""
    return builder.sub(_WORD(63), builder.ctlz(word, _BIT(0)))


@define_intrinsic(types.uint64, types.uint64)
def clear_lowest_bit(builder: Any, word: Any) -> Any:
    return builder.and_(word, builder.sub(word, _WORD(1)))


@define_intrinsic(types.uint64, types.int64)
def make_bit(builder: Any, position: Any) -> Any:
    """The word with only bit `position % 64` set."""
    return builder.shl(_WORD(1), builder.and_(position, _WORD(63)))


@define_intrinsic(lanes_type, types.uint64)
def broadcast_word(builder: Any, word: Any) -> Any:
    """`word` in every lane."""
    return emit_broadcast(builder, word, LANES)


@define_intrinsic(lanes_type, types.int64)
def make_lane_indices(builder: Any, first: Any) -> Any:
    return builder.add(emit_broadcast(builder, first, LANES), ir.Constant(VECTOR_TYPE, list(range(LANES))))


@define_intrinsic(lanes_type, None, types.int64)
def load_lanes(builder: Any, data: Any, index: Any) -> Any:
    """The 64 bytes that start at element `index` of `data`."""
    return builder.load(emit_address(builder, data, index), align=1)


@define_intrinsic(types.void, None, types.int64, lanes_type)
def store_lanes(builder: Any, data: Any, index: Any, vector: Any) -> None:
    builder.store(vector, emit_address(builder, data, index), align=1)


@define_intrinsic(types.void, None, types.int64, lanes_type, types.int64)
def store_packed(builder: Any, data: Any, index: Any, vector: Any, mask: Any) -> None:
    """Store the lanes in `mask` contiguously. The rest of the LANES words from `index` is undefined."""
    if builder.has_compress:
        name = "llvm.x86.avx512.mask.compress.v8i64"
        packed = emit_call(builder, name, VECTOR_TYPE, vector, vector, _emit_mask_to_flags(builder, mask))
        builder.store(packed, emit_address(builder, data, index), align=1)
        return
    # LLVM's generic lowering of the instruction branches on every lane.
    for lane in range(LANES):
        builder.store(builder.extract_element(vector, _INT(lane)), builder.gep(data, [index]))
        index = builder.add(index, builder.and_(builder.lshr(mask, _WORD(lane)), _WORD(1)))


@define_intrinsic(types.int64, lanes_type)
def mask_nonzero(builder: Any, vector: Any) -> Any:
    """The mask of the lanes that are not zero."""
    return emit_flags_to_mask(builder, builder.icmp_unsigned("!=", vector, _ZEROS))


@define_intrinsic(types.int64, types.int64)
def mask_first_lanes(builder: Any, count: Any) -> Any:
    """The mask of the first `count` lanes, or of all if there are fewer."""
    lane_indices = ir.Constant(VECTOR_TYPE, list(range(LANES)))
    return emit_flags_to_mask(
        builder, builder.icmp_signed("<", lane_indices, emit_broadcast(builder, count, LANES))
    )


@define_intrinsic(lanes_type, types.int64, lanes_type, lanes_type)
def select_lanes(builder: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    return builder.select(_emit_mask_to_flags(builder, mask), if_set, if_clear)


@define_intrinsic(lanes_type, lanes_type)
def popcount_lanes(builder: Any, vector: Any) -> Any:
    return emit_call(builder, "llvm.ctpop.v8i64", VECTOR_TYPE, vector)


min_lanes = define_llvm_operation(VECTOR_TYPE, "llvm.umin.v8i64")


def _define_reduction(name: str, result_type: Any = types.uint64) -> Callable[..., Any]:
    def emit_reduction(builder: Any, vector: Any) -> Any:
        return emit_call(builder, f"llvm.vector.reduce.{name}.v8i64", _WORD, vector)

    return define_intrinsic(result_type, lanes_type)(emit_reduction)


fold_and = _define_reduction("and")
fold_or = _define_reduction("or")
fold_sum = _define_reduction("add", types.int64)
fold_min = _define_reduction("umin", types.int64)


@define_intrinsic(types.uint64, None, types.int64, types.int32, types.int32)
def mask_in_range(builder: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    """A bit for each of 64 int32 codes: whether it lies in [low, high], or is negative."""
    vector_type = ir.VectorType(_INT, 64)
    codes = builder.load(emit_address(builder, data, index, vector_type), align=1)
    offsets = builder.sub(codes, emit_broadcast(builder, low, 64))
    in_range = builder.icmp_unsigned("<=", offsets, emit_broadcast(builder, builder.sub(high, low), 64))
    return emit_flags_to_mask(
        builder, builder.or_(in_range, builder.icmp_signed("<", codes, ir.Constant(vector_type, [0] * 64)))
    )
