"""The 23 traits of a co-occurrence matrix (Haralick et al. 1973, as standardised by the IBSI)."""

import math
from typing import Literal

import numpy as np
from numba import njit

from cropline.methods.choices import checks_choices
from cropline.methods.texture.names import TRAITS


@checks_choices
def texture_traits(
    counts: np.ndarray,
    *,
    symmetric: bool = True,
    aggregate: Literal["mean", "merged"] = "mean",
    convention: Literal["standard", "legacy"] = "standard",
) -> np.ndarray:
    """The 23 texture traits of a co-occurrence matrix.

    Parameters
    ----------
    counts : Pairs of levels, as directions by levels by levels, from `canopy_counts`.
    symmetric : Whether to count each pair in both orders.
    aggregate : "mean" averages each trait over the directions that have pairs. "merged" adds up
        their counts first.
    convention : "standard" follows the Image Biomarker Standardisation Initiative, with entropies
        in bits. "legacy" follows Uppuluri's MATLAB script.

    Returns
    -------
    The traits, in the order of `cropline.methods.texture.names.TRAITS`. With no pair, all are NaN.

    References
    ----------
    Gupta, Kaur and Kaur (2022). Inferring agronomical insights for wheat canopy using image-based
    curve fit K-means segmentation algorithm and statistical analysis. Article 1875013.
    """
    if aggregate == "merged":
        counts = counts.sum(axis=0, keepdims=True)
    if symmetric:
        counts = counts + counts.transpose(0, 2, 1)
    totals = counts.sum(axis=(1, 2))
    each = [
        _traits(matrix / total, convention == "legacy")
        for matrix, total in zip(counts, totals, strict=True)
        if total
    ]
    return np.array(each).sum(axis=0) / len(each) if each else np.full(len(TRAITS), np.nan)


@njit(cache=True)
def _entropy(shares: np.ndarray) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total -= share * math.log(share)
    return total


@njit(cache=True)
def _moment(shares: np.ndarray, first: int, centre: float, power: int) -> float:
    """The mean of (k - centre)^power, where k counts from `first`."""
    total = 0.0
    for k in range(len(shares)):
        total += shares[k] * (k + first - centre) ** power
    return total


@njit(cache=True)
def _traits(p: np.ndarray, legacy: bool) -> tuple[float, ...]:
    n = len(p)
    px, py, sums, differences = np.zeros(n), np.zeros(n), np.zeros(2 * n - 1), np.zeros(n)
    autoc = energ = maxpr = 0.0
    for i in range(n):
        for j in range(n):
            share = p[i, j]
            px[i] += share
            py[j] += share
            sums[i + j] += share
            differences[abs(i - j)] += share
            autoc += share * (i + 1) * (j + 1)
            energ += share * share
            maxpr = max(maxpr, share)
    homom = homop = indnc = idmnc = 0.0
    for k in range(n):
        homom += differences[k] / (1 + k)
        homop += differences[k] / (1 + k * k)
        indnc += differences[k] / (1 + k / n)
        idmnc += differences[k] / (1 + k * k / (n * n))

    mx, my = _moment(px, 1, 0.0, 1), _moment(py, 1, 0.0, 1)
    vx, vy = _moment(px, 1, mx, 2), _moment(py, 1, my, 2)
    dissi, contr = _moment(differences, 0, 0.0, 1), _moment(differences, 0, 0.0, 2)
    savgh = mx + my
    sum_variance = _moment(sums, 2, savgh, 2)
    # One level's variance is zero but for rounding; that of any two is above 1 / pairs.
    corr = (sum_variance - vx - vy) / (2 * math.sqrt(vx * vy)) if min(vx, vy) > 1e-18 else 1.0

    unit = 1.0 if legacy else math.log(2)
    hx, hy, entro = _entropy(px) / unit, _entropy(py) / unit, _entropy(p.ravel()) / unit
    senth = _entropy(sums) / unit
    information = max(0.0, hx + hy - entro)
    return (
        autoc,
        contr,
        corr,
        corr,
        _moment(sums, 2, savgh, 4),
        _moment(sums, 2, savgh, 3),
        dissi,
        energ,
        entro,
        homom,
        homop,
        maxpr,
        _moment(px, 1, 1 / (n * n), 2) if legacy else vx,
        savgh,
        _moment(sums, 2, senth, 2) if legacy else sum_variance,
        senth,
        contr if legacy else _moment(differences, 0, dissi, 2),
        _entropy(differences) / unit,
        -information / max(hx, hy) if information > 0 else 0.0,
        math.sqrt(1 - math.exp(-2 * information)),
        homom,
        indnc,
        idmnc,
    )
