"""SIMD vectors for numba kernels: a short run of float64 numbers, handled as one value.

Vectors take `+ - * /` and the comparisons `< <= ==`. These give masks, which take `&`, and are
false where a lane holds NaN. Underneath are LLVM's generic vectors, which it lowers to whatever
the processor has.

Positions count the items of a C-contiguous array, whatever its shape. Nothing here checks bounds.

numba's cache notices a change only in a kernel's own file. After a change to what kernels in other
files build in (this module, `interpreter`, `moments` or `order_statistics`), delete the cache.
"""

import operator
import re
from collections.abc import Callable, Iterable
from functools import cache, reduce
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its stubs describe the declaration, not the call

# For annotations, since these exist only inside kernels.
Vector: TypeAlias = Any
Mask: TypeAlias = Any

# A vector is several parts, each of one AVX-512 register. The processor works on them side by
# side, and all are loaded before any is stored, so that no load has to wait for a store.
PARTS, LANES = 4, 8
WIDTH = PARTS * LANES

# Pass this to a kernel in place of a literal 0, for which numba would compile a second copy.
ZERO: int = np.int64(0)  # type: ignore[assignment]

INT32, INT64 = ir.IntType(32), ir.IntType(64)
DOUBLES, FLAGS, WORDS, LONGS = (
    ir.VectorType(item, LANES) for item in (ir.DoubleType(), ir.IntType(1), INT32, INT64)
)


class _VectorType(types.Type):
    pass


VECTOR, MASK = _VectorType("Float64Vector"), _VectorType("VectorMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        part = DOUBLES if numba_type == VECTOR else FLAGS
        super().__init__(manager, numba_type, ir.ArrayType(part, PARTS))


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


def _by_parts(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code for an operation on vectors, from that for one part of each."""

    def emit_all(builder: Any, *vectors: Any) -> Any:
        each = zip(*(cgutils.unpack_tuple(builder, vector) for vector in vectors), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *parts) for parts in each])

    return _emitting(emit_all)


def _call(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's functions whose result is of the type of its first argument."""
    signature = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _some_lanes(builder: Any, part: Any, start: int, size: int) -> Any:
    lanes = ir.VectorType(INT32, size)(list(range(start, start + size)))
    return builder.shuffle_vector(part, part, lanes)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), INT64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    assert array_type.layout == "C"
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _load(builder: Any, address: Any, item: Any, lanes: int = LANES) -> list[Any]:
    first = builder.bitcast(address, ir.VectorType(item, lanes).as_pointer())
    return [builder.load(builder.gep(first, [INT64(n)]), align=1) for n in range(WIDTH // lanes)]


def _store(builder: Any, address: Any, part: Any) -> None:
    builder.store(part, builder.bitcast(address, part.type.as_pointer()), align=1)


def _define(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: result if a == b == operand else None)
    lower_builtin(function, operand, operand)(_by_parts(emit))


_define(operator.add, VECTOR, VECTOR, ir.IRBuilder.fadd)
_define(operator.sub, VECTOR, VECTOR, ir.IRBuilder.fsub)
_define(operator.mul, VECTOR, VECTOR, ir.IRBuilder.fmul)
_define(operator.truediv, VECTOR, VECTOR, ir.IRBuilder.fdiv)
_define(operator.lt, VECTOR, MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.le, VECTOR, MASK, lambda builder, a, b: builder.fcmp_ordered("<=", a, b))
_define(operator.eq, VECTOR, MASK, lambda builder, a, b: builder.fcmp_ordered("==", a, b))
_define(operator.and_, MASK, MASK, ir.IRBuilder.and_)


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    def emit(builder: Any, number: Any) -> Any:
        first = builder.insert_element(DOUBLES(None), number, INT32(0))
        part = builder.shuffle_vector(first, first, WORDS(None))
        return cgutils.pack_array(builder, [part] * PARTS)

    return VECTOR(types.float64), _emitting(emit)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    return VECTOR(MASK, VECTOR, VECTOR), _by_parts(ir.IRBuilder.select)


def _elementwise(name: str) -> Any:
    emit = _by_parts(lambda builder, part: _call(builder, f"llvm.{name}.v8f64", part))
    return intrinsic(lambda _, vector: (VECTOR(VECTOR), emit))


magnitude, square_root, nearest_whole = map(_elementwise, ("fabs", "sqrt", "rint"))


@intrinsic
def rough_cube_root(_: Any, vector: Any) -> Any:
    """Within 4% for normal numbers: a third of the bits is nearly a third of the logarithm."""

    def emit(builder: Any, part: Any) -> Any:
        bits = builder.bitcast(_call(builder, "llvm.fabs.v8f64", part), LONGS)
        third = builder.mul(builder.lshr(bits, LONGS(32)), LONGS(2**32 // 3))
        root = builder.bitcast(builder.add(third, LONGS(0x2A9F7893782DA1CE)), DOUBLES)
        return _call(builder, "llvm.copysign.v8f64", root, part)

    return VECTOR(VECTOR), _by_parts(emit)


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    def emit(builder: Any, mask: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, mask)
        return reduce(builder.add, (builder.ctpop(_bits(builder, part)) for part in parts))

    return types.int64(MASK), _emitting(emit)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in the same order on every processor."""

    def emit(builder: Any, vector: Any) -> Any:
        sums = reduce(builder.fadd, cgutils.unpack_tuple(builder, vector))
        while half := sums.type.count // 2:
            sums = builder.fadd(*(_some_lanes(builder, sums, start, half) for start in (0, half)))
        return builder.extract_element(sums, INT32(0))

    return types.float64(VECTOR), _emitting(emit)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values)
        return cgutils.pack_array(builder, _load(builder, address, DOUBLES.element))

    return VECTOR(array, types.int64), emit


@intrinsic
def load_as(_: Any, array: Any, position: Any, dtype: Any) -> Any:
    """Load from an array as if it held `dtype`, which is of floats or of unsigned integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(dtype.dtype)
        first = _address(context, builder, array, values[0], INT64(0))
        address = builder.gep(builder.bitcast(first, item.as_pointer()), [values[1]])
        widen = builder.uitofp if isinstance(item, ir.IntType) else builder.fpext
        parts = [widen(part, DOUBLES) for part in _load(builder, address, item)]
        return cgutils.pack_array(builder, parts)

    return VECTOR(array, types.int64, dtype), emit


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, array, *values[:2])
        for n, part in enumerate(cgutils.unpack_tuple(builder, values[2])):
            _store(builder, builder.gep(first, [INT64(n * LANES)]), part)

    return types.void(array, types.int64, VECTOR), emit


@intrinsic
def copy(_: Any, target: Any, position: Any, source: Any, start: Any, size: Any) -> Any:
    """Copy `size` items of `source`, byte for byte. Far quicker to compile than a slice."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to = _address(context, builder, target, *values[:2])
        first = _address(context, builder, source, *values[2:4])
        cgutils.raw_memcpy(builder, to, first, values[4], source.dtype.bitwidth // 8)

    return types.void(target, types.int64, source, types.int64, types.int64), emit


@intrinsic
def gather(_: Any, table: Any, start: Any, array: Any, position: Any) -> Any:
    """Items of `table`, counted from `start` by the low 32 bits of the numbers in `array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, table, *values[:2])
        places = _address(context, builder, array, *values[2:])
        parts = [DOUBLES(None)] * PARTS
        for n in range(WIDTH):
            bits = builder.bitcast(builder.load(builder.gep(places, [INT64(n)])), INT64)
            item = builder.load(builder.gep(first, [builder.and_(bits, INT64(2**32 - 1))]))
            parts[n // LANES] = builder.insert_element(parts[n // LANES], item, INT32(n % LANES))
        return cgutils.pack_array(builder, parts)

    return VECTOR(table, types.int64, array, types.int64), emit


@intrinsic
def append(_: Any, array: Any, position: Any, vector: Any, mask: Any) -> Any:
    """Store the true lanes side by side from `position`, and return the position after them.

    All the `WIDTH` items from `position` may be overwritten.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, array, values[0], INT64(0))
        parts, flags = (cgutils.unpack_tuple(builder, value) for value in values[2:])
        return _append(context, builder, first, values[1], zip(parts, flags, strict=True))

    return types.int64(array, types.int64, VECTOR, MASK), emit


@intrinsic
def append_flagged(_: Any, array: Any, position: Any, source: Any, flags: Any, start: Any) -> Any:
    """As `append`, for `WIDTH` items of the array's own dtype, and their booleans, at `start`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, array, values[0], INT64(0))
        items = _address(context, builder, source, values[2], values[4])
        booleans = _address(context, builder, flags, values[3], values[4])
        size = source.dtype.bitwidth // 8
        lanes = min(WIDTH, 64 // size) if _can_compress(context, size) else LANES
        parts = _load(builder, items, context.get_data_type(source.dtype), lanes)
        chosen = [
            builder.icmp_unsigned("!=", part, part.type(None))
            for part in _load(builder, booleans, ir.IntType(8), lanes)
        ]
        return _append(context, builder, first, values[1], zip(parts, chosen, strict=True))

    return types.int64(array, types.int64, source, flags, types.int64), emit


def _append(context: Any, builder: Any, first: Any, position: Any, parts: Iterable[Any]) -> Any:
    # LLVM's own `vector.compress` goes lane by lane with AVX2, and aborts on narrow integers.
    for part, flags in parts:
        size, bits = context.get_abi_sizeof(part.type.element), _bits(builder, flags)
        if _can_compress(context, size):
            shape = f"v{part.type.count}{part.type.element.intrinsic_name}"
            packed = _call(builder, f"llvm.x86.avx512.mask.compress.{shape}", part, part, flags)
            pieces = [(packed, bits)]
        elif _widest_registers(*context.codegen().magic_tuple()):
            pieces = _permuted(builder, part, size, bits)
        else:
            pieces = [
                (builder.extract_element(part, INT32(lane)), _field(builder, bits, lane, 1))
                for lane in range(LANES)
            ]
        for packed, chosen in pieces:
            _store(builder, builder.gep(first, [position]), packed)
            position = builder.add(position, builder.ctpop(chosen))
    return position


def _can_compress(context: Any, itemsize: int) -> bool:
    """Whether one instruction packs a register's true lanes. For narrow items that came later."""
    triple, processor, features = context.codegen().magic_tuple()
    wide = _widest_registers(triple, processor, features) == "zmm"
    return wide and (itemsize >= 4 or "+avx512vbmi2" in features)


def _field(builder: Any, bits: Any, start: int, size: int) -> Any:
    return builder.and_(builder.lshr(bits, INT64(start)), INT64(2**size - 1))


def _permuted(builder: Any, part: Any, size: int, bits: Any) -> list[tuple[Any, Any]]:
    """Pieces of a part with their true lanes first, each with its own bits of the mask.

    AVX2 permutes eight 32-bit words, so narrow items are widened and wide ones go in halves.
    """
    lanes, pieces = min(LANES, 32 // size), []
    name = f"cropline_permutations_{lanes}"
    if name not in builder.module.globals:
        orders = [
            WORDS(sorted(range(8), key=lambda word: not mask >> (word * lanes // 8) & 1))
            for mask in range(2**lanes)
        ]
        cgutils.global_constant(builder, name, ir.Constant.literal_array(orders))
    for start in range(0, LANES, lanes):
        piece = _some_lanes(builder, part, start, lanes)
        chosen = _field(builder, bits, start, lanes)
        order = builder.load(builder.gep(builder.module.globals[name], [INT32(0), chosen]))
        words = builder.zext(piece, WORDS) if size < 4 else builder.bitcast(piece, WORDS)
        words = _call(builder, "llvm.x86.avx2.permd", words, order)
        pieces.append((builder.trunc(words, piece.type) if size < 4 else words, chosen))
    return pieces


@cache
def _widest_registers(triple: str, processor: str, features: str) -> str:
    """The name `zmm` with AVX-512, `ymm` with AVX2, and otherwise nothing.

    LLVM is asked, since numba lists no features for a processor that is given by name.
    """
    probe = binding.parse_assembly(
        "define <16 x i32> @sum(<16 x i32> %a, <16 x i32> %b) {"
        " %c = add <16 x i32> %a, %b ret <16 x i32> %c }"
    )
    target = binding.Target.from_triple(triple).create_target_machine(processor, features)
    found = re.search(r"vpaddd.*([yz]mm)", target.emit_assembly(probe))
    return found[1] if found else ""
