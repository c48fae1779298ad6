"""A mapped and clustered table, with the biplot of all rows and of each cluster."""

from dataclasses import dataclass

import numpy as np

from cropline.methods.biplot.correlations import cosines
from cropline.methods.biplot.local_pca import Biplot, biplot
from cropline.methods.biplot.settings import BiplotSettings
from cropline.methods.columns import pearson


@dataclass(frozen=True)
class LocalBiplot:
    """The biplots of a table. In each list, subset 0 is all the rows, and subset k is cluster k."""

    features: list[str]
    scaled: np.ndarray
    points: np.ndarray
    cluster: np.ndarray
    subsets: list[np.ndarray]
    biplots: list[Biplot | None]

    def correlations(self, subset: int) -> tuple[np.ndarray, np.ndarray]:
        """Pearson's correlations, and the cosines between arrows. Both are features x features."""
        r = pearson(self.scaled[self.subsets[subset]])
        local = self.biplots[subset]
        if local is None:
            return r, np.full_like(r, np.nan)
        return r, cosines(local.arrows)

    def most_relevant(self, subset: int, count: int) -> list[str]:
        local = self.biplots[subset]
        return [self.features[p] for p in local.most_relevant(count)] if local else []


def local_biplot(
    features: list[str],
    scaled: np.ndarray,
    points: np.ndarray,
    cluster: np.ndarray,
    settings: BiplotSettings,
) -> LocalBiplot:
    """The classical biplot of all rows, and a biplot of each cluster that is fitted to the map.

    Parameters
    ----------
    features : The names of the columns of `scaled`.
    scaled : Rows by features, each from -1 to 1.
    points : Each row's x and y on the map.
    cluster : Each row's cluster, numbered from 1 with no number left out.
    settings : How each PCA is made and fitted.

    Returns
    -------
    A `LocalBiplot`. Its `biplots` and `subsets` (positions of rows) start with all rows, so that
    cluster k is at position k. `most_relevant(k, count)` names that cluster's leading features.

    References
    ----------
    Triana-Martinez et al. (2024), Remote Sensing 16(15), 2854, doi:10.3390/rs16152854.
    """
    members = [np.flatnonzero(cluster == number) for number in range(1, cluster.max() + 1)]
    biplots = [biplot(scaled, None, settings)]
    biplots += [biplot(scaled[rows], points[rows], settings) for rows in members]
    subsets = [np.arange(len(scaled)), *members]
    return LocalBiplot(features, scaled, points, cluster, subsets, biplots)
