"""What the numbers say: whether a row holds the sums or the means of other rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

MOST_DECIMALS = 8
SAMPLED_VALUES = 200


class Comparison(NamedTuple):
    """How possible summary rows compare with the data. Each field is rows x number columns."""

    informative: np.ndarray  # the cell is filled in, and the rows that it would sum up differ
    is_sum: np.ndarray
    is_mean: np.ndarray
    could_be_sum: np.ndarray  # though a row was changed since
    could_be_mean: np.ndarray  # though weighted, or adjusted by a model
    is_extreme: np.ndarray  # the least or the greatest value
    is_median: np.ndarray
    is_far: np.ndarray  # from their range, by more than its width
    is_tiny: np.ndarray  # under half the least, as an error or a p-value is


def last_digit(values: np.ndarray) -> np.ndarray:
    """The worth of each value's last digit that is not a trailing zero: 0.01 for 6.25."""
    scaled = values[..., None] * 10.0 ** np.arange(MOST_DECIMALS)
    is_whole = np.abs(scaled - scaled.round()) < 1e-6
    return 10.0 ** -np.where(is_whole.any(axis=-1), is_whole.argmax(axis=-1), MOST_DECIMALS)


def compare(
    numbers: Sequence[np.ndarray], claims: np.ndarray, is_data: np.ndarray, scope: np.ndarray
) -> Comparison:
    """Compare each possible summary row, in `claims`, with the data rows of the same `scope`."""
    found = np.zeros((len(Comparison._fields), len(claims), len(numbers)), bool)
    cell = pl.col("cell")
    for position, values in enumerate(numbers):
        known = is_data & np.isfinite(values)
        if not known.any():
            continue
        scopes = pl.DataFrame({"scope": scope[known], "cell": values[known]}).group_by("scope")
        amounts = scopes.agg(
            n=pl.len(), total=cell.sum(), low=cell.min(), high=cell.max(), median=cell.median()
        )
        own = pl.DataFrame({"scope": scope[claims]}).join(
            amounts, on="scope", how="left", maintain_order="left"
        )
        n, total, low, high, median = own.drop("scope").cast(pl.Float64).to_numpy().T
        claim = values[claims]
        shown, rounding = _rounding_errors(claim, values[known])
        # Any row of a table of one year holds the mean year.
        informative = np.isfinite(claim) & (n > 1) & ((low < high) | (claim != low))
        tests = Comparison(
            informative=informative,
            is_sum=np.abs(claim - total) <= shown + rounding * np.sqrt(n),
            is_mean=np.abs(claim - total / n) <= shown + rounding / np.sqrt(n),
            could_be_sum=(claim > high) | (low < 0),
            could_be_mean=(low - shown <= claim) & (claim <= high + shown),
            is_extreme=(claim == low) | (claim == high),
            is_median=np.abs(claim - median) <= shown + rounding,
            is_far=(claim < 2 * low - high) | (claim > 2 * high - low),
            is_tiny=np.abs(claim) < low / 2,
        )
        found[:, :, position] = informative & np.array(tests)
    return Comparison(*found)


def chance_of_summing_up(numbers: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """The chance that an ordinary row comes as near to summing up the rows above as `rows` do.

    NaN for a row that does not hold the mean or the sum in every column.
    """
    chance, agrees = np.ones(len(rows)), np.ones(len(rows), bool)
    for values in numbers:
        known = np.isfinite(values)
        if known.sum() < 4:
            continue
        claim = values[rows]
        above = slice(rows[0])
        tail = np.where(known[rows[0] :], values[rows[0] :], 0)
        total = (values[above][known[above]].sum() + tail.cumsum() - tail)[rows - rows[0]]
        n = (known[above].sum() + known[rows[0] :].cumsum() - known[rows[0] :])[rows - rows[0]]
        sample = values[known][:SAMPLED_VALUES]
        low, high = np.sort(sample)[[len(sample) // 4, 3 * len(sample) // 4]]
        shown, rounding = _rounding_errors(claim, sample)
        root = np.sqrt(np.maximum(n, 1))
        is_mean = np.abs(claim - total / root**2) <= shown + rounding / root
        is_sum = np.abs(claim - total) <= shown + rounding * root
        fits = (is_mean | is_sum) & (n > 2)
        agrees &= fits | np.isnan(claim)
        if not agrees.any():
            break
        if high > low:
            # No single column is proof: one value may be exactly the mean by design.
            near = np.clip((shown + rounding / root) / (high - low), 0.01, 1)
            chance *= np.where(fits, near, 1)
    return np.where(agrees, chance, np.nan)


def _rounding_errors(claim: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """How far rounding may have moved each claim, and each of the values that it sums up."""
    step = float(last_digit(values[:SAMPLED_VALUES]).min())
    # Beside decimals, a claim of 6 was written as 6.0 at the least.
    coarsest = 0.1 if step < 1 else 1.0
    shown = 0.51 * np.minimum(last_digit(np.nan_to_num(claim)), coarsest) + 1e-9 * np.abs(claim)
    return shown, (0.5 * step if step < 1 else 0.0)
