"""The biplot's counterpart of a correlation: the cosine between two arrows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cropline.methods.biplot.local_pca import NEGLIGIBLE, BiplotSettings, biplot
from cropline.methods.biplot.scaling import minmax
from cropline.methods.columns import pearson


def cosines(arrows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Between arrows. NaN for an arrow of no length."""
    least = NEGLIGIBLE * abs(arrows).max()
    left = _directions(arrows, least)
    return np.clip(left @ (left if others is None else _directions(others, least)).T, -1, 1)


@dataclass(frozen=True)
class TargetLinks:
    """How each feature goes with the target, in one set of rows."""

    n: int
    pearson: np.ndarray
    biplot: np.ndarray


def target_links(
    scaled: np.ndarray,
    target: np.ndarray,
    points: np.ndarray,
    sets: Mapping[tuple[int, int], np.ndarray],
    settings: BiplotSettings,
) -> dict[tuple[int, int], TargetLinks]:
    """For each set of rows. The target gets an arrow of its own, but never moves the map."""
    joined = np.c_[scaled, minmax(target)]
    links = {}
    for key, rows in sets.items():
        values = joined[rows]
        local = biplot(values, points[rows], settings)
        angles = cosines(local.arrows, local.arrows[-1:]) if local else _undefined(values)
        links[key] = TargetLinks(len(rows), pearson(values, values[:, -1:])[:-1, 0], angles[:-1, 0])
    return links


def _undefined(values: np.ndarray) -> np.ndarray:
    return np.full((values.shape[1], 1), np.nan)


def _directions(arrows: np.ndarray, least: float) -> np.ndarray:
    length = np.linalg.norm(arrows, axis=1, keepdims=True)
    return np.asarray(arrows / np.where(length > least, length, np.nan))
