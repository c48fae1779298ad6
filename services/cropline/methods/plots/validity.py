"""Which pixels of a file hold a measurement. Judged on stored numbers, before any arithmetic."""

from collections.abc import Sequence

import numpy as np

from cropline.methods.indices.bands import Band

UNDECLARED = (-10000, -32767, -32768, -9999)  # what mosaic software writes, often without saying so
HUGE = 1e30


def valid_pixels(
    stored: np.ndarray, roles: Sequence[str], nodata: float | None
) -> tuple[np.ndarray, bool]:
    """Where (bands, ...) is valid, and whether any undeclared nodata was met."""
    valid = np.ones(stored.shape[1:], bool)
    in_use = {}
    for band, role in zip(stored, roles, strict=True):
        if role == "alpha":
            valid &= band > 0
        elif role != "ignore":
            in_use[role] = band
    # Most windows lie wholly inside a mosaic, which their least and greatest numbers show.
    if stored.dtype.kind != "u" and valid.size:
        low, high = float(stored.min()), float(stored.max())
        declared = nodata is not None and low - 1 <= nodata <= high + 1
        if low > max(UNDECLARED) and high <= HUGE and not declared:
            return valid, False
    if nodata is not None and not np.isnan(nodata):
        whole = stored.dtype.kind != "f"
        with np.errstate(over="ignore"):
            code = nodata if whole else stored.dtype.type(nodata)
        measured = [band != code for band in in_use.values()]
        # A colour with only one black or saturated channel is a real colour, and not nodata.
        colour = whole and in_use.keys() == {"red", "green", "blue"}
        any_will_do = colour and nodata in (0, np.iinfo(stored.dtype).max)
        valid &= (np.logical_or if any_will_do else np.logical_and).reduce(measured)
    if stored.dtype.kind == "u":  # which holds neither NaN nor any of the undeclared codes
        return valid, False
    undeclared = False
    for band in in_use.values():
        if not (band.min() > max(UNDECLARED) and band.max() <= HUGE):
            valid &= np.isfinite(band)
            coded = valid & (np.isin(band, UNDECLARED) | (np.abs(band) > HUGE))
            undeclared |= bool(coded.any())
            valid &= ~coded
    return valid, undeclared


def absolute_zero(stored: np.ndarray, band: Band) -> np.ndarray:
    """Where a thermal band reads about 0 K, as the empty border of a mosaic in kelvin does."""
    return stored < (-270 - band.offset) / band.scale
