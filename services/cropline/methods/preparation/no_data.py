"""Numbers such as -9999 that loggers and people write for "not measured"."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Verdict = Literal["real", "doubtful", "missing"]

NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999)
# Also the ends of 16-bit storage, and MODIS's fill value.
CODES = np.array([*NINES, *(-code for code in NINES), 32767, 65535, -32767, -32768, -10000])
FILL_VALUE = 1e36  # netCDF's and the ends of 32-bit floats lie between this and 1e39
LARGE = 999  # a smaller code is an everyday number too, as a percentage or an angle
REPEATED = 3  # cells that hold a code, for it to be no lone extreme


def codes_in(values: np.ndarray) -> np.ndarray:
    """Whether each value is one of the usual codes."""
    size = np.abs(values)
    found = size >= NINES[0]
    if found.any():
        large = size[found]
        found[found] = np.isin(values[found], CODES) | ((large > FILL_VALUE) & (large < 1e39))
    return found


def judge_codes(values: np.ndarray, seen: Sequence[float] = ()) -> dict[float, Verdict]:
    """What each code in a column stands for, going by the column's other values.

    Parameters
    ----------
    values : One column, with NaN for an empty cell.
    seen : Values that are known to be real, such as the ends of a model's training range.
    """
    coded = codes_in(values)
    if not coded.any():
        return {}
    # A model may have been trained on an undetected -9999, which makes that no real value.
    known = np.array(seen, float)
    known = known[~(codes_in(known) & (known < 0))]
    others = np.r_[values[np.isfinite(values) & ~coded], known]
    codes, counts = np.unique(values[coded], return_counts=True)
    return {
        code: _verdict(code, count, others)
        for code, count in zip(codes.tolist(), counts.tolist(), strict=True)
    }


def _verdict(code: float, count: int, others: np.ndarray) -> Verdict:
    if abs(code) > FILL_VALUE:
        return "missing"
    if not others.size:
        return "missing" if code < 0 else "real"
    low, high = others.min(), others.max()
    if code < 0 and low > code / 2:
        far_below = low >= 0 or low - code > 3 * (high - low)
        return "missing" if code <= -LARGE or far_below else "doubtful"
    reach = max(high, -low)
    if code >= LARGE and code > 2 * reach:
        return "missing" if count >= REPEATED and code > 10 * reach else "doubtful"
    if 0 < code < LARGE:  # as 99 is among scores of 1 to 9
        return "doubtful" if code > 5 * reach and others.size >= 5 else "real"
    return "doubtful" if abs(code) >= LARGE and _piles_up(count, others) else "real"


def _piles_up(count: int, others: np.ndarray) -> bool:
    """Whether a code within reach of the other values is far commoner than any of them."""
    return count >= REPEATED and count > 3 * np.unique(others, return_counts=True)[1].max()
