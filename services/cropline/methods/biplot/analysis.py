"""A mapped and clustered table, with the biplot of all rows and of each cluster."""

from dataclasses import dataclass

import numpy as np

from cropline.methods.biplot.correlations import cosines
from cropline.methods.biplot.local_pca import Biplot, BiplotSettings, biplot
from cropline.methods.columns import pearson


@dataclass(frozen=True)
class LocalBiplot:
    """In each list, subset 0 is all the rows, and subset r is cluster r."""

    features: list[str]
    scaled: np.ndarray
    points: np.ndarray
    cluster: np.ndarray
    subsets: list[np.ndarray]
    biplots: list[Biplot | None]

    def correlations(self, subset: int) -> tuple[np.ndarray, np.ndarray]:
        """Pearson's, and the cosines between arrows: both features x features."""
        r, local = pearson(self.scaled[self.subsets[subset]]), self.biplots[subset]
        return r, cosines(local.arrows) if local else np.full_like(r, np.nan)

    def most_relevant(self, subset: int, count: int) -> list[str]:
        local = self.biplots[subset]
        return [self.features[p] for p in local.most_relevant(count)] if local else []


def analyse(
    features: list[str],
    scaled: np.ndarray,
    points: np.ndarray,
    cluster: np.ndarray,
    settings: BiplotSettings,
) -> LocalBiplot:
    """`cluster` numbers each row's cluster from 1, with none left out."""
    members = [np.flatnonzero(cluster == number) for number in range(1, cluster.max() + 1)]
    biplots = [biplot(scaled, None, settings)]
    biplots += [biplot(scaled[rows], points[rows], settings) for rows in members]
    subsets = [np.arange(len(scaled)), *members]
    return LocalBiplot(features, scaled, points, cluster, subsets, biplots)
