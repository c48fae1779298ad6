"""The Local Biplot: a UMAP map of the samples, with a PCA inside each of its clusters.

Scale the features with `minmax`, map them with `embed`, and split the map with `find_clusters`.
`local_biplot` then gives the arrows of all rows and of each cluster, and `biplot` those of any one
set of rows. The method is from
Triana-Martinez et al. (2024), Remote Sensing 16(15), 2854, doi:10.3390/rs16152854.
"""

ENTRY_POINTS = (
    "scaling.minmax",
    "embedding.embed",
    "clusters.find_clusters",
    "settings.BiplotSettings",
    "analysis.local_biplot",
    "local_pca.biplot",
)
