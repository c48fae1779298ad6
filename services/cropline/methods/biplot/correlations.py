"""The biplot's counterpart of a correlation: the cosine between two arrows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.biplot.local_pca import NEGLIGIBLE, biplot
from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.settings import BiplotSettings
from cropline.methods.columns import pearson

ALL_GROUPS = -1  # in place of a group's code


def cosines(arrows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """The cosine of each arrow with each of `others`, or else with one another.

    NaN for an arrow of no length.
    """
    shortest = NEGLIGIBLE * abs(arrows).max()
    left = _directions(arrows, shortest)
    right = left if others is None else _directions(others, shortest)
    return np.clip(left @ right.T, -1, 1)


@dataclass(frozen=True)
class TargetCorrelations:
    """How each feature goes with the target, in one set of rows."""

    n: int
    pearson: np.ndarray
    biplot: np.ndarray


def target_correlations(
    scaled: np.ndarray,
    target: np.ndarray,
    points: np.ndarray,
    sets: Mapping[tuple[int, int], np.ndarray],
    settings: BiplotSettings,
) -> dict[tuple[int, int], TargetCorrelations]:
    """The features' correlations with the target, in each of the `sets` of rows.

    The target gets an arrow of its own, but never moves the map.
    """
    with_target = np.c_[scaled, minmax(target)]
    found = {}
    for key, rows in sets.items():
        values = with_target[rows]
        r = pearson(values, values[:, -1:])[:-1, 0]
        if local := biplot(values, points[rows], settings):
            cosine = cosines(local.arrows, local.arrows[-1:])[:-1, 0]
        else:
            cosine = np.full_like(r, np.nan)
        found[key] = TargetCorrelations(len(rows), r, cosine)
    return found


def rows_by_group(
    subsets: Sequence[np.ndarray], groups: np.ndarray | None
) -> dict[tuple[int, int], np.ndarray]:
    """The rows of each subset, whole and for each group that it has, by subset and group code."""
    sets = {}
    for subset, rows in enumerate(subsets):
        sets[subset, ALL_GROUPS] = rows
        if groups is None:
            continue
        ordered = rows[np.argsort(groups[rows], kind="stable")]
        codes, starts = np.unique(groups[ordered], return_index=True)
        for code, members in zip(codes, np.split(ordered, starts[1:]), strict=True):
            sets[subset, int(code)] = members
    return sets


def _directions(arrows: np.ndarray, shortest: float) -> np.ndarray:
    length = np.linalg.norm(arrows, axis=1, keepdims=True)
    return np.asarray(arrows / np.where(length > shortest, length, np.nan))
