"""Moments and exact quantiles of formulas, without ever holding all of their values.

A sample of the pixels gives each quantile a bracket: two limits that nearly always hold it. One
pass over all the pixels then evaluates the formulas a block at a time. While a block's values are
still in the processor's first cache, it adds them to the moments, counts those below each bracket
and keeps the few inside it. The quantile is then found among those.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit

from cropline.methods.indices import interpreter
from cropline.methods.indices.interpreter import BLOCK, NO_REFCOUNT
from cropline.methods.indices.program import Program
from cropline.methods.indices.simd import WIDTH, ZERO, copy, repeat, store, total
from cropline.methods.plots.moments import MOMENTS, add_sums, add_values, summary
from cropline.methods.plots.order_statistics import (
    SPARE,
    end_with_nan,
    keep_between,
    keep_lanes,
    select,
)

COUNT, MEAN, SQUARES, QUANTILES = range(4)  # the last axis of a description
SAMPLED_FROM = 1000  # pixels; of fewer, it is quicker to keep every value
# From a quantile to either limit of its bracket, in standard errors. One in 200 misses, at most.
MARGIN = 2.8

BRACKET = np.dtype(
    [
        ("low", np.float64),
        ("high", np.float64),
        ("below", np.int64),  # the number of values below `low`
        ("inside", np.int64),  # and from `low` to `high`
        ("start", np.int64),  # where the values inside are kept, in one array for all brackets
        ("capacity", np.int64),  # how many of them can be kept
    ]
)
NO_PICKS = np.empty(0, np.int64)


def sample_size(pixels: int) -> int:
    """This balances the work on the sample against that on the values which its brackets keep."""
    return int(pixels ** (2 / 3)) if pixels >= SAMPLED_FROM else 0


def usual_capacity(pixels: int) -> int:
    """Enough for the values in a bracket, unless very many of them are equal."""
    return 8 * sample_size(pixels) or pixels


def describe(
    program: Program,
    parameters: Mapping[str, float],
    stored: np.ndarray,
    ends: np.ndarray,
    probabilities: np.ndarray,
    wants_quantiles: np.ndarray,
    max_capacity: int,
    out: np.ndarray,
) -> None:
    """Fill in a blank description, `out`, of the pixels up to each of the falling `ends`.

    Only the `ranked` formulas get the quantiles at `shares`. No bracket keeps more than
    `max_capacity` values.
    """
    pixels = stored.shape[1]
    size = sample_size(pixels) if probabilities.size else 0
    picks = _spread_out(size, pixels) if size else NO_PICKS
    if _attempt(
        program, parameters, stored, ends, picks, probabilities, wants_quantiles, max_capacity, out
    ):
        return
    missed = np.isnan(out[..., QUANTILES::2]) & (out[..., COUNT, None] > 0)
    for row, n in np.argwhere(missed.any(axis=1) & wants_quantiles[:, None]).tolist():
        # Without a sample the brackets keep every value, so they cannot miss.
        alone, again = program.only(row), np.full((1, ends.size, QUANTILES + 2), np.nan)
        probability, wanted = probabilities[n : n + 1], wants_quantiles[row : row + 1]
        _attempt(alone, parameters, stored, ends, NO_PICKS, probability, wanted, pixels, again)
        out[row, :, QUANTILES + 2 * n : QUANTILES + 2 * n + 2] = again[0, :, QUANTILES:]


def _attempt(
    program: Program,
    parameters: Mapping[str, float],
    stored: np.ndarray,
    ends: np.ndarray,
    picks: np.ndarray,
    probabilities: np.ndarray,
    wants_quantiles: np.ndarray,
    max_capacity: int,
    out: np.ndarray,
) -> bool:
    """Describe with brackets from the rising `picks`, and tell whether all of them held."""
    sample = program.run(stored, picks, parameters) if picks.size else np.empty((len(out), 0))
    brackets = np.zeros((len(out), ends.size, probabilities.size), BRACKET)
    sample_ends = picks.searchsorted(ends)
    capacity = _place_brackets(
        sample, sample_ends, ends, probabilities, wants_quantiles, MARGIN, max_capacity, brackets
    )
    kept = np.empty(capacity)
    memory = program.memory(parameters)
    numbers = interpreter.as_bytes(stored)
    moments = np.zeros(len(out), MOMENTS)
    _tally(
        program.code,
        memory,
        program.tables,
        numbers,
        ends,
        wants_quantiles,
        moments,
        brackets,
        kept,
        out,
    )
    return _find_quantiles(brackets, kept, probabilities, wants_quantiles, out)


@njit(cache=True)
def _spread_out(size: int, pixels: int) -> np.ndarray:
    """One pixel from each of `size` equal stretches."""
    picks = np.empty(size, np.int64)
    for n in range(size):
        # Steps of the golden ratio cannot fall in with the rhythm of crop rows.
        within = (n * 0x9E3779B9 & 0xFFFFFFFF) * pixels >> 32
        picks[n] = (n * pixels + within) // size
    return picks


@njit(cache=True, error_model="numpy")
def _place_brackets(
    sample: np.ndarray,
    sample_ends: np.ndarray,
    ends: np.ndarray,
    probabilities: np.ndarray,
    wants_quantiles: np.ndarray,
    margin: float,
    max_capacity: int,
    brackets: np.ndarray,
) -> int:
    """Give the brackets their limits and capacities, and return the space that all need."""
    used = 0
    values, scratch = np.empty(sample.shape[1] + SPARE), np.empty(sample.shape[1] + SPARE)
    for row in range(len(brackets)):
        for selection in range(ends.size if wants_quantiles[row] else 0):
            sampled = sample_ends[selection]
            copy(values, 0, sample, row * sample.shape[1], sampled)
            end_with_nan(values, sampled)
            for n in range(probabilities.size):
                # A limit stays open where the sample is too small, or the quantile too extreme.
                low, high, probability = -np.inf, np.inf, probabilities[n]
                _, size = keep_between(values, ZERO, sampled, low, high, scratch, ZERO)
                reach = margin * np.sqrt(size * probability * (1 - probability)) + 2
                if probability * size - reach > 0:
                    low = select(scratch, ZERO, size, int(probability * size - reach))[0]
                if probability * size + reach < size:
                    below, rest = keep_between(values, ZERO, sampled, low, high, scratch, ZERO)
                    high = select(scratch, ZERO, rest, int(probability * size + reach) - below)[0]
                # Ties can put many more values inside than the ranks of the limits suggest. If
                # the limits are equal, though, they are the answer and nothing need be kept.
                _, inside = keep_between(values, ZERO, sampled, low, high, scratch, ZERO)
                ample = min((1.5 * inside + 16) / max(sampled, 1), 1.0) * ends[selection]
                bracket = brackets[row, selection, n]
                bracket.low, bracket.high, bracket.start = low, high, used
                bracket.capacity = min(int(ample), max_capacity) if low < high else 0
                used += bracket.capacity + min(BLOCK, ends[selection]) + SPARE
    return used


@njit(cache=True, error_model="numpy", **NO_REFCOUNT)
def _tally(
    code: np.ndarray,
    memory: np.ndarray,
    tables: np.ndarray,
    stored: np.ndarray,
    ends: np.ndarray,
    wants_quantiles: np.ndarray,
    moments: np.ndarray,
    brackets: np.ndarray,
    kept: np.ndarray,
    out: np.ndarray,
) -> None:
    """The pass over all pixels, which puts the moments in `out` and fills the brackets."""
    done = 0
    # The smallest selection comes first, and its pixels belong to all the larger ones too.
    for smallest in range(ends.size - 1, -1, -1):
        for start in range(done, ends[smallest], BLOCK):
            line, count = ZERO, min(BLOCK, ends[smallest] - start)
            for row in range(len(out)):
                line, addresses = interpreter.evaluate(
                    code, line, memory, tables, stored, start, count
                )
                its_brackets = brackets[row, : smallest + 1 if wants_quantiles[row] else 0]
                _tally_block(memory, addresses, count, moments[row], its_brackets, kept)
        done = ends[smallest]
        for row in range(len(out)):
            numbers = out[row, smallest]
            numbers[COUNT], numbers[MEAN], numbers[SQUARES] = summary(moments[row])


@njit(inline="always")
def _next_place(bracket: Any) -> int:
    """A bracket that is full goes on counting, and writes to the spare block after its own."""
    return bracket.start + min(bracket.inside, bracket.capacity)


@njit(forceinline=True, error_model="numpy", **NO_REFCOUNT)
def _tally_block(
    memory: np.ndarray,
    addresses: tuple[int, int],
    count: int,
    moments: Any,
    brackets: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Add a formula's result to its moments and to its (selections, quantiles) brackets."""
    # Undefined values come in patches, so the quick way is skipped after a block that had any.
    try_quick = brackets.size > 0 and moments.complete and count % WIDTH == 0
    first_done = try_quick and _tally_if_defined(
        memory, addresses, count, moments, brackets[0, 0], kept
    )
    if not first_done:
        interpreter.write_result(memory, addresses, count)
        add_values(moments, memory, count)
    for selection in range(len(brackets)):
        for n in range(1 if first_done and selection == 0 else 0, brackets.shape[1]):
            bracket = brackets[selection, n]
            at = _next_place(bracket)
            below, inside = keep_between(memory, ZERO, count, bracket.low, bracket.high, kept, at)
            bracket.below += below
            bracket.inside += inside


@njit(forceinline=True, error_model="numpy", **NO_REFCOUNT)
def _tally_if_defined(
    memory: np.ndarray,
    addresses: tuple[int, int],
    count: int,
    moments: Any,
    bracket: Any,
    kept: np.ndarray,
) -> bool:
    """The quick way for the moments and one bracket, which leaves the values in the scratch space.

    One loop divides, sums and packs, which use different parts of the processor. It tests no
    value: if any was undefined, so is the sum, and then nothing is counted and it returns False.
    """
    centre, gaps, squares = repeat(moments.centre), repeat(0.0), repeat(0.0)
    low, high, at, below, inside = bracket.low, bracket.high, _next_place(bracket), 0, 0
    ahead = interpreter.result(memory, addresses, 0)  # a turn early, as in `keep_between`
    for i in range(0, count, WIDTH):
        x = ahead
        if i + WIDTH < count:
            ahead = interpreter.result(memory, addresses, i + WIDTH)
        store(memory, i, x)
        gap = x - centre
        gaps, squares = gaps + gap, squares + gap * gap
        more_below, more_inside = keep_lanes(x, low, high, kept, at + inside)
        below, inside = below + more_below, inside + more_inside
    if not total(squares) < np.inf:
        return False
    add_sums(moments, count, total(gaps), total(squares))
    bracket.below += below
    bracket.inside += inside
    return True


@njit(cache=True, error_model="numpy")
def _find_quantiles(
    brackets: np.ndarray,
    kept: np.ndarray,
    probabilities: np.ndarray,
    wants_quantiles: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Put the two values around each quantile in `out`, and tell whether all were found."""
    all_found = True
    for row in range(len(out)):
        for selection in range(out.shape[1]):
            count = int(out[row, selection, COUNT])
            for n in range(probabilities.size if count and wants_quantiles[row] else 0):
                bracket = brackets[row, selection, n]
                rank = int(probabilities[n] * (count - 1))
                rank, following = rank - bracket.below, min(rank + 1, count - 1) - bracket.below
                held = rank >= 0 and following < bracket.inside
                if held and bracket.low == bracket.high:
                    first = second = bracket.low
                elif held and bracket.inside <= bracket.capacity:
                    first, second = _select_inside(bracket, kept, rank)
                else:
                    all_found = False
                    continue
                out[row, selection, QUANTILES + 2 * n] = first
                out[row, selection, QUANTILES + 2 * n + 1] = second if following > rank else first
    return all_found


@njit(inline="always", error_model="numpy")
def _select_inside(bracket: Any, kept: np.ndarray, rank: int) -> tuple[float, float]:
    """The values at `rank` and after it, among those that a bracket kept."""
    start, size, span = bracket.start, bracket.inside, bracket.high - bracket.low
    if size > 8 * WIDTH and span < np.inf:
        # So close to the quantile, values are spread about evenly, which tells where it lies.
        guess, reach = bracket.low + span * rank / size, span * (0.02 + 1.5 / np.sqrt(size))
        closer = np.empty(size + SPARE)
        end_with_nan(kept, start + size)
        low, high = guess - reach, guess + reach
        below, inside = keep_between(kept, start, start + size, low, high, closer, ZERO)
        if below <= rank < below + inside - 1:
            return select(closer, ZERO, inside, rank - below)
    return select(kept, start, size, rank)
