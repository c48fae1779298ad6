"""Eight floats as one value, for numba kernels.

These are LLVM's generic vectors, which it lowers to whatever the processor has: one AVX register,
two NEON or SSE registers, or plain scalars. Every operation is exactly rounded, so all give the
same result. Comparisons are false where a lane holds NaN. Nothing here checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs describe the declaration, not the call

WIDTH = 8
FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
WORDS = ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):
    pass


LANES = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


def _pairwise(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (LANES(LANES, LANES), _emitting(emit)))


def _words(value: int) -> ir.Constant:
    return ir.Constant(WORDS, [value] * WIDTH)


add = _pairwise(lambda at, a, b: at.fadd(a, b))
subtract = _pairwise(lambda at, a, b: at.fsub(a, b))
multiply = _pairwise(lambda at, a, b: at.fmul(a, b))
divide = _pairwise(lambda at, a, b: at.fdiv(a, b))
# These two give `b` where `a` is NaN.
least = _pairwise(lambda at, a, b: at.select(at.fcmp_ordered("<", a, b), a, b))
greatest = _pairwise(lambda at, a, b: at.select(at.fcmp_ordered(">", a, b), a, b))


def _choosing(comparison: str) -> Any:
    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), then, otherwise)

    return intrinsic(lambda _, a, b, then, otherwise: (LANES(*[LANES] * 4), _emitting(emit)))


where_below = _choosing("<")
where_at_most = _choosing("<=")


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    def emit(builder: Any, number: Any) -> Any:
        first = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _words(0))

    return LANES(types.float32), _emitting(emit)


@intrinsic
def any_below(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(LANES, LANES), _emitting(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    first = builder.gep(data, [builder.mul(values[1], values[1].type(WIDTH))])
    return builder.bitcast(first, FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `index`-th eight of a contiguous array of four-byte numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=FLOATS)

    return LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, LANES), emit


@intrinsic
def next_random(_: Any, state: Any) -> Any:
    """One step of Marsaglia's 32-bit xorshift on the bits of each lane, which must not be 0."""

    def emit(builder: Any, state: Any) -> Any:
        bits = builder.bitcast(state, WORDS)
        for shift, by in ((builder.shl, 13), (builder.lshr, 17), (builder.shl, 5)):
            bits = builder.xor(bits, shift(bits, _words(by)))
        return builder.bitcast(bits, FLOATS)

    return LANES(LANES), _emitting(emit)


@intrinsic
def uniform(_: Any, state: Any) -> Any:
    """Numbers from 0 up to 1, from the top 24 bits of a random state."""

    def emit(builder: Any, state: Any) -> Any:
        whole = builder.sitofp(builder.lshr(builder.bitcast(state, WORDS), _words(8)), FLOATS)
        return builder.fmul(whole, ir.Constant(FLOATS, [2.0**-24] * WIDTH))

    return LANES(LANES), _emitting(emit)


@intrinsic
def best_key(_: Any, values: Any, state: Any) -> Any:
    """An integer that rises with the largest value, and whose remainder by 8 is its lane.

    It is negative if all values are. Random bits replace the last of each value's own, so values
    equal to about one part in ten thousand are chosen between at random.
    """

    def emit(builder: Any, values: Any, state: Any) -> Any:
        coarse = builder.and_(builder.bitcast(values, WORDS), _words(-1 << 11))
        chance = builder.and_(builder.bitcast(state, WORDS), _words(0xFF << 3))
        keys = builder.or_(builder.or_(coarse, chance), ir.Constant(WORDS, list(range(WIDTH))))
        for distance in (4, 2, 1):
            swap = ir.Constant(WORDS, [lane ^ distance for lane in range(WIDTH)])
            other = builder.shuffle_vector(keys, keys, swap)
            keys = builder.select(builder.icmp_signed(">", keys, other), keys, other)
        return builder.extract_element(keys, ir.IntType(32)(0))

    return types.int32(LANES, LANES), _emitting(emit)
