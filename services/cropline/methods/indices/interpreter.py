"""Runs any formulas over pixels, a block at a time, with one kernel that is compiled once.

Every instruction is a short loop over memory that stays in the processor's first cache. That
memory begins with a block of scratch space. Then come the registers, each of one block, and last
the constants, each of only one vector.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from cropline.methods.indices.simd import (
    LANES,
    WIDTH,
    ZERO,
    Mask,
    Vector,
    copy,
    gather,
    load,
    load_as,
    magnitude,
    nearest_whole,
    repeat,
    rough_cube_root,
    square_root,
    store,
    where,
)

BLOCK = 512
OPERATIONS = ("+", "-", "*", "/", "ifpos", "min", "max", "abs", "sqrt", "cbrt", "sind")
LIBRARY_CALLS = ("^", "exp", "log")  # these alone go one pixel at a time
CODES = {
    name: n for n, name in enumerate(("load", "lookup", "result", *OPERATIONS, *LIBRARY_CALLS))
}
LOAD, LOOKUP, RESULT, ADD, SUBTRACT, MULTIPLY, DIVIDE, IFPOS, MIN, MAX = range(10)
ABS, SQRT, CBRT, SIND, POWER, EXP, LOG = range(10, 17)

# The target and the operands a, b and c are addresses in memory, with two exceptions: in a LOAD,
# a is a band's number, and in a LOOKUP, b is a table's. An operand's stride is 1 for a register
# and 0 for a constant.
FIELDS = ("operation", "target", "a", "b", "c", "a_stride", "b_stride", "c_stride")
INSTRUCTION = np.dtype([(field, np.int64) for field in FIELDS])

STORED_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))
# For kernels that allocate nothing. Counting references to their arrays would take a third of
# their time. The option is private, which is one reason why numba's version is capped.
NO_REFCOUNT: dict[str, Any] = {"_nrt": False}
SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(11)))


def readable(stored: np.ndarray) -> np.ndarray:
    """The bands, converted to float64 only if the interpreter cannot read them as they are.

    The view is always read-only, or numba would compile once for each state of that flag.
    """
    view = np.ascontiguousarray(stored, None if stored.dtype in STORED_TYPES else np.float64).view()
    view.setflags(write=False)
    return view


def as_bytes(stored: np.ndarray) -> np.ndarray:
    """(bands, pixels, bytes of a number), so that one compiled kernel serves every dtype."""
    return readable(stored)[..., None].view(np.uint8)


@njit(cache=True)
def pick(stored: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """`stored[:, picks]`, several times as quickly."""
    picked = np.empty((len(stored), picks.size), stored.dtype)
    for band in range(len(stored)):
        for n in range(picks.size):
            picked[band, n] = stored[band, np.uint64(picks[n])]
    return picked


@register_jitable
def address_of(register: int) -> int:
    return (1 + register) * BLOCK


@njit(cache=True)
def new_memory(registers: int, constants: np.ndarray) -> np.ndarray:
    """Memory for so many registers, with the constants in their places."""
    first_constant = address_of(registers)
    room = np.zeros(first_constant + constants.size * WIDTH + LANES)
    # Aligned to cache lines, since a load that straddles two costs twice as much.
    memory = room[-np.int64(room.ctypes.data >> 3) % LANES :]
    for n in range(constants.size):
        store(memory, first_constant + n * WIDTH, repeat(constants[n]))
    return memory


@njit(inline="always")
def _is_finite(x: Vector) -> Mask:
    return magnitude(x) < repeat(np.inf)


@njit(inline="always")
def _cube_root(x: Vector) -> Vector:
    # Each of Halley's steps cubes the error.
    root = rough_cube_root(x)
    for _ in range(2):
        cube = root * root * root
        both = cube + x
        root = root * ((both + x) / (both + cube))
    return where((repeat(0.0) < magnitude(x)) & _is_finite(x), root, x)


@njit(inline="always")
def _sine(degrees: Vector) -> Vector:
    halves = nearest_whole(degrees * repeat(1 / 180))
    angle = (degrees - repeat(180.0) * halves) * repeat(math.pi / 180)
    series = repeat(0.0)
    for term in SINE_SERIES:
        series = series * (angle * angle) + repeat(term)
    even = nearest_whole(halves * repeat(0.5)) == halves * repeat(0.5)
    return angle * series * where(even, repeat(1.0), repeat(-1.0))


@njit(forceinline=True, error_model="numpy")
def evaluate(
    code: np.ndarray,
    line: int,
    memory: np.ndarray,
    tables: np.ndarray,
    stored: np.ndarray,
    start: int,
    count: int,
) -> tuple[int, tuple[int, int]]:
    """Run one formula, from `line`. Return the next one's line, and the addresses of the result.

    It works on `count` pixels from `start` in `stored`, which is given `as_bytes`. The values
    can be read with `result` until the next formula is run.
    """
    zero, nan = repeat(0.0), repeat(np.nan)
    vectors = (count + WIDTH - 1) // WIDTH
    while True:
        now = code[np.uint64(line)]
        operation, t, a, b, c = now.operation, now.target, now.a, now.b, now.c
        da, db, dc = now.a_stride * WIDTH, now.b_stride * WIDTH, now.c_stride * WIDTH
        if operation == RESULT:
            # Fill up the last vector, so that readers need not mind where the pixels end.
            for i in range(count, vectors * WIDTH):
                memory[np.uint64(a + i)] = np.nan
            return line + 1, (a, b if now.b_stride else 0)
        if operation == MULTIPLY:
            for j in range(vectors):
                store(memory, t + j * WIDTH, load(memory, a + j * da) * load(memory, b + j * db))
        elif operation == ADD:
            for j in range(vectors):
                store(memory, t + j * WIDTH, load(memory, a + j * da) + load(memory, b + j * db))
        elif operation == SUBTRACT:
            for j in range(vectors):
                store(memory, t + j * WIDTH, load(memory, a + j * da) - load(memory, b + j * db))
        elif operation == DIVIDE:
            # NaN and not infinity, so that 1/(1/0) stays undefined.
            for j in range(vectors):
                x, y = load(memory, a + j * da), load(memory, b + j * db)
                store(memory, t + j * WIDTH, where(y == zero, nan, x / y))
        elif operation == IFPOS:
            for j in range(vectors):
                test = load(memory, a + j * da)
                other = where(test <= zero, load(memory, c + j * dc), nan)
                store(memory, t + j * WIDTH, where(zero < test, load(memory, b + j * db), other))
        elif operation == MIN:
            for j in range(vectors):
                x, y = load(memory, a + j * da), load(memory, b + j * db)
                store(memory, t + j * WIDTH, where(x == x, where(x < y, x, y), x))
        elif operation == MAX:
            for j in range(vectors):
                x, y = load(memory, a + j * da), load(memory, b + j * db)
                store(memory, t + j * WIDTH, where(x == x, where(y < x, x, y), x))
        elif operation == LOAD:
            # By way of the scratch space, since a whole vector could reach past the last pixel.
            _, pixels, itemsize = stored.shape
            copy(memory, 0, stored, (a * pixels + start) * itemsize, count * itemsize)
            for i in range(0, vectors * WIDTH, WIDTH):
                if itemsize == 1:
                    store(memory, t + i, load_as(memory, i, np.uint8))
                elif itemsize == 2:
                    store(memory, t + i, load_as(memory, i, np.uint16))
                elif itemsize == 4:
                    store(memory, t + i, load_as(memory, i, np.float32))
                else:
                    store(memory, t + i, load(memory, i))
        elif operation == LOOKUP:
            # What a table does not list gets its last entry, which is NaN. Adding 2^52 leaves
            # a whole number in the low bits, where `gather` wants it.
            last = repeat(tables.shape[1] - 1)
            for i in range(0, vectors * WIDTH, WIDTH):
                x = load(memory, a + i)
                store(memory, i, where((zero <= x) & (x < last), x, last) + repeat(2.0**52))
            for i in range(0, vectors * WIDTH, WIDTH):
                store(memory, t + i, gather(tables, b * tables.shape[1], memory, i))
        elif operation == CBRT:
            for j in range(vectors):
                store(memory, t + j * WIDTH, _cube_root(load(memory, a + j * da)))
        elif operation == SIND:
            for j in range(vectors):
                store(memory, t + j * WIDTH, _sine(load(memory, a + j * da)))
        elif operation == ABS:
            for j in range(vectors):
                store(memory, t + j * WIDTH, magnitude(load(memory, a + j * da)))
        elif operation == SQRT:
            for j in range(vectors):
                store(memory, t + j * WIDTH, square_root(load(memory, a + j * da)))
        else:
            for i in range(vectors * WIDTH):
                p, q = memory[a + i * now.a_stride], memory[b + i * now.b_stride]
                if operation == POWER:
                    memory[t + i] = p**q
                else:
                    memory[t + i] = np.exp(p) if operation == EXP else np.log(p)
        line += 1


@njit(inline="always")
def result(memory: np.ndarray, addresses: tuple[int, int], position: int) -> Vector:
    """A vector of a formula's values, of which those that are not finite are undefined.

    Most formulas end in a division, which is left until now: it is slow, but the processor can
    do it alongside the reader's own work. A denominator's address of 0 means that there is none.
    """
    numerator, denominator = addresses
    values = load(memory, numerator + position)
    if denominator:
        values = values / load(memory, denominator + position)
    return values


@njit(forceinline=True, **NO_REFCOUNT)
def write_result(memory: np.ndarray, addresses: tuple[int, int], count: int) -> None:
    """Put a formula's values in the scratch space, with NaN where they are undefined."""
    for i in range(0, count, WIDTH):
        values = result(memory, addresses, i)
        store(memory, i, where(_is_finite(values), values, repeat(np.nan)))


@njit(cache=True, **NO_REFCOUNT)
def run(
    code: np.ndarray, memory: np.ndarray, tables: np.ndarray, stored: np.ndarray, out: np.ndarray
) -> None:
    """Fill a row of `out` with each formula's values, or NaN where they are undefined."""
    formulas, pixels = out.shape
    for start in range(0, pixels, BLOCK):
        line, count = ZERO, min(BLOCK, pixels - start)
        for row in range(formulas):
            line, addresses = evaluate(code, line, memory, tables, stored, start, count)
            write_result(memory, addresses, count)
            copy(out, row * pixels + start, memory, 0, count)
